//! The 80-bit floats of `INCRBYFLOAT`, in software, so that every machine gives the digits that
//! Valkey gives on x86.

use hither_limits::commands::FLOAT_BYTES;
use num_bigint::BigUint;
use rustc_apfloat::{Float, Round, ieee::X87DoubleExtended};

pub(crate) type LongDouble = X87DoubleExtended;

const DECIMALS: u32 = 17;
/// Past this, an exponent overflows or underflows whatever digits come before it.
const LARGEST_EXPONENT: i32 = 24_000;

/// Reads what C's `strtold` reads, apart from NaN, spaces, and numbers that are out of range.
pub(crate) fn parse(text: &[u8]) -> Option<LongDouble> {
    if text.len() > FLOAT_BYTES {
        return None;
    }
    let text = str::from_utf8(text).ok()?.to_ascii_lowercase();
    let (negative, text) = split_sign(&text);
    let magnitude = match (text, text.strip_prefix("0x")) {
        ("inf" | "infinity", _) => LongDouble::INFINITY,
        (_, Some(text)) => parse_magnitude(text, 16, "0x", 'p')?,
        (_, None) => parse_magnitude(text, 10, "", 'e')?,
    };
    Some(if negative { -magnitude } else { magnitude })
}

fn split_sign(text: &str) -> (bool, &str) {
    (
        text.starts_with('-'),
        text.strip_prefix(['+', '-']).unwrap_or(text),
    )
}

/// Checks the grammar here and hands the library one plain spelling, since its grammar is not C's.
fn parse_magnitude(text: &str, radix: u32, prefix: &str, marker: char) -> Option<LongDouble> {
    let (digits, exponent) = text.split_once(marker).unwrap_or((text, "0"));
    let exponent = parse_exponent(exponent)?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = || whole.chars().chain(fraction.chars());
    if digits().next().is_none() || !digits().all(|digit| digit.is_digit(radix)) {
        return None;
    }
    if digits().all(|digit| digit == '0') {
        return Some(LongDouble::ZERO);
    }
    let plain = format!("{prefix}0{whole}.{fraction}0{marker}{exponent}");
    let number = LongDouble::from_str_r(&plain, Round::NearestTiesToEven)
        .ok()?
        .value;
    number.is_finite_non_zero().then_some(number)
}

fn parse_exponent(text: &str) -> Option<i32> {
    let (negative, digits) = split_sign(text);
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let magnitude = digits.parse().unwrap_or(i32::MAX).min(LARGEST_EXPONENT);
    Some(if negative { -magnitude } else { magnitude })
}

/// Spells a finite number as `%.17Lf` does, without trailing zeros or a negative zero.
pub(crate) fn format(number: LongDouble) -> String {
    const EXPONENT_OF_ONE: i32 = 16_383 + 63;
    let bits = number.to_bits();
    let significand = bits as u64;
    let exponent = i32::from((bits >> 64) as u16 & 0x7fff) - EXPONENT_OF_ONE;
    let digits = match u32::try_from(-exponent) {
        Ok(shift) => format_fraction(significand, shift),
        Err(_) => (BigUint::from(significand) << exponent).to_string(),
    };
    match number.is_negative() && digits != "0" {
        true => format!("-{digits}"),
        false => digits,
    }
}

/// Spells `significand / 2^shift`, rounding half to even.
fn format_fraction(significand: u64, shift: u32) -> String {
    const SCALE: u128 = 10u128.pow(DECIMALS);
    // The product has at most 121 bits, so any longer shift rounds to zero as this one does.
    let shift = shift.min(126);
    let exact = u128::from(significand) * SCALE;
    let floor = exact >> shift;
    let twice_the_rest = (exact - (floor << shift)) * 2;
    let rounded = floor + u128::from(twice_the_rest + floor % 2 > 1 << shift);
    let (whole, fraction) = (rounded / SCALE, rounded % SCALE);
    let text = format!("{whole}.{fraction:0width$}", width = DECIMALS as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}
