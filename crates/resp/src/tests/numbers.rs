//! Integers and doubles as text.

use proptest::prelude::*;

use crate::{format_double, parse_double, parse_double_saturating, parse_integer};

#[test]
fn doubles_switch_to_an_exponent_where_valkey_does() {
    let spellings = "0 -0 1.5 0.1 inf -inf nan 1000000000000000 4611686018427387904 5e+18 \
        1234567890123456768 12345678901234567000 123456789012345670000000 1.2345678901234568e+24 \
        0.000001 1e-7 0.000015 1.5e-6 0.0012345678 1.2345e-4 -1.2345678901234e+4 5e-324 \
        1.7976931348623157e+308";
    for text in spellings.split(' ') {
        assert_eq!(format_double(text.parse().unwrap()), text);
    }
}

#[test]
fn doubles_have_valkeys_digits_even_where_fewer_would_do() {
    assert_eq!(format_double(1e23), "99999999999999990000000");
}

#[test]
fn a_score_is_a_decimal_number_within_range() {
    for (text, score) in [
        ("+1", 1.0),
        (".5", 0.5),
        ("5.", 5.0),
        ("0e9", 0.0),
        ("5e-324", 5e-324),
        ("-Infinity", f64::NEG_INFINITY),
    ] {
        assert_eq!(parse_double(text.as_bytes()), Some(score));
    }
    for text in [
        "", " 1", "1 ", "0x10", "nan", "1e", "+-1", "1\0", "1e400", "-1e-400",
    ] {
        assert_eq!(parse_double(text.as_bytes()), None, "{text}");
    }
    assert_eq!(parse_double_saturating(b"1e400"), Some(f64::INFINITY));
}

proptest! {
    #[test]
    fn doubles_read_back(bits: u64) {
        let value = f64::from_bits(bits);
        let read: f64 = format_double(value).parse().unwrap();
        prop_assert!(read.to_bits() == bits || (value.is_nan() && read.is_nan()));
    }

    #[test]
    fn only_the_canonical_spelling_is_an_integer(
        text in "[-+ ]?[0-9]{0,21}[ x]?|-?922337203685477580[0-9]|-?0{1,2}"
    ) {
        let canonical = text.parse::<i64>().ok().filter(|number| number.to_string() == text);
        prop_assert_eq!(parse_integer(text.as_bytes()), canonical);
    }
}
