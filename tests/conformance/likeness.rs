//! When two replies count as the same. That is byte for byte, except where a reply depends on the
//! clock, on chance or on the order of a hash table.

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
        (b"keys", b'*', b'*') => same_elements(ours, theirs),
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
    let (mut ours, mut theirs) = (elements(ours), elements(theirs));
    ours.1.sort();
    theirs.1.sort();
    ours == theirs
}

/// Whether two times, in which a second is `second`, are positive, below a bound and close.
fn close(ours: &[u8], theirs: &[u8], second: i64, below_seconds: i64) -> bool {
    let [ours, theirs] = [ours, theirs].map(|reply| decode(reply).as_integer().unwrap());
    ours.min(theirs) > 0
        && theirs / second < below_seconds
        && (ours - theirs).abs() <= CLOCK_SLACK_SECONDS * second
}
