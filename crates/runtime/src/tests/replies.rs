//! A call ends in exactly one well-formed reply, or in a failure.

use hither_resp::Protocol;

use super::harness::Guest;

#[test]
fn every_type_is_written_in_both_protocols() {
    let body = "(call $reply_array (i32.const 3))
        (call $reply_map (i32.const 2))
          (call $reply_status (i32.const 0) (i32.const 2)) (call $reply_double (f64.const 1.5))
          (call $reply_bytes (i32.const 0) (i32.const 0)) (call $reply_array (i32.const 0))
        (call $reply_set (i32.const 4))
          (call $reply_null) (call $reply_boolean (i32.const 7))
          (call $reply_big_number (i32.const 16) (i32.const 3)) (call $reply_verbatim (i32.const 0) (i32.const 1))
        (call $reply_error (i32.const 0) (i32.const 3))";
    let mut guest = Guest::with(r#"(data (i32.const 16) "-12")"#, body);
    assert_eq!(
        guest.text(),
        "*3 %2 +ab ,1.5 $0  *0 ~4 _ #t (-12 =5 txt:a -ERR abc"
    );
    guest.protocol = Protocol::Resp2;
    assert_eq!(
        guest.text(),
        "*3 *4 +ab $3 1.5 $0  *0 *4 $-1 :1 $3 -12 $1 a -ERR abc"
    );
}

#[test]
fn a_missing_doubled_or_malformed_reply_is_an_error() {
    let cases = [
        ("", "returned without a reply"),
        (
            "(call $reply_null) (call $reply_null)",
            "replied more than once",
        ),
        (
            "(call $reply_array (i32.const 0)) (call $reply_null)",
            "replied more than once",
        ),
        (
            "(call $reply_array (i32.const 1))",
            "returned before its reply was complete",
        ),
        (
            "(call $reply_map (i32.const 1)) (call $reply_null)",
            "returned before its reply was complete",
        ),
        (
            "(call $reply_map (i32.const 0x80000000))",
            "returned before its reply was complete",
        ),
        (
            "(loop (call $reply_array (i32.const 1)) (br 0))",
            "exceeded the limit of 32 levels of nesting in a reply",
        ),
        (
            "(call $reply_big_number (i32.const 0) (i32.const 2))",
            "replied with a big number that is not decimal",
        ),
        (
            "(call $reply_status (i32.const 16) (i32.const 1))",
            "replied with text that is not UTF-8",
        ),
        (
            "(call $reply_status (i32.const 0) (i32.const 20000))",
            "exceeded the limit of 16384 bytes in a reply that is text",
        ),
    ];
    for (body, expected) in cases {
        let mut guest = Guest::with(r#"(data (i32.const 16) "\ff")"#, body);
        assert_eq!(guest.text(), format!("ERR function {expected}"), "{body}");
    }
}

#[test]
fn a_status_cannot_break_the_framing() {
    let mut guest = Guest::with(
        r#"(data (i32.const 16) "a\r\n+b")"#,
        "(call $reply_status (i32.const 16) (i32.const 5))",
    );
    assert_eq!(guest.call(&[]).unwrap(), b"+a  +b\r\n");
}

#[test]
fn an_error_keeps_its_code_or_gets_one() {
    let cases = [
        ("(call $fail (i32.const 16) (i32.const 10))", "LIMIT soon"),
        ("(call $fail (i32.const 22) (i32.const 4))", "ERR soon"),
        (
            "(call $reply_error (i32.const 16) (i32.const 10))",
            "LIMIT soon",
        ),
        (
            "(call $reply_array (i32.const 2)) (call $fail (i32.const 0) (i32.const 2))",
            "ERR ab",
        ),
        (
            "(call $panic (i32.const 0) (i32.const 3))",
            "ERR function panicked: abc",
        ),
    ];
    for (body, expected) in cases {
        let failure = Guest::with(r#"(data (i32.const 16) "LIMIT soon")"#, body)
            .call(&[])
            .unwrap_err();
        assert_eq!(failure.to_string(), expected);
    }
}
