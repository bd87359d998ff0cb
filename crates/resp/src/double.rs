//! Doubles as Valkey spells and reads them.

use hither_limits::commands::FLOAT_BYTES;

use crate::grisu::{self, Decimal};

/// Text that reads back as `value`, with Valkey's digits and layout.
pub fn format_double(value: f64) -> String {
    String::from_utf8_lossy(DoubleText::new(value).as_ref()).into_owned()
}

/// What [`format_double`] gives, without an allocation.
#[derive(Clone, Copy, Debug)]
pub struct DoubleText {
    bytes: [u8; 31],
    length: u8,
}

impl DoubleText {
    /// Spells `value`.
    #[inline]
    pub fn new(value: f64) -> Self {
        let mut text = Self {
            bytes: [0; 31],
            length: 0,
        };
        match as_integer(value) {
            Some(integer) => text.push(itoa::Buffer::new().format(integer)),
            None => text.push_other(value),
        }
        text
    }

    fn push_other(&mut self, value: f64) {
        if value.is_nan() {
            return self.push("nan");
        }
        self.push(if value.is_sign_negative() { "-" } else { "" });
        match value.abs() {
            0.0 => self.push("0"),
            f64::INFINITY => self.push("inf"),
            magnitude => self.push_decimal(grisu::decimal(magnitude)),
        }
    }

    fn push_decimal(&mut self, Decimal { digits, exponent }: Decimal) {
        const ZEROS: &str = "0000000";
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(digits);
        let whole_digits = digits.len() as i32 + exponent;
        let is_plain =
            (-6..0).contains(&exponent) || (exponent < 0 && (whole_digits - 1).abs() < 4);
        let mut push = |pieces: &[&str]| pieces.iter().for_each(|piece| self.push(piece));
        if (0..=7).contains(&exponent) {
            push(&[digits, &ZEROS[..exponent as usize]]);
        } else if is_plain && whole_digits > 0 {
            let (whole, fraction) = digits.split_at(whole_digits as usize);
            push(&[whole, ".", fraction]);
        } else if is_plain {
            push(&["0.", &ZEROS[..-whole_digits as usize], digits]);
        } else {
            let (first, rest) = digits.split_at(1);
            push(&[first, if rest.is_empty() { "" } else { "." }, rest]);
            push(&[if whole_digits > 0 { "e+" } else { "e" }]);
            push(&[itoa::Buffer::new().format(whole_digits - 1)]);
        }
    }

    #[inline]
    fn push(&mut self, text: &str) {
        self.bytes[usize::from(self.length)..][..text.len()].copy_from_slice(text.as_bytes());
        self.length += text.len() as u8;
    }
}

impl AsRef<[u8]> for DoubleText {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        &self.bytes[..usize::from(self.length)]
    }
}

/// The integer as which Valkey prints `value`, if it does. That leaves out the negative zero.
#[inline]
fn as_integer(value: f64) -> Option<i64> {
    let integer = value as i64;
    let is_exact = (integer as f64).to_bits() == value.to_bits();
    (is_exact && integer.unsigned_abs() <= 1 << 62).then_some(integer)
}

/// Reads a decimal number or an infinity. One that is out of range becomes an infinity or zero.
/// NaN, hexadecimal and spaces are refused.
#[inline]
pub fn parse_double_saturating(text: &[u8]) -> Option<f64> {
    if let Some(integer) = crate::parse_integer(text) {
        return Some(integer as f64);
    }
    let text = str::from_utf8((text.len() <= FLOAT_BYTES).then_some(text)?).ok()?;
    text.parse().ok().filter(|value: &f64| !value.is_nan())
}

/// Reads a score. It is like [`parse_double_saturating`], but refuses what is out of range.
#[inline]
pub fn parse_double(text: &[u8]) -> Option<f64> {
    let value = parse_double_saturating(text)?;
    let mut significand = text.iter().take_while(|byte| !matches!(byte, b'e' | b'E'));
    let is_saturated = (value == 0.0 || value.is_infinite())
        && significand.any(|byte| matches!(byte, b'1'..=b'9'));
    (!is_saturated).then_some(value)
}
