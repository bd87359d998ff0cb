//! Doubles as replies spell them.

/// Text that reads back as `value`, laid out as Valkey lays it out.
///
/// The digits are the fewest that do. Valkey's algorithm now and then gives one more, for the same
/// number.
pub fn format_double(value: f64) -> String {
    const LARGEST_PLAIN_INTEGER: f64 = (1u64 << 62) as f64;
    if value.is_nan() {
        return "nan".to_owned();
    }
    if value == 0.0 || value.is_infinite() {
        return value.to_string();
    }
    if value.fract() == 0.0 && value.abs() <= LARGEST_PLAIN_INTEGER {
        return (value as i64).to_string();
    }
    let scientific = format!("{value:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or_default();
    let decimals = digits
        .split_once('.')
        .map_or(0, |(_, decimals)| decimals.len());
    let last_digit_power = exponent - decimals as i32;
    match (-6..=7).contains(&last_digit_power) || exponent.abs() < 4 {
        true => value.to_string(),
        false => format!("{digits}e{exponent:+}"),
    }
}
