//! Amounts of memory as people write them.

/// Reads a size such as `1048576`, `64mb`, `1.5 GB`, `2GiB` or `2Gi`. As in Redis, `mb` is 2^20 and a
/// bare `m` is 10^6.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let invalid =
        || "a size is a number with an optional unit, such as 1048576, 64mb or 2GiB".to_owned();
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(
        text.find(|it: char| !it.is_ascii_digit() && it != '.')
            .unwrap_or(text.len()),
    );
    let power = |letter: &str| {
        ["k", "m", "g", "t"]
            .iter()
            .position(|&it| it == letter)
            .map(|it| it as u32 + 1)
    };
    let unit_bytes = match unit.trim_start() {
        "" | "b" if !number.contains('.') => Some(1),
        unit => match unit.strip_suffix("ib").or(unit.strip_suffix(['b', 'i'])) {
            Some(letter) => power(letter).map(|power| 1024u64.pow(power)),
            None => power(unit).map(|power| 1000u64.pow(power)),
        },
    };
    let bytes = number
        .parse::<f64>()
        .ok()
        .zip(unit_bytes)
        .map(|(number, unit)| number * unit as f64);
    match bytes.ok_or_else(invalid)? {
        bytes if bytes > (1u64 << 42) as f64 => Err("a size is at most 4TiB".to_owned()),
        bytes => Ok(bytes as usize),
    }
}

/// A size as `INFO` shows it, such as `1.50M`.
pub fn human_size(bytes: usize) -> String {
    match bytes.checked_ilog(1024).unwrap_or(0).min(4) {
        0 => format!("{bytes}B"),
        power => {
            let letter = ["K", "M", "G", "T"][power as usize - 1];
            format!("{:.2}{letter}", bytes as f64 / 1024f64.powi(power as i32))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_redis_reads_them() {
        let sizes = ["1048576", "64mb", "64MB", "2GiB", " 1.5 gb ", "3k", "7b"].map(parse_size);
        assert_eq!(
            sizes,
            [1 << 20, 64 << 20, 64 << 20, 2 << 30, 3 << 29, 3000, 7].map(Ok)
        );
        assert_eq!(parse_size("8Gi"), Ok(8 << 30));
        for text in [
            "",
            "8i",
            "mb",
            "-1",
            "1.5",
            "1,024",
            "1e3",
            "12 parsecs",
            "5tb",
            "1.2.3mb",
            "é",
        ] {
            assert!(parse_size(text).is_err(), "{text}");
        }
        assert_eq!([0, 1023, 3 << 19].map(human_size), ["0B", "1023B", "1.50M"]);
    }
}
