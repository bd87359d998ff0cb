//! Inline requests and malformed frames, as whole conversations that end in a closed connection.

use hither_limits::INLINE_REQUEST_BYTES;

use super::{generator::seeded, pair::Servers, wire::show};

/// Sends `bytes` and a `QUIT`, which ends the conversation if `bytes` did not.
#[track_caller]
fn converse(servers: &Servers, bytes: impl AsRef<[u8]>) -> String {
    let bytes = [bytes.as_ref(), b"QUIT\r\n"].concat();
    let [ours, theirs] = [&servers.hither, &servers.valkey].map(|server| {
        let mut raw = server.raw();
        raw.send_bytes(&bytes);
        raw.receive_until_closed()
    });
    assert_eq!(
        ours,
        theirs,
        "Hither's reply and Valkey's to {}",
        show(&[bytes])
    );
    ours
}

#[test]
fn malformed_frames_get_the_same_last_words() {
    let servers = Servers::start();
    for frame in [
        "*x\r\n",
        "*\r\n",
        "*01\r\n",
        "*+1\r\n",
        "*2147483648\r\n",
        "*1111111111111111111111111111111111111111\r\n",
        "*1\rx",
        "*1\n$4\r\nPING\r\n",
        "*1\r\n:1\r\n",
        "*1\r\n\r\n",
        "*1\r\n$-1\r\n",
        "*1\r\n$x\r\n",
        "*1\r\n$04\r\nPING\r\n",
        "*1\r\n$4\rxPING\r\n",
        "*1\r\n$4\r\nPINGxx",
        "*1\r\n$536870913\r\n",
        "*1\r\n$99999999999999999999\r\n",
        "ECHO \"open\r\n",
        "ECHO 'open\\' \r\n",
    ] {
        let replies = converse(&servers, format!("PING\r\n{frame}"));
        assert!(
            replies.starts_with("+PONG\r\n-ERR Protocol error: "),
            "{replies}"
        );
    }
    // Without a line's end, so that all of it has been read when the server gives up.
    let [ours, theirs] = [&servers.hither, &servers.valkey].map(|server| {
        let mut raw = server.raw();
        raw.send_bytes("a".repeat(INLINE_REQUEST_BYTES + 1));
        raw.receive()
    });
    assert_eq!(ours, theirs);
}

#[test]
fn frames_are_small_before_login() {
    let servers = Servers::with_password();
    for frame in ["*11\r\n", "*1\r\n$20000\r\n"] {
        assert!(converse(&servers, frame).contains("unauthenticated"));
    }
}

#[test]
fn empty_requests_get_no_reply() {
    let servers = Servers::start();
    let blank = "\r\n\n  \t\r\n*0\r\n*-1\r\n*-7\r\n".repeat(1000);
    assert_eq!(
        converse(&servers, format!("{blank}PING\n{blank}")),
        "+PONG\r\n+OK\r\n"
    );
}

#[test]
fn nothing_runs_after_quit() {
    let servers = Servers::start();
    assert_eq!(converse(&servers, "QUIT now\r\nSET a 1\r\n"), "+OK\r\n");
    assert_eq!(
        converse(&servers, "MULTI\r\nSET a 1\r\n"),
        "+OK\r\n+QUEUED\r\n+OK\r\n"
    );
    assert_eq!(converse(&servers, "EXISTS a\r\n"), ":0\r\n+OK\r\n");
}

#[test]
fn inline_words_are_split_and_unquoted_alike() {
    let servers = Servers::start();
    let mut rng = seeded(30);
    let pieces = [
        "a", "b", " ", " ", "\t", "\r", "\x0b", "\x0c", "\"", "\"\"", "'", "''", "\\", "\\x41",
        "\\x4", "\\n", "\\a", "\\\"", "\\'", "é",
    ];
    for _ in 0..600 {
        let line: String = (0..rng.usize(..10))
            .map(|_| rng.choice(pieces).unwrap())
            .collect();
        let quote = rng.choice(["", "\"", "'"]).unwrap();
        // The error for an unknown command repeats each word.
        converse(&servers, format!("NOSUCH {quote}{line}{quote}\r\n"));
    }
}
