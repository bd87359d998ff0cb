//! Subscribers and waiters that these tests share.

pub use crate::local::fixtures::*;

/// The next reply or message, as text such as `[message news hello]`.
#[track_caller]
pub fn next(raw: &mut Raw) -> String {
    flattened(&raw.receive())
}

#[track_caller]
pub fn ask(raw: &mut Raw, line: &str) -> String {
    raw.send(&words(line));
    next(raw)
}

/// Sends a command that subscribes to one name, and waits for its confirmation.
#[track_caller]
pub fn subscribed(mut raw: Raw, line: &str) -> Raw {
    assert_starts(
        ask(&mut raw, line),
        &format!("[{}", words(line)[0].to_lowercase()),
    );
    raw
}

/// Checks that nothing more was sent to a subscriber that speaks RESP2.
#[track_caller]
pub fn assert_silent(raw: &mut Raw) {
    assert_eq!(ask(raw, "PING last"), "[pong last]");
}

/// Sends a command, and waits until `observer`'s tenant has one more blocked connection.
#[track_caller]
pub fn blocked(mut raw: Raw, observer: &mut Client, line: &str) -> Raw {
    let before = info(observer, "blocked_clients");
    raw.send(&words(line));
    await_blocked(observer, before + 1);
    raw
}

#[track_caller]
pub fn await_blocked(observer: &mut Client, count: usize) {
    eventually("the blocked are counted", || {
        info(observer, "blocked_clients") == count
    });
}

/// The library in `runner.wat`.
pub fn runner() -> Vec<u8> {
    wat::parse_str(include_str!("runner.wat")).unwrap()
}
