//! Replies come out of the decoder as they went into the writer, however they are sent.

use std::io::IoSlice;

use hither_limits::{KIB, REPLY_DEPTH};
use proptest::{collection::vec, prelude::*};

use super::requests::near_miss;
use crate::{DecodeError, Decoder, Protocol, Value, Writer, format_double};

/// Something to write, with the way of writing it.
#[derive(Clone, Debug)]
enum Reply {
    Null,
    Status(String),
    Error(String),
    Integer(i64),
    Double(f64),
    Boolean(bool),
    Verbatim(String),
    Copied(usize),
    Attached(usize),
    Array(Vec<Reply>),
    Deferred(Vec<Reply>),
    Set(Vec<Reply>),
    Map(Vec<(Reply, Reply)>),
    /// The first is written and taken back, and the second stands.
    Retried(Box<(Reply, Reply)>),
}

fn bytes(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index + length) as u8).collect()
}

impl Reply {
    fn write(&self, out: &mut Writer) {
        let write_all =
            |items: &[Reply], out: &mut Writer| items.iter().for_each(|it| it.write(out));
        match self {
            Self::Null => out.null(),
            Self::Status(text) => out.simple(text),
            Self::Error(text) => out.error(text),
            Self::Integer(number) => out.integer(*number),
            Self::Double(number) => out.double(*number),
            Self::Boolean(truth) => out.boolean(*truth),
            Self::Verbatim(text) => out.verbatim(text),
            Self::Copied(length) => out.bulk(bytes(*length)),
            Self::Attached(length) => out.bulk_attached(Box::new(bytes(*length))),
            Self::Array(items) => {
                out.array(items.len());
                write_all(items, out);
            }
            Self::Deferred(items) => {
                let array = out.defer_array();
                write_all(items, out);
                out.finish_array(array, items.len());
            }
            Self::Set(items) => {
                out.set(items.len());
                write_all(items, out);
            }
            Self::Map(pairs) => {
                out.map(pairs.len());
                pairs
                    .iter()
                    .flat_map(|(key, value)| [key, value])
                    .for_each(|it| it.write(out));
            }
            Self::Retried(attempts) => {
                let mark = out.mark();
                attempts.0.write(out);
                out.rewind(mark);
                attempts.1.write(out);
            }
        }
    }

    fn expected(&self, resp3: bool) -> Value {
        let one = |reply: &Reply| reply.expected(resp3);
        let line = |text: &str| text.replace(['\r', '\n'], " ");
        match self {
            Self::Null => Value::Null,
            Self::Status(text) => Value::Simple(line(text)),
            Self::Error(text) => Value::Error(line(text)),
            Self::Integer(number) => Value::Integer(*number),
            Self::Double(number) if resp3 => Value::Double(*number),
            Self::Double(number) => Value::Bulk(format_double(*number).into()),
            Self::Boolean(truth) if resp3 => Value::Boolean(*truth),
            Self::Boolean(truth) => Value::Integer((*truth).into()),
            Self::Verbatim(text) if resp3 => Value::Verbatim(text.clone()),
            Self::Verbatim(text) => Value::Bulk(text.clone().into()),
            Self::Copied(length) | Self::Attached(length) => Value::Bulk(bytes(*length)),
            Self::Set(items) if resp3 => Value::Set(items.iter().map(one).collect()),
            Self::Array(items) | Self::Deferred(items) | Self::Set(items) => {
                Value::Array(items.iter().map(one).collect())
            }
            Self::Map(pairs) if resp3 => {
                Value::Map(pairs.iter().map(|it| (one(&it.0), one(&it.1))).collect())
            }
            Self::Map(pairs) => Value::Array(
                pairs
                    .iter()
                    .flat_map(|it| [one(&it.0), one(&it.1)])
                    .collect(),
            ),
            Self::Retried(attempts) => one(&attempts.1),
        }
    }
}

fn reply() -> impl Strategy<Value = Reply> {
    let length = || prop_oneof![3 => 0..12usize, 2 => 0..1100usize, 1 => 60 * KIB..70 * KIB];
    let text = || "[a-c\r\n é]{0,8}";
    let leaf = prop_oneof![
        1 => Just(Reply::Null),
        1 => text().prop_map(Reply::Status),
        1 => text().prop_map(Reply::Error),
        1 => text().prop_map(Reply::Verbatim),
        1 => any::<i64>().prop_map(Reply::Integer),
        1 => any::<f64>().prop_map(Reply::Double),
        1 => any::<bool>().prop_map(Reply::Boolean),
        4 => length().prop_map(Reply::Copied),
        3 => length().prop_map(Reply::Attached),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        let pair = (inner.clone(), inner.clone());
        prop_oneof![
            1 => vec(inner.clone(), 0..4).prop_map(Reply::Array),
            3 => vec(inner.clone(), 0..4).prop_map(Reply::Deferred),
            1 => vec(inner, 0..4).prop_map(Reply::Set),
            1 => vec(pair.clone(), 0..3).prop_map(Reply::Map),
            1 => pair.prop_map(|attempts| Reply::Retried(Box::new(attempts))),
        ]
    })
}

/// Drives a [`Decoder`] as a client does.
#[derive(Default)]
struct Receiver {
    decoder: Decoder,
    unread: Vec<u8>,
    values: Vec<Value>,
}

impl Receiver {
    fn receive(&mut self, bytes: &[u8]) -> Result<(), DecodeError> {
        self.unread.extend(bytes);
        let mut rest = self.unread.as_slice();
        while let Some(value) = self.decoder.decode(&mut rest)? {
            self.values.push(value);
        }
        self.unread.drain(..self.unread.len() - rest.len());
        Ok(())
    }

    /// One write to a socket that takes at most `most_bytes`.
    fn take_from(&mut self, out: &mut Writer, most_bytes: usize) {
        let mut slices = [IoSlice::new(&[]); 3];
        let used = out.fill(&mut slices, most_bytes);
        let sent: Vec<u8> = slices[..used]
            .iter()
            .flat_map(|slice| slice.to_vec())
            .collect();
        assert!(sent.len() <= most_bytes && sent.is_empty() == out.is_empty());
        out.sent(sent.len());
        out.take_surplus();
        self.receive(&sent).unwrap();
    }
}

fn decode(bytes: &[u8], piece_bytes: usize) -> Result<Vec<Value>, DecodeError> {
    let mut receiver = Receiver::default();
    bytes
        .chunks(piece_bytes)
        .try_for_each(|piece| receiver.receive(piece))?;
    Ok(receiver.values)
}

proptest! {
    #[test]
    fn replies_survive_partial_sends(
        replies in vec(reply(), 1..6),
        sizes in vec(prop_oneof![1..10usize, 1..100 * KIB], 1..5),
        resp3: bool,
    ) {
        let mut out = Writer::new(if resp3 { Protocol::Resp3 } else { Protocol::Resp2 });
        let mut receiver = Receiver::default();
        let mut sizes = sizes.into_iter().chain([4 * KIB]).cycle();
        for reply in &replies {
            reply.write(&mut out);
            receiver.take_from(&mut out, sizes.next().unwrap());
        }
        while !out.is_empty() {
            receiver.take_from(&mut out, sizes.next().unwrap());
        }
        prop_assert!(receiver.values.into_iter().eq(replies.iter().map(|it| it.expected(resp3))));
        prop_assert_eq!((receiver.unread.len(), out.held_bytes()), (0, 0));
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(10_000))]

    #[test]
    fn any_bytes_decode_the_same_however_they_are_split(bytes in near_miss(), size in 1..9usize) {
        prop_assert_eq!(decode(&bytes, size), decode(&bytes, usize::MAX));
    }
}

#[test]
fn types_that_only_other_servers_send_are_understood() {
    let bytes = b"|1\r\n+ttl\r\n:3\r\n(12\r\n>1\r\n!3\r\nERR\r\n*-1\r\n*1\r\n|0\r\n,inf\r\n";
    let expected = vec![
        Value::BigNumber("12".into()),
        Value::Push(vec![Value::Error("ERR".into())]),
        Value::Null,
        Value::Array(vec![Value::Double(f64::INFINITY)]),
    ];
    assert_eq!(decode(bytes, 1), Ok(expected));
}

#[test]
fn nesting_is_bounded() {
    let nested = |depth: usize| decode(format!("{}_\r\n", "*1\r\n".repeat(depth)).as_bytes(), 7);
    assert_eq!(nested(REPLY_DEPTH).unwrap().len(), 1);
    assert_eq!(
        nested(REPLY_DEPTH + 1).unwrap_err().to_string(),
        "invalid reply: nested too deeply"
    );
}
