//! Version 0.0.4 of Prometheus's text format.

use std::io::Write;

use crate::Kind;

pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(Clone, Copy)]
pub(super) enum Number {
    Whole(u64),
    /// Written as seconds, exactly.
    Nanoseconds(u64),
    Real(f64),
    /// The sample is left out.
    Unknown,
}

impl From<u64> for Number {
    fn from(number: u64) -> Self {
        Self::Whole(number)
    }
}

/// `name="value"`.
pub(super) fn label(name: &str, value: &str) -> String {
    let mut text = String::with_capacity(name.len() + value.len() + 3);
    text.extend([name, "=\""]);
    for character in value.chars() {
        match character {
            '\\' | '"' => text.extend(['\\', character]),
            '\n' => text += "\\n",
            _ => text.push(character),
        }
    }
    text + "\""
}

pub(super) fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Counter => "counter",
        Kind::Gauge => "gauge",
    }
}

pub(super) fn header(out: &mut Vec<u8>, name: &str, kind: &str, help: &str) {
    let _ = write!(out, "# HELP {name} {help}\n# TYPE {name} {kind}\n");
}

/// One line, whose name and labels are `parts` end to end.
#[inline]
pub(super) fn sample(out: &mut Vec<u8>, parts: &[&str], number: Number) {
    const BILLION: u64 = 1_000_000_000;
    if matches!(number, Number::Unknown) {
        return;
    }
    for part in parts {
        out.extend_from_slice(part.as_bytes());
    }
    out.push(b' ');
    let mut digits = itoa::Buffer::new();
    match number {
        Number::Whole(number) => out.extend_from_slice(digits.format(number).as_bytes()),
        Number::Nanoseconds(ns) => {
            out.extend_from_slice(digits.format(ns / BILLION).as_bytes());
            out.push(b'.');
            out.extend_from_slice(&digits.format(BILLION + ns % BILLION).as_bytes()[1..]);
        }
        Number::Real(number) => _ = write!(out, "{number}"),
        Number::Unknown => {}
    }
    out.push(b'\n');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_cannot_end_its_line_and_seconds_are_exact() {
        let (mut out, label) = (Vec::new(), label("tenant", "a\"b\\c\nd"));
        sample(
            &mut out,
            &["x{", &label, "}"],
            Number::Nanoseconds(2_000_000_030),
        );
        sample(&mut out, &["y"], Number::Unknown);
        assert_eq!(out, b"x{tenant=\"a\\\"b\\\\c\\nd\"} 2.000000030\n");
    }
}
