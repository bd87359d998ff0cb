//! What a guest may hold, and how it is charged.

use hither_limits::MIB;

use super::harness::Guest;
use crate::Failure;

#[test]
fn traps_name_their_cause() {
    let cases = [
        ("(unreachable)", "it aborted, or reached `unreachable`"),
        ("(call $deep)", "stack overflow"),
        (
            "(drop (i32.div_u (i32.const 1) (local.get $i)))",
            "integer divide by zero",
        ),
        (
            "(drop (i32.load (i32.const -8)))",
            "out-of-bounds memory access, from a bad pointer or a stack overflow",
        ),
    ];
    for (body, cause) in cases {
        let mut guest = Guest::with("(func $deep (call $deep))", body);
        assert_eq!(guest.text(), format!("ERR function trapped: {cause}"));
    }
}

#[test]
fn memory_grows_up_to_the_limit_and_is_charged() {
    let mut guest = Guest::new(
        "(drop (memory.grow (i32.const 1008)))
         (i32.store8 (i32.const 0x3ffffff) (i32.const 0x7a))
         (call $reply_bytes (i32.const 0x3ffffff) (i32.const 1))",
    );
    assert_eq!(guest.text(), "$1 z");
    assert!((64 * MIB..65 * MIB).contains(&guest.account.used_bytes()));
    assert_eq!(
        guest.text(),
        "ERR function exceeded its memory limit of 64 MiB"
    );
    assert_eq!(guest.account.used_bytes(), 0);
}

#[test]
fn the_quota_holds_for_instances_growth_and_replies() {
    for (quota_bytes, body) in [
        (MIB, "(call $reply_null)"),
        (
            4 * MIB,
            "(drop (memory.grow (i32.const 64))) (call $reply_null)",
        ),
        (
            4 * MIB,
            "(call $reply_array (i32.const -1)) (loop (call $reply_integer (i64.const 1)) (br 0))",
        ),
    ] {
        let mut guest = Guest::new(body);
        guest.account.quota_bytes = quota_bytes;
        assert_eq!(guest.call(&[]), Err(Failure::OutOfMemory), "{body}");
        assert_eq!(guest.account.used_bytes(), 0);
    }
}

#[test]
fn handles_replies_and_responses_are_bounded() {
    let word = r#"(data (i32.const 16) "\00\00\00\00\00\00\08\00")"#;
    let cases = [
        (
            "(drop (call $get (i32.const 0) (i32.const 1)))",
            "65536 handles held at a time",
        ),
        (
            "(call $reply_bytes (i32.const 0) (i32.const 10000))",
            "67108864 bytes in a reply",
        ),
        (
            "(call $reply_bytes (i32.const 0) (i32.const 1000000))",
            "67108864 bytes in a reply",
        ),
        (
            "(drop (call $command (i32.const 16) (i32.const 1)))",
            "67108864 bytes of commands' replies held at a time",
        ),
        (
            "(call $put (i32.const 0) (i32.const 65536) (i32.const 0) (i32.const 0) (i64.const 0))",
            "65535 bytes in a key",
        ),
    ];
    for (step, limit) in cases {
        let mut guest = Guest::with(
            word,
            &format!("(call $reply_array (i32.const -1)) (loop {step} (br 0))"),
        );
        guest.map.set(b"a", b"1", None);
        assert_eq!(
            guest.text(),
            format!("ERR function exceeded the limit of {limit}")
        );
    }
}

#[test]
fn released_handles_are_used_again() {
    let mut guest = Guest::new(
        "(loop (call $release (call $handle (call $get (i32.const 0) (i32.const 1))))
           (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 100000))))
         (call $reply_i32 (local.get $i))",
    );
    guest.map.set(b"a", b"1", None);
    assert_eq!(guest.text(), ":100000");
}
