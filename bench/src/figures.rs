//! Numbers as the tables show them.

/// A whole number with its thousands set apart.
pub fn count(number: impl Into<f64>) -> String {
    let number = number.into();
    let mut text = format!("{:.0}", number.abs());
    for position in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(position, ',');
    }
    if number <= -1.0 {
        format!("-{text}")
    } else {
        text
    }
}

/// A time, in the unit that suits it.
pub fn time(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e4 => format!("{} ns", count(nanoseconds)),
        ..1e6 => format!("{:.1} µs", nanoseconds / 1e3),
        _ => format!("{:.1} ms", nanoseconds / 1e6),
    }
}

/// Operations a second.
pub fn rate(per_second: f64) -> String {
    match per_second {
        ..1e4 => format!("{}/s", count(per_second)),
        ..1e6 => format!("{:.0} k/s", per_second / 1e3),
        _ => format!("{:.2} M/s", per_second / 1e6),
    }
}

/// One figure over another.
pub fn ratio(times: f64) -> String {
    format!("{times:.2}x")
}

/// A share from 0 to 1.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// The middle one of some figures, or the mean of the middle two.
pub fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut sorted: Vec<f64> = figures.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2].midpoint(sorted[(sorted.len() - 1) / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_written_as_people_read_them() {
        assert_eq!(
            [0, 999, 1000, -1_234_567].map(count),
            ["0", "999", "1,000", "-1,234,567"]
        );
        assert_eq!(
            [1490.4, 63e3, 95e6].map(time),
            ["1,490 ns", "63.0 µs", "95.0 ms"]
        );
        assert_eq!((median([9.0, 1.0, 2.0]), median([4.0, 1.0])), (2.0, 2.5));
    }
}
