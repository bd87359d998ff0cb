//! Where each tenant's frames lie. With that, tenants load side by side, and a group of any size is
//! known to be whole before its first byte is applied.

use std::collections::BTreeMap;

use hither_limits::KIB;

use super::{Volume, Window, tail};
use crate::{
    Error, TornTail,
    format::{FileKind, Flags, Frame, HEADER_BYTES},
};

/// Frames up to this size are cheaper to read through than to skip.
const SMALL_FRAME_BYTES: u32 = 16 * KIB as u32;
const AHEAD_BYTES: usize = 256 * KIB;

/// One frame's place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub offset: u64,
    pub length: u32,
    pub checksum: u32,
    pub volume: u32,
    pub flags: Flags,
}

/// The frames of one stream.
#[derive(Debug, Default)]
pub(crate) struct Chain {
    spans: Vec<Span>,
    /// How many of them are in groups that have ended.
    ended: usize,
}

impl Chain {
    pub fn whole(&self) -> &[Span] {
        &self.spans[..self.ended]
    }

    /// With a group that a later file may yet end.
    pub fn all(&self) -> &[Span] {
        &self.spans
    }

    pub fn bytes(&self) -> u64 {
        self.whole().iter().map(|it| u64::from(it.length)).sum()
    }

    fn push(&mut self, span: Span) {
        if span.flags.has(Flags::BEGINS) {
            self.spans.truncate(self.ended);
        } else if self.spans.len() == self.ended {
            // Its group began before the snapshot, which therefore has what the group says.
            return;
        }
        self.spans.push(span);
        if span.flags.has(Flags::ENDS) {
            self.ended = self.spans.len();
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Streams {
    pub catalog: Chain,
    pub keys: Chain,
}

pub(crate) struct Index {
    pub volumes: Vec<Volume>,
    pub tenants: BTreeMap<u64, Streams>,
    pub last_tenant: u64,
    /// Where the frames of the last volume end.
    pub end: u64,
    pub torn_tail: Option<TornTail>,
}

impl Index {
    /// Reads every frame's header, and keeps the places of the tenants that are `wanted`. Payloads
    /// are checked here only in the last log, whose end has to be found.
    pub fn of(volumes: Vec<Volume>, wanted: impl Fn(u64) -> bool) -> Result<Self, Error> {
        let mut index = Self {
            volumes: Vec::new(),
            tenants: BTreeMap::new(),
            last_tenant: 0,
            end: 0,
            torn_tail: None,
        };
        for (number, volume) in volumes.iter().enumerate() {
            let next = volumes.get(number + 1);
            let is_log = volume.header.kind == FileKind::Log;
            let known_end = next.filter(|_| is_log).map(|it| it.header.previous_bytes);
            let is_open = is_log && next.is_none();
            let is_closed = index.scan(volume, number as u32, (known_end, is_open), &wanted)?;
            if is_open {
                index.torn_tail = tail::judge(volume, index.end)?;
            } else if !known_end.map_or(is_closed, |end| end == index.end) {
                return Err(volume.damaged(index.end, tail::reason(volume, index.end)?));
            } else if !is_log && index.end != volume.size {
                return Err(volume.damaged(index.end, "there is more after the last frame"));
            }
        }
        Ok(Self { volumes, ..index })
    }

    /// Notes frames for as long as they are sound. Returns whether it came to one that closes the file.
    fn scan(
        &mut self,
        volume: &Volume,
        number: u32,
        (known_end, checks_payloads): (Option<u64>, bool),
        wanted: impl Fn(u64) -> bool,
    ) -> Result<bool, Error> {
        let (mut window, mut ahead_bytes) = (Window::default(), 0);
        self.end = HEADER_BYTES as u64;
        while known_end.is_none_or(|end| self.end < end)
            && let Some(frame) = window.frame(volume, self.end, ahead_bytes)?
        {
            let payload = (self.end, frame.length, frame.checksum);
            if checks_payloads && window.payload(volume, payload, AHEAD_BYTES)?.is_none() {
                break;
            }
            self.last_tenant = self.last_tenant.max(frame.tenant);
            if frame.tenant != 0 && wanted(frame.tenant) {
                self.note(frame, number);
            }
            self.end += frame.total_bytes();
            if frame.flags.has(Flags::LAST) {
                return Ok(true);
            }
            ahead_bytes = AHEAD_BYTES * usize::from(frame.length <= SMALL_FRAME_BYTES);
        }
        Ok(false)
    }

    fn note(&mut self, frame: Frame, volume: u32) {
        let streams = self.tenants.entry(frame.tenant).or_default();
        let chain = match frame.flags.has(Flags::CATALOG) {
            true => &mut streams.catalog,
            false => &mut streams.keys,
        };
        chain.push(Span {
            offset: self.end,
            length: frame.length,
            checksum: frame.checksum,
            volume,
            flags: frame.flags,
        });
    }
}
