//! `hither fn test` and its files of cases.

use super::*;

/// Runs these cases against the rate limiter.
fn test(cases: impl AsRef<[u8]>, flags: &[&str]) -> Output {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("a.wasm"), hither_libraries::LIMITER).unwrap();
    fs::write(directory.path().join("a.cases"), cases).unwrap();
    run(directory.path(), &[&["test", "a.wasm"], flags].concat())
}

#[test]
fn a_wrong_reply_fails_its_case_and_the_others_still_run() {
    let cases = "=== wrong\n> SET a 1\n> FCALL hit 1 a 5 1000\n(integer) 4\n> never reached
        === unexpected error\n> FCALL hit 0
        === missing error\n> PING\n(error) ...
        === left open\n> MULTI\n> SET a 1
        === fresh\n> DBSIZE\n(integer) 0";
    let output = test(cases, &[]);
    let report = String::from_utf8_lossy(&output.stdout);
    let first = "FAILED wrong\n    a.cases:3: FCALL hit 1 a 5 1000\n    expected:\n        (integer) 4\n    \
                 got:\n        (integer) 3\nFAILED unexpected error\n";
    assert!(report.starts_with(first), "{report}");
    assert!(
        report.ends_with("ok     left open\nok     fresh\n\n2 passed, 3 failed\n"),
        "{report}"
    );
    assert_eq!(output.status.code(), Some(1));
    assert!(succeeds(test(cases, &["--only", "fresh"])).ends_with("1 passed, 0 failed\n"));
    assert_refused(test(cases, &["--only", "stale"]), "no case has that");
}

#[test]
fn any_editors_file_and_a_pasted_session_are_read() {
    let cases = "\u{feff}\r\n# A comment\r\n=== Pasted ===\r\n127.0.0.1:6379> SET 'a b' \"\\xff\"  \r\nOK\r\n\r\n\
                 127.0.0.1:6379> MGET \"a b\" c\r\n\t1) \"\\xff\" \r\n2) (nil)";
    assert!(succeeds(test(cases, &[])).starts_with("ok     Pasted\n"));
    succeeds(test(cases.replace("\r\n", "\r"), &[]));
}

#[test]
fn a_file_that_would_test_nothing_is_refused() {
    for (cases, cause) in [
        (&b""[..], "a.cases has no case"),
        (b"> PING", "a.cases:1: expected a case"),
        (b"===\n> PING", "a.cases:1: a case needs a name"),
        (b"=== a\n\nPING", "a.cases:3: expected a command"),
        (b"=== a\n>", "a.cases:2: expected a command after"),
        (b"=== a\n> GET \"a", "a.cases:2: the command's quotes"),
        (
            b"=== a\n> PING\n(wait 1 s)",
            "a.cases:3: expected whole milliseconds",
        ),
        (b"=== a\n=== b\n> PING", "the case 'a' has no command"),
        (b"=== a\n> GET \xe9", "a.cases:2: this is not UTF-8"),
    ] {
        assert_refused(test(cases, &[]), cause);
    }
}
