//! When two replies count as the same. That is byte for byte, except where a reply depends on the
//! clock, on chance or on the order of a hash table.

use hither_resp::Value;

use super::wire::{Request, decode, elements};

/// Deadlines from here on were given as such. Earlier ones were counted from each server's clock.
pub const FIRST_ABSOLUTE_SECONDS: i64 = 40_000_000_000;
/// More than can pass between a request's reaching the one server and the other.
pub const CLOCK_SLACK_SECONDS: i64 = 120;

pub fn alike(request: &Request, ours: &[u8], theirs: &[u8]) -> bool {
    if ours == theirs {
        return true;
    }
    let second = |name: &[u8]| if name[0] == b'p' { 1000 } else { 1 };
    match (
        request[0].to_ascii_lowercase().as_slice(),
        ours[0],
        theirs[0],
    ) {
        (
            b"keys" | b"hkeys" | b"hvals" | b"smembers" | b"spop" | b"sunion" | b"sinter"
            | b"sdiff",
            b'*' | b'~',
            b'*' | b'~',
        ) => same_elements(ours, theirs),
        (b"hgetall", b'*' | b'%', b'*' | b'%') => same_groups(ours, theirs, 2, <[u8]>::to_vec),
        (name @ (b"hscan" | b"sscan" | b"zscan"), b'*', b'*') => {
            same_page(name, request, ours, theirs)
        }
        (b"hrandfield" | b"srandmember" | b"zrandmember", b'*' | b'$', b'*' | b'$') => {
            same_shape(ours, theirs)
        }
        // Valkey keeps the sign of a zero score only while a sorted set is large.
        ([b'z', ..] | [b'b', b'z', ..], ..) => {
            without_negative_zeros(ours) == without_negative_zeros(theirs)
        }
        (b"scan", b'*', b'*') => {
            let ((our_header, ours), (their_header, theirs)) = (elements(ours), elements(theirs));
            (our_header, ours[0]) == (their_header, theirs[0]) && same_elements(ours[1], theirs[1])
        }
        (b"randomkey", b'$', b'$') => ours[1] != b'-' && theirs[1] != b'-',
        (name @ (b"ttl" | b"pttl"), b':', b':') => close(ours, theirs, second(name), i64::MAX),
        (name @ (b"expiretime" | b"pexpiretime"), b':', b':') => {
            close(ours, theirs, second(name), FIRST_ABSOLUTE_SECONDS)
        }
        _ => false,
    }
}

fn same_elements(ours: &[u8], theirs: &[u8]) -> bool {
    same_groups(ours, theirs, 1, <[u8]>::to_vec)
}

/// Whether the same runs of `width` elements come in any order. `last` spells the last of each run.
fn same_groups(ours: &[u8], theirs: &[u8], width: usize, last: fn(&[u8]) -> Vec<u8>) -> bool {
    let [ours, theirs] = [ours, theirs].map(|reply| {
        let (header, elements) = elements(reply);
        let groups = elements
            .chunks(width)
            .map(|group| (group[0], last(group[group.len() - 1])));
        let mut groups: Vec<_> = groups.collect();
        groups.sort();
        (header, groups)
    });
    ours == theirs
}

fn same_page(name: &[u8], request: &Request, ours: &[u8], theirs: &[u8]) -> bool {
    let has = |option: &[u8]| request.iter().any(|word| word.eq_ignore_ascii_case(option));
    let (ours, theirs) = (elements(ours).1, elements(theirs).1);
    // Only here does Valkey print the scores of a large sorted set with 17 digits.
    let score = |text: &[u8]| {
        let score: f64 = decode(text).as_str().unwrap().parse().unwrap();
        (score + 0.0).to_le_bytes().to_vec()
    };
    ours[0] == theirs[0]
        && match name {
            b"zscan" if !has(b"noscores") => same_groups(ours[1], theirs[1], 2, score),
            b"hscan" if !has(b"novalues") => same_groups(ours[1], theirs[1], 2, <[u8]>::to_vec),
            _ => same_elements(ours[1], theirs[1]),
        }
}

/// Which members are picked is for `chance.rs` to check.
fn same_shape(ours: &[u8], theirs: &[u8]) -> bool {
    fn blank(value: Value) -> Value {
        match value {
            Value::Array(items) => Value::Array(items.into_iter().map(blank).collect()),
            Value::Bulk(_) => Value::Bulk(Vec::new()),
            Value::Double(_) => Value::Double(0.0),
            other => other,
        }
    }
    ours[0] == theirs[0] && blank(decode(ours)) == blank(decode(theirs))
}

fn without_negative_zeros(reply: &[u8]) -> String {
    let text = reply.escape_ascii().to_string();
    text.replace(r"$2\r\n-0\r", r"$1\r\n0\r")
        .replace(r",-0\r", r",0\r")
}

/// Whether two times, in which a second is `second`, are positive, below a bound and close.
fn close(ours: &[u8], theirs: &[u8], second: i64, below_seconds: i64) -> bool {
    let [ours, theirs] = [ours, theirs].map(|reply| decode(reply).as_integer().unwrap());
    ours.min(theirs) > 0
        && theirs / second < below_seconds
        && (ours - theirs).abs() <= CLOCK_SLACK_SECONDS * second
}
