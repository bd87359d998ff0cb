//! The imports that reach data.

use super::{
    harness::{Guest, bulk, pattern},
    store::ATTACHED_BYTES,
};
use crate::{Failure, Usage};

const GET_A: &str = "(call $handle (call $get (i32.const 0) (i32.const 1)))";

#[test]
fn get_gives_a_handle_after_the_inputs_and_a_length() {
    let mut guest = Guest::new("(call $reply_integer (call $get (i32.const 0) (i32.const 1)))");
    assert_eq!(guest.text(), ":-1");
    guest.map.set(b"a", b"hello", None);
    let expected = format!(":{}\r\n", (2u64 << 32) + 5);
    assert_eq!(
        guest.call(&[b"key", b"argument"]).unwrap(),
        expected.as_bytes()
    );
}

#[test]
fn a_ranged_read_copies_only_what_fits_and_returns_the_whole_length() {
    for (offset, expected) in [
        (0, "ab0123gh"),
        (8, "ab89efgh"),
        (10, "abcdefgh"),
        (-1, "abcdefgh"),
    ] {
        let mut guest = Guest::new(&format!(
            "(call $reply_array (i32.const 2))
             (call $reply_i32 (call $get_into (i32.const 0) (i32.const 1) (i32.const {offset}) (i32.const 2) (i32.const 4)))
             (call $reply_bytes (i32.const 0) (i32.const 8))"
        ));
        guest.map.set(b"a", b"0123456789", None);
        assert_eq!(guest.text(), format!("*2 :10 $8 {expected}"));
    }
}

#[test]
fn a_large_value_goes_in_and_out_in_pieces() {
    let mut guest = Guest::new(&format!(
        "(drop (call $read {GET_A} (i32.const 7) (i32.const 100) (i32.const 500000)))
         (call $put (i32.const 1) (i32.const 1) (i32.const 100) (i32.const 500000) (i64.const 99))
         (call $reply_bytes (i32.const 100) (i32.const 500000))"
    ));
    let value = pattern(600_000);
    guest.map.set(b"a", &value, None);
    let part = &value[7..500_007];
    assert!(guest.call(&[]) == Ok(bulk(part)));
    assert!(guest.map.value(b"b") == Some((part, Some(99))));
    let usage = Usage {
        reads: 1,
        writes: 1,
        read_bytes: 500_000,
        written_bytes: 500_000,
    };
    assert_eq!(guest.usage, usage);
}

#[test]
fn a_stored_value_is_replied_without_entering_the_guest() {
    let mut guest = Guest::new(&format!(
        "(call $reply_handle {GET_A} (i32.const 3) (i32.const -1))"
    ));
    for length in [5, 100_000, 2 * ATTACHED_BYTES] {
        guest.map.set(b"a", &pattern(length), None);
        assert!(guest.call(&[]) == Ok(bulk(&pattern(length)[3..])));
    }
    assert!(guest.copied_bytes < 200);
}

#[test]
fn inputs_and_stored_values_can_be_put_by_handle() {
    let mut guest = Guest::new(&format!(
        "(call $put_handle (i32.const 1) (i32.const 1) (local.get $keys) (i64.const 0))
         (call $put_handle (i32.const 2) (i32.const 1) {GET_A} (call $deadline {GET_A}))
         (call $reply_i32 (call $delete (i32.const 0) (i32.const 1)))"
    ));
    for argument in [pattern(10), pattern(100_000)] {
        guest.map.set(b"a", b"old", Some(5));
        assert_eq!(guest.call(&[b"key", &argument]).unwrap(), b":1\r\n");
        assert!(guest.map.value(b"b") == Some((&argument, None)));
        assert_eq!(guest.map.value(b"c"), Some((&b"old"[..], Some(5))));
        assert_eq!(guest.map.value(b"a"), None);
    }
}

/// The spans of `a`, `b` and `c`, at address 16.
const SPANS: &str = r#"(data (i32.const 16) "\00\00\00\00\01\00\00\00\01\00\00\00\01\00\00\00\02\00\00\00\01\00\00\00")"#;

#[test]
fn many_keys_are_looked_up_in_one_call() {
    let body = "(call $reply_array (i32.const 7))
        (call $reply_i32 (call $get_many (i32.const 16) (i32.const 3) (i32.const 64)))
        (call $reply_integer (i64.load (i32.const 72)))
        (call $reply_handle (i32.load (i32.const 84)) (i32.const 0) (i32.load (i32.const 80)))
        (call $reply_i32 (call $get_many_into (i32.const 16) (i32.const 3) (i32.const 1) (i32.const 3) (i32.const 1) (i32.const 64)))
        (call $reply_bytes (i32.const 0) (i32.const 8))
        (call $reply_i32 (i32.load (i32.const 68)))
        (call $reply_i32 (i32.load (i32.const 72)))";
    let mut guest = Guest::with(SPANS, body);
    guest.map.set(b"a", b"12", None);
    guest.map.set(b"c", b"345", None);
    assert_eq!(guest.text(), "*7 :3 :-1 $3 345 :3 $8 abc2e4gh :-1 :3");
    assert_eq!(guest.usage.reads, 6);
}

#[test]
fn a_batch_stops_short_and_says_how_far_it_got() {
    let many = "(call $reply_array (i32.const 3))
        (call $reply_i32 (call $get_many (i32.const 1024) (i32.const 1000) (i32.const 20000)))
        (call $reply_i32 (call $get_many (i32.const 1024) (i32.const 0) (i32.const 20000)))
        (call $reply_i32 (call $get_many_into (i32.const 16) (i32.const 3) (i32.const 0) (i32.const 1024) (i32.const 100000) (i32.const 64)))";
    assert_eq!(Guest::with(SPANS, many).text(), "*3 :32 :0 :1");
}

#[test]
fn the_reply_to_a_command_is_a_handle_on_its_encoding() {
    let body = "(call $reply_handle (call $handle (call $command (i32.const 16) (i32.const 3))) (i32.const 0) (i32.const -1))";
    let mut guest = Guest::with(SPANS, body);
    assert_eq!(
        guest.call(&[]),
        Ok(bulk(b"*3\r\n$1\r\na\r\n$1\r\nb\r\n$1\r\nc\r\n"))
    );
    assert!(guest.yields >= 1);
}

#[test]
fn a_read_only_call_cannot_write() {
    for write in [
        "(call $put (i32.const 0) (i32.const 1) (i32.const 0) (i32.const 1) (i64.const 0))",
        "(call $put_handle (i32.const 0) (i32.const 1) (i32.const 0) (i64.const 0))",
        "(drop (call $delete (i32.const 0) (i32.const 1)))",
    ] {
        let mut guest = Guest::new(&format!("{write} (call $reply_null)"));
        guest.map.set(b"a", b"old", None);
        guest.read_only = true;
        assert_eq!(guest.call(&[b"key"]), Err(Failure::ReadOnly));
        assert_eq!(guest.map.value(b"a"), Some((&b"old"[..], None)));
    }
}

#[test]
fn time_comes_from_the_transaction_and_randomness_from_the_seed() {
    let mut guest = Guest::new(
        "(call $reply_array (i32.const 3)) (call $reply_integer (call $now))
         (call $reply_integer (call $random)) (call $reply_integer (call $random))",
    );
    // The first outputs of SplitMix64 from the seed 0.
    let (first, second) = (0xE220_A839_7B1D_CDAF_u64 as i64, 0x6E78_9E6A_A1B9_65F4_i64);
    let expected = format!("*3 :1234567 :{first} :{second}");
    assert_eq!(guest.text(), expected);
    assert_eq!(guest.text(), expected);
    guest.seed = 1;
    assert_ne!(guest.text(), expected);
}

#[test]
fn a_handle_dies_when_released_and_with_its_call() {
    let unknown = "ERR function used a handle that it does not hold";
    let mut guest = Guest::new(&format!(
        "(call $release {GET_A}) (call $release (i32.const 0))"
    ));
    guest.map.set(b"a", b"1", None);
    assert_eq!(guest.text(), unknown);

    let body = format!(
        "(if (i32.eqz (global.get $calls)) (then (drop {GET_A})))
         (global.set $calls (i32.const 1))
         (call $reply_handle (i32.const 0) (i32.const 0) (i32.const 1))"
    );
    let mut guest = Guest::with("(global $calls (mut i32) (i32.const 0))", &body);
    guest.map.set(b"a", b"1", None);
    assert_eq!(guest.text(), "$1 1");
    assert_eq!(guest.text(), unknown);
}

#[test]
fn every_range_is_checked() {
    const END: usize = 16 << 16;
    for call in [
        format!("(drop (call $get (i32.const {END}) (i32.const 1)))"),
        "(drop (call $get (i32.const -1) (i32.const 2)))".to_owned(),
        format!("(drop (call $read (i32.const 0) (i32.const 0) (i32.const {END}) (i32.const 1)))"),
        "(drop (call $get_many (i32.const 0) (i32.const 1) (i32.const 64)))".to_owned(),
        "(drop (call $get_many (i32.const 64) (i32.const -1) (i32.const 64)))".to_owned(),
        "(drop (call $get_many_into (i32.const 64) (i32.const -1) (i32.const 0) (i32.const -1) (i32.const -1) (i32.const 0)))".to_owned(),
        "(call $put (i32.const 0) (i32.const 1) (i32.const 1) (i32.const -1) (i64.const 0))".to_owned(),
        "(drop (call $command (i32.const 0) (i32.const 1)))".to_owned(),
        format!("(call $reply_bytes (i32.const 1) (i32.const {END}))"),
        format!("(call $panic (i32.const {END}) (i32.const 1))"),
    ] {
        let failure = Guest::new(&call).call(&[b"key"]).unwrap_err();
        assert_eq!(failure.to_string(), "ERR function passed a range that is outside its memory", "{call}");
    }
}

#[test]
fn an_import_works_through_a_table_and_as_a_tail_call() {
    let items = "(table funcref (elem $now))";
    let body = "(return_call $reply_integer (call_indirect (result i64) (i32.const 0)))";
    assert_eq!(Guest::with(items, body).text(), ":1234567");
}

#[test]
fn an_input_can_be_a_key_without_entering_the_guest() {
    let mut guest = Guest::new(
        "(call $put_handle (i32.const 0) (i32.const -1) (i32.const 1) (i64.const 0))
         (call $reply_array (i32.const 2))
         (call $reply_i32 (i32.wrap_i64 (call $get (i32.const 0) (i32.const -1))))
         (call $reply_i32 (call $delete (i32.const 2) (i32.const -1)))",
    );
    guest.map.set(b"other", b"", None);
    assert_eq!(
        guest.call(&[b"key", b"value", b"other"]).unwrap(),
        b"*2\r\n:5\r\n:1\r\n"
    );
    assert_eq!(guest.map.value(b"key"), Some((&b"value"[..], None)));
    // Now handle 2 is the value that `get` returned.
    let failure = guest.call(&[b"key", b"value"]).unwrap_err().to_string();
    assert_eq!(
        failure,
        "ERR function used a handle as a key that is not one of its inputs"
    );
}
