//! What the server must know to make a command wait. The commands themselves never do.

use std::time::{Duration, SystemTime};

use hither_resp::Args;
use hither_store::Kind;
use rustc_apfloat::{Float, Round};

use crate::{
    Error, Flags, Group, Spec,
    handlers::collections::pops::MultiPop,
    keys::Extent,
    long_double::{self, LongDouble},
};

/// What a blocking command waits for, once it has replied with nil.
#[derive(Clone, Copy, Debug)]
pub struct Wait<'a> {
    /// The command has something to return once any of these holds a value of its kind.
    pub keys: Args<'a>,
    /// The kind that it pops from.
    pub kind: Kind,
    /// How long it waits, unless that is for ever.
    pub timeout: Option<Duration>,
}

impl<'a> Wait<'a> {
    /// `None` if the command does not block, or if running it would report a fault in its request.
    pub fn of(spec: &Spec, args: Args<'a>) -> Option<Self> {
        let kind = match spec.group {
            _ if !spec.flags.contains(Flags::BLOCKS) => return None,
            Group::List => Kind::List,
            Group::SortedSet => Kind::SortedSet,
            _ => return None,
        };
        let last = args.len() - 1;
        let (keys, timeout_position) = match spec.keys.first()?.extent {
            Extent::Counted => (MultiPop::parse(kind, args.skip(2)).ok()?.keys, 1),
            Extent::AllButLast => (args.take(last).skip(1), last),
            _ => (args.take(2).skip(1), last),
        };
        let timeout = timeout(args.at(timeout_position)).ok()?;
        Some(Self {
            keys,
            kind,
            timeout,
        })
    }
}

/// A timeout in seconds, rounded up to a millisecond. Zero means none.
pub fn timeout(word: &[u8]) -> Result<Option<Duration>, Error> {
    /// No real timeout is longer, and the conversion of this much needs no pacing.
    const LONGEST_BYTES: usize = 64;
    if word == b"0" {
        return Ok(None);
    }
    let seconds = (word.len() <= LONGEST_BYTES).then(|| long_double::parse(word));
    let Some(seconds) = seconds.flatten() else {
        return Err(Error::new("ERR timeout is not a float or out of range"));
    };
    let exact_ms = (seconds * LongDouble::from_u128(1000).value).value;
    let timeout_ms = exact_ms.to_i128_r(128, Round::TowardPositive, &mut false);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    match timeout_ms.value {
        ..0 => Err(Error::new("ERR timeout is negative")),
        0 => Ok(None),
        timeout_ms if timeout_ms.cast_unsigned() + now.as_millis() > i64::MAX as u128 => {
            Err(Error::new("ERR timeout is out of range"))
        }
        timeout_ms => Ok(Some(Duration::from_millis(timeout_ms as u64))),
    }
}
