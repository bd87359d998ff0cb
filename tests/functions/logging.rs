//! What functions log, and `FUNCTION LOGS`.

use std::time::Instant;

use hither_limits::functions::{LOG_BURST_LINES, LOG_BYTES, LOG_LINE_BYTES, LOG_LINES_PER_SECOND};

use super::fixtures::*;
use crate::support::*;

/// `say` logs its last input once for each key, at level `keys % 4`. The others end badly.
fn library() -> Vec<u8> {
    let text = r#"(module
      (@custom "hither" "abi 1\nlibrary talk\nfunction say\nfunction crash\nfunction leave\nfunction shout")
      (import "hither" "read" (func $read (param i32 i32 i32 i32) (result i32)))
      (import "hither" "log" (func $log (param i32 i32 i32)))
      (import "hither" "fail" (func $fail (param i32 i32)))
      (import "hither" "reply_null" (func $null))
      (memory 1) (data (i32.const 0) "NOPE")
      (func (export "_initialize") (call $log (i32.const 0) (i32.const 0) (i32.const 2)))
      (func (export "fn_say") (param $keys i32) (param i32) (local $length i32) (local $left i32)
        (local.set $length (call $read (local.get $keys) (i32.const 0) (i32.const 8) (i32.const 60000)))
        (local.set $left (local.get $keys))
        (loop
          (call $log (i32.and (local.get $keys) (i32.const 3)) (i32.const 8) (local.get $length))
          (br_if 0 (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
        (call $null))
      (func (export "fn_crash") (param i32 i32) (call $log (i32.const 1) (i32.const 0) (i32.const 4)) unreachable)
      (func (export "fn_leave") (param i32 i32) (call $fail (i32.const 0) (i32.const 4)) unreachable)
      (func (export "fn_shout") (param i32 i32) (call $log (i32.const 4) (i32.const 0) (i32.const 4))))"#;
    wat::parse_str(text).unwrap()
}

fn say(client: &mut Client, times: usize, text: &[u8]) {
    client.fcall("say", vec!["k"; times], text).unwrap();
}

/// The last id, and each line as `ID LEVEL LIBRARY FUNCTION MESSAGE`.
pub fn logs(client: &mut Client, options: &[&str]) -> (i64, Vec<String>) {
    let reply = client.command(("FUNCTION", "LOGS", options)).unwrap();
    let show = |line: &Value| {
        assert!(line.field("time_ms").unwrap().as_integer().unwrap() > 1_700_000_000_000);
        let id = line.field("id").unwrap().as_integer().unwrap();
        let names = ["level", "library", "function", "message"];
        let words = names.map(|name| line.field(name).unwrap().as_str().unwrap_or("-"));
        format!("{id} {}", words.join(" "))
    };
    let lines = reply.field("lines").unwrap().as_slice().unwrap();
    let last_id = reply.field("last_id").unwrap().as_integer().unwrap();
    (last_id, lines.iter().map(show).collect())
}

#[test]
fn a_tenant_reads_its_own_lines_and_no_line_can_be_forged() {
    let server = Server::with_password(&[]);
    let [mut client, mut other] = ["a", "b"].map(|name| tenant(&server, name, ""));
    client.function_load(library()).unwrap();
    other.function_load(library()).unwrap();
    say(&mut client, 2, b"one\r\n9 error talk say two\x1b[1A\xff");
    assert!(refusal(client.fcall("crash", (), ())).contains("trapped"));
    assert_eq!(refusal(client.fcall("leave", (), ())), "NOPE");
    assert!(refusal(client.fcall("shout", (), ())).contains("unknown level"));

    let expected = [
        "1 debug talk - NO",
        r"2 warning talk say one\r\n9 error talk say two\u{1b}[1A\xff",
        r"3 warning talk say one\r\n9 error talk say two\u{1b}[1A\xff",
        "4 info talk crash NOPE",
        "5 error talk crash ERR function trapped: it aborted, or reached `unreachable`",
        "6 error talk shout ERR function logged at an unknown level",
    ];
    assert_eq!(logs(&mut client, &[]).1, expected);
    assert_eq!(logs(&mut client, &["after", "4"]).1, expected[4..]);
    assert_eq!(
        logs(&mut client, &["COUNT", "3", "AFTER", "1"]).1,
        expected[3..]
    );
    assert_eq!(logs(&mut client, &["COUNT", "0"]), (6, vec![]));
    assert_eq!(logs(&mut client, &["AFTER", "99"]), (6, vec![]));
    assert_eq!(logs(&mut other, &[]).1, expected[..1]);
    assert_eq!(logs(&mut server.client(), &[]), (0, vec![]));

    for options in [&["AFTER"][..], &["AFTER", "-1"], &["COUNT", "x"]] {
        assert!(refusal(client.command(("FUNCTION", "LOGS", options))).contains("whole number"));
    }
    assert!(refusal(client.command(("FUNCTION", "LOGS", "ALL"))).contains("Unknown argument ALL"));
    let login = (
        "TENANT",
        "LOGIN-SET",
        "a",
        "web",
        "ROLE",
        "call-only",
        "PASSWORD",
        "p",
    );
    server.client().command(login).unwrap();
    let refused = server.login("a/web", "p").command(("FUNCTION", "LOGS"));
    assert!(refusal(refused).starts_with("NOPERM"));
}

#[test]
fn a_flood_is_dropped_and_counted() {
    let started = Instant::now();
    let (_server, mut client) = serving(&library(), &[]);
    say(&mut client, 20_000, b"x");
    let (last_id, lines) = logs(&mut client, &[]);
    let earned = started.elapsed().as_secs_f64() * LOG_LINES_PER_SECOND as f64;
    assert_eq!(last_id, 20_001);
    assert!((LOG_BURST_LINES..=LOG_BURST_LINES + earned as usize + 1).contains(&lines.len()));
    eventually("logging works again", || {
        say(&mut client, 1, b"later");
        logs(&mut client, &["COUNT", "1"]).1[0].ends_with("later")
    });
}

#[test]
fn the_log_is_bounded_and_charged() {
    let (_server, mut client) = serving(&library(), &[]);
    let used_bytes = |client: &mut Client| {
        let usage = client.command(("TENANT", "USAGE")).unwrap();
        usage.field("memory_bytes").unwrap().as_integer().unwrap() as usize
    };
    say(&mut client, 1, b"warm");
    let before = used_bytes(&mut client);
    say(&mut client, 300, &[b'x'; 50_000]);
    assert!(used_bytes(&mut client) > before + LOG_BYTES / 2);

    let (last_id, lines) = logs(&mut client, &[]);
    assert!((64..LOG_BYTES / LOG_LINE_BYTES).contains(&lines.len()));
    assert!(lines.last().unwrap().starts_with(&format!("{last_id} ")));
    assert!(lines.iter().all(|line| line.ends_with("x…")));
    client.command(("FUNCTION", "FLUSH")).unwrap();
    assert_eq!(logs(&mut client, &[]), (last_id, vec![]));
    assert!(used_bytes(&mut client) < before);
}
