//! What the server makes of packets that come twice, out of order, damaged or with the wrong contents.

use std::fs;

use hither_limits::datagrams::{PACKET_BYTES, WINDOW_PACKETS};

use super::fixtures::{Manual, assert_silent, await_count, count, encoded, server};
use crate::{
    server::fixtures::{assert_starts, number, raw_login, tenant, usage},
    support::{Server, Value, bulk, ok},
};

const WINDOW: u64 = WINDOW_PACKETS as u64;

#[test]
fn the_documented_packet_gets_the_documented_answer() {
    let server = server(&[]);
    let manual = Manual::operator(&server);
    let framed = |kind: u8, payload: &[u8]| {
        let token = manual.grant.token.0.to_be_bytes();
        let checked = [
            &[1, kind, 0, payload.len() as u8][..],
            &[0; 8],
            &token,
            payload,
        ]
        .concat();
        [&crc32fast::hash(&checked).to_be_bytes()[..], &checked].concat()
    };
    manual
        .socket
        .send(&framed(1, b"*1\r\n$4\r\nPING\r\n"))
        .unwrap();
    let mut answer = [0; 64];
    let length = manual.socket.recv(&mut answer).unwrap();
    assert_eq!(answer[..length], framed(2, b"+PONG\r\n"));
}

#[test]
fn a_repeated_packet_is_answered_again_and_runs_once() {
    let server = server(&[]);
    let manual = Manual::operator(&server);
    for _ in 0..3 {
        assert_eq!(manual.call(0, "INCR n; INCR n; GET n"), ":1 :2 $1 2");
    }
    for sequence in 1..=WINDOW {
        assert_eq!(
            manual.call(sequence, "INCR n"),
            format!(":{}", sequence + 2)
        );
    }
    // Its answer has been acknowledged and forgotten by now, and still it must not run.
    manual.send(0, "INCR n; INCR n; GET n");
    await_count(&server, "outside_window", 1);
    assert_eq!(manual.call(1, "INCR n"), ":3");
    assert_eq!(
        manual.call(WINDOW + 1, "INCRBY n 0"),
        format!(":{}", WINDOW + 2)
    );
    assert_eq!(count(&server, "repeated"), 3);
}

#[test]
fn packets_run_in_the_order_of_their_numbers_and_only_so_many_are_held() {
    let server = server(&[]);
    let manual = Manual::operator(&server);
    for sequence in [WINDOW, u64::MAX].into_iter().chain((1..WINDOW).rev()) {
        manual.send(sequence, "INCR n");
    }
    await_count(&server, "accepted", WINDOW_PACKETS - 1);
    assert_eq!(count(&server, "outside_window"), 2);
    assert_eq!(number(&mut server.client(), "EXISTS n"), 0);
    manual.send(0, "INCR n");
    for sequence in 0..WINDOW {
        assert_eq!(manual.receive(), (sequence, format!(":{}", sequence + 1)));
    }
}

#[test]
fn replies_that_outgrow_their_packet_come_over_tcp_once() {
    let server = server(&[]);
    let mut manual = Manual::operator(&server);
    // Around a packet's limit, then a value that is sent from where it lies, then one that takes many writes.
    for (round, bytes) in [1183, 1184, 20_000, 3_000_000].into_iter().enumerate() {
        let (value, first) = ("v".repeat(bytes), 3 * round as u64);
        assert_eq!(manual.raw.call(&["MSET", "large", &value, "n", "0"]), ok());
        let script = "INCR n; GETDEL large; INCR n";
        manual.send(first + 2, "INCR n");
        manual.send(first + 1, script);
        assert_eq!(manual.call(first, "INCR n"), ":1");
        if bytes == 1183 {
            assert_eq!(
                manual.receive(),
                (first + 1, format!(":2 $1183 {value} :3"))
            );
        } else {
            assert_eq!(manual.receive(), (first + 1, "on the stream".to_owned()));
            let replies = [(); 3].map(|()| manual.raw.receive());
            assert!(replies == [Value::Integer(2), bulk(&value), Value::Integer(3)]);
        }
        assert_eq!(manual.receive(), (first + 2, ":4".to_owned()));
        assert_eq!(
            manual.call(first + 1, script) == "on the stream",
            bytes > 1183
        );
        assert_eq!(manual.raw.call(&["GET", "n"]), bulk("4"));
    }
}

#[test]
fn damaged_packets_are_counted_and_never_answered() {
    let server = server(&[]);
    let manual = Manual::operator(&server);
    let good = manual.packet(0, &encoded("INCR n"));
    let cut = (0..good.len()).map(|length| good[..length].to_vec());
    let flipped = (0..good.len()).map(|position| {
        let mut bytes = good.clone();
        bytes[position] ^= 1 << (position % 8);
        bytes
    });
    let padded = [1, PACKET_BYTES, 60_000].map(|extra| [good.clone(), vec![0; extra]].concat());
    let damaged: Vec<_> = cut.chain(flipped).chain(padded).collect();
    damaged
        .iter()
        .for_each(|bytes| _ = manual.socket.send(bytes).unwrap());
    await_count(&server, "malformed", damaged.len());
    assert_silent(&manual.socket);
    assert_eq!(manual.call(0, "INCR n"), ":1");
}

#[test]
fn bad_resp_ends_only_its_own_packet() {
    let server = server(&[]);
    let mut manual = Manual::operator(&server);
    let faults: [(&[u8], &str); 3] = [
        (
            b"*3\r\n$3\r\nSET\r\n$1\r\nn\r\n$500000000\r\nab",
            "the packet ends in the middle",
        ),
        (b"*1\r\n:5\r\n", "expected '$'"),
        (b"GET \"open\r\n", "unbalanced quotes"),
    ];
    for (sequence, (fault, expected)) in (0..).zip(faults) {
        let payload = [&encoded("INCR n"), fault].concat();
        manual
            .socket
            .send(&manual.packet(sequence, &payload))
            .unwrap();
        let start = format!(":{} -ERR Protocol error: {expected}", sequence + 1);
        assert_starts(manual.receive().1, &start);
    }
    assert_eq!(manual.call(3, ""), "");
    assert_eq!(manual.raw.call(&["GET", "n"]), bulk("3"));
}

#[test]
fn a_packet_waits_for_the_rest_of_a_request_on_the_connection() {
    let server = server(&[]);
    let mut manual = Manual::operator(&server);
    manual
        .raw
        .send_bytes("PING\r\n*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$4\r\nha");
    manual.raw.receive();
    manual.send(0, "GET k");
    await_count(&server, "accepted", 1);
    manual.raw.send_bytes("lf\r\n");
    assert_eq!(
        (manual.raw.receive(), manual.receive()),
        (ok(), (0, "$4 half".to_owned()))
    );
}

#[test]
fn commands_that_need_the_connection_are_refused_in_a_packet() {
    let server = server(&[]);
    let manual = Manual::operator(&server);
    let scripts = "BLPOP k 0,WAITKEY k 0,SUBSCRIBE c,MULTI,DISCARD,WATCH k,AUTH a b,HELLO 3,RESET,QUIT,DATAGRAM";
    for (sequence, script) in (0..).zip(scripts.split(',')) {
        let name = script.split(' ').next().unwrap().to_lowercase();
        let expected = format!(
            "-ERR '{name}' cannot be sent in a datagram; send it over the connection +PONG"
        );
        assert_eq!(manual.call(sequence, &format!("{script}; PING")), expected);
    }
}

#[test]
fn a_subscribers_messages_never_end_up_in_a_packet() {
    let server = server(&[]);
    let mut manual = Manual::operator(&server);
    manual.raw.call(&["HELLO", "3"]);
    manual.raw.send(&["SUBSCRIBE", "news"]);
    manual.raw.receive();
    let refusal = "-ERR a subscriber cannot send datagrams; use the connection";
    assert_eq!(
        manual.call(0, "PUBLISH news hello; NONSENSE"),
        format!("{refusal} {refusal}")
    );
    manual.raw.send(&["UNSUBSCRIBE"]);
    manual.raw.receive();
    assert_eq!(manual.call(1, "PING"), "+PONG");
}

#[test]
fn calls_that_are_handed_back_early_stay_in_packets() {
    let server = server(&[]);
    server
        .client()
        .function_load(hither_libraries::BASICS)
        .unwrap();
    let manual = Manual::operator(&server);
    // The slow call makes the one before it overdue, while more requests wait.
    manual.send(2, "PING");
    manual.send(1, "FCALL burn 0 3000000; PING");
    manual.send(0, "FCALL_PLACED c get1 1 k");
    for (sequence, start) in (0..).zip(["*9 ", ":", "+PONG"]) {
        let (answered, replies) = manual.receive();
        assert_eq!(answered, sequence);
        assert_starts(replies, start);
    }
}

#[test]
fn packets_are_counted_for_their_tenant_and_bound_by_its_quotas() {
    let server = server(&[]);
    let mut shop = tenant(&server, "shop", "MEMORY 1mb CPU-LIMIT 20");
    shop.function_load(hither_libraries::BASICS).unwrap();
    let manual = Manual::on(raw_login(&server, "shop"));
    let figures = || ["commands", "bytes_in"].map(|it| usage(&mut server.client(), "shop", it));
    let before = figures();
    assert_eq!(manual.call(0, "SET k v; FCALL get1 1 k"), "+OK $1 v");
    let sent_bytes = encoded("SET k v; FCALL get1 1 k").len();
    assert_eq!(figures(), [before[0] + 2, before[1] + sent_bytes]);
    assert_starts(manual.call(1, "SETRANGE k 5000000 x"), "-OOM");
    assert!(manual.call(2, "FCALL burn 0 0").contains("20 ms"));
    assert_starts(manual.call(3, "TENANT LIST"), "-NOPERM");
    assert_eq!(number(&mut server.client(), "EXISTS k"), 0);
}

#[test]
fn under_fsync_always_an_answer_means_that_the_write_is_in_the_log() {
    let directory = tempfile::tempdir().unwrap();
    let flags = [
        "--dir",
        directory.path().to_str().unwrap(),
        "--fsync",
        "always",
    ];
    let first = server(&flags);
    let manual = Manual::operator(&first);
    for sequence in 0..20 {
        let value = format!("written-{sequence}-times");
        assert_eq!(manual.call(sequence, &format!("SET k {value}")), "+OK");
        let mut files = fs::read_dir(directory.path())
            .unwrap()
            .map(|it| fs::read(it.unwrap().path()));
        let holds = |bytes: Vec<u8>| bytes.windows(value.len()).any(|it| it == value.as_bytes());
        assert!(files.any(|file| file.is_ok_and(holds)), "{value}");
    }
    drop(first);
    let second = Server::with_password(&flags);
    assert_eq!(
        second.client().command(("GET", "k")).unwrap(),
        bulk("written-19-times")
    );
}
