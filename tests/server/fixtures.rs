//! Tenants, loads and figures that these tests share.

use std::{fmt::Debug, io::Write, time::Duration};

use hither_client::ToWords;
pub use hither_limits::{KIB, MIB};

pub use crate::support::*;

/// Every tenant's password.
pub const SECRET: &str = "tenant-secret";

/// Creates a tenant with these options, and logs in as it.
#[track_caller]
pub fn tenant(server: &Server, name: &str, options: &str) -> Client {
    let create = format!("TENANT CREATE {name} PASSWORD {SECRET} {options}");
    assert_eq!(run(&mut server.client(), &create), ok());
    server.login(name, SECRET)
}

/// A socket that is logged in as `user`.
#[track_caller]
pub fn raw_login(server: &Server, user: &str) -> Raw {
    let mut raw = server.raw();
    assert_eq!(raw.call(&["AUTH", user, SECRET]), ok());
    raw
}

/// Sends all the lines in one write, and returns their replies.
pub fn pipeline(raw: &mut Raw, lines: &[String]) -> Vec<Value> {
    raw.send_bytes(lines.join("\r\n") + "\r\n");
    lines.iter().map(|_| raw.receive()).collect()
}

pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// The reply to a command that must succeed.
#[track_caller]
pub fn run(client: &mut Client, line: &str) -> Value {
    client.command(words(line)).unwrap()
}

/// The error of a command that must fail.
#[track_caller]
pub fn refused(client: &mut Client, line: &str) -> String {
    refusal(client.command(words(line)))
}

#[track_caller]
pub fn refusal(reply: hither_client::Result<impl Debug>) -> String {
    reply.unwrap_err().to_string()
}

#[track_caller]
pub fn assert_starts(text: impl AsRef<str>, start: &str) {
    let text = text.as_ref();
    assert!(text.starts_with(start), "{text:?} is not {start:?}...");
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    let text = text.as_ref();
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

#[track_caller]
pub fn error_text(reply: Value) -> String {
    match reply {
        Value::Error(text) => text,
        other => panic!("{other:?} is no error"),
    }
}

pub fn pong() -> Value {
    Value::Simple("PONG".into())
}

#[track_caller]
pub fn number(client: &mut Client, line: &str) -> usize {
    run(client, line).as_integer().unwrap() as usize
}

#[track_caller]
pub fn text(client: &mut Client, line: &str) -> String {
    run(client, line).as_str().unwrap().to_owned()
}

/// One figure of `TENANT USAGE`.
#[track_caller]
pub fn usage(client: &mut Client, tenant: &str, name: &str) -> usize {
    let usage = client.command(("TENANT", "USAGE", tenant)).unwrap();
    usage.field(name).unwrap().as_integer().unwrap() as usize
}

/// One figure of `INFO`.
#[track_caller]
pub fn info(client: &mut Client, name: &str) -> usize {
    let (all, label) = (text(client, "INFO"), format!("{name}:"));
    let value = all.lines().find_map(|line| line.strip_prefix(&label));
    value.unwrap().parse().unwrap()
}

pub fn resident(server: &Server) -> usize {
    server.resident_bytes().unwrap() as usize
}

/// Bytes that do not repeat at any power of two.
pub fn pattern(length: usize) -> Vec<u8> {
    let mut bytes = Vec::from_iter(0..251).repeat(length / 251 + 1);
    bytes.truncate(length);
    bytes
}

/// Sends a command for each number, a hundred at a time, and returns how many got no `OOM`.
#[track_caller]
pub fn for_each<W: ToWords>(
    client: &mut Client,
    numbers: impl IntoIterator<Item = usize>,
    command: impl Fn(usize) -> W,
) -> usize {
    let mut accepted = 0;
    for group in Vec::from_iter(numbers).chunks(100) {
        let mut pipeline = Pipeline::new();
        for &number in group {
            pipeline.add(command(number));
        }
        for reply in client.pipeline(&pipeline).unwrap() {
            match reply {
                Ok(_) => accepted += 1,
                Err(error) => assert_eq!(error.code(), "OOM", "{error}"),
            }
        }
    }
    accepted
}

/// Stores values under the keys 0, 1, 2 and so on until one gets `OOM`, and returns how many fitted.
#[track_caller]
pub fn fill(client: &mut Client, value_bytes: usize) -> usize {
    let value = pattern(value_bytes);
    let mut refusals = (0..).filter_map(|key: usize| {
        let error = client.command(("SET", key, &value)).err()?;
        Some((key, error))
    });
    let (count, error) = refusals.next().unwrap();
    assert_eq!(error.code(), Some("OOM"), "{error}");
    count
}

/// Sends `request` again and again without reading, until the server takes no more or closes the
/// connection. Returns how many bytes it took.
pub fn send_until_stuck(raw: &Raw, request: &str, most_bytes: usize) -> usize {
    let (mut stream, block) = (raw.stream(), request.repeat(64 * KIB / request.len()));
    let pause = Duration::from_millis(300);
    stream.set_write_timeout(Some(pause)).unwrap();
    let mut sent_bytes = 0;
    while let Ok(count) = stream.write(&block.as_bytes()[sent_bytes % block.len()..]) {
        sent_bytes += count;
        assert!(sent_bytes < most_bytes, "the server never stopped reading");
    }
    sent_bytes
}

/// A library whose function `spin` never returns. Each `version` is compiled anew.
pub fn spinner(version: usize) -> Vec<u8> {
    let text = format!(
        r#"(module (@custom "hither" "abi 1\nlibrary spinner\nfunction spin no-writes")
             (memory 1) (data (i32.const 0) "{version}")
             (func (export "fn_spin") (param i32 i32) (loop (br 0))))"#
    );
    wat::parse_str(text).unwrap()
}

/// Creates a tenant that spins on so many connections for as long as the server runs.
pub fn hog(server: &Server, name: &str, options: &str, connections: usize) -> Vec<Raw> {
    let mut client = tenant(server, name, &format!("CPU-LIMIT 3600000 {options}"));
    client.function_load(spinner(0)).unwrap();
    (0..connections).map(|_| raw_login(server, name)).collect()
}

pub fn start_spinning<'a>(connections: impl IntoIterator<Item = &'a mut Raw>) {
    for raw in connections {
        raw.send(&["FCALL", "spin", "0"]);
    }
}

/// A reply as text, in which any word of it can be searched for.
pub fn flattened(reply: &Value) -> String {
    let pair = |(key, value): &(Value, Value)| format!("{}={}", flattened(key), flattened(value));
    match (reply, reply.as_slice(), reply.as_bytes()) {
        (Value::Map(pairs), ..) => format!("{:?}", Vec::from_iter(pairs.iter().map(pair))),
        (_, Some(items), _) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(flattened)).join(" ")
        ),
        (.., Some(bytes)) => String::from_utf8_lossy(bytes).into_owned(),
        _ => format!("{reply:?}"),
    }
}
