//! Reading the frames of one stream in order.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hither_limits::KIB;

use super::{Volume, Window, index::Span};
use crate::{Error, format::Source};

/// Other tenants' frames of this size between two of ours are cheaper to read than to skip.
const GAP_BYTES: u64 = 8 * KIB as u64;
const AHEAD_BYTES: u64 = 256 * KIB as u64;

pub(crate) struct Stream<'a> {
    volumes: &'a [Volume],
    spans: &'a [Span],
    last: Option<Span>,
    window: Window,
    /// Counts the payloads that have been read.
    progress_bytes: Option<&'a AtomicU64>,
}

impl<'a> Stream<'a> {
    pub fn new(
        volumes: &'a [Volume],
        spans: &'a [Span],
        progress_bytes: Option<&'a AtomicU64>,
    ) -> Self {
        Self {
            volumes,
            spans,
            last: None,
            window: Window::default(),
            progress_bytes,
        }
    }

    /// The next frame and its payload.
    pub fn frame(&mut self) -> Result<Option<(Span, &[u8])>, Error> {
        let Some(&span) = self.spans.split_off_first() else {
            return Ok(None);
        };
        if self
            .last
            .replace(span)
            .is_some_and(|it| it.volume != span.volume)
        {
            self.window.forget();
        }
        let ahead_bytes = match self.window.holds(span.offset, span.length as usize) {
            true => 0,
            false => self.run_bytes(span),
        };
        if let Some(progress_bytes) = self.progress_bytes {
            progress_bytes.fetch_add(span.length.into(), Relaxed);
        }
        let volume = &self.volumes[span.volume as usize];
        let place = (span.offset, span.length, span.checksum);
        match self.window.payload(volume, place, ahead_bytes)? {
            Some(payload) => Ok(Some((span, payload))),
            None => Err(volume.damaged(span.offset, "a frame fails its checksum")),
        }
    }

    /// How far the frames that lie close after `first` reach.
    fn run_bytes(&self, first: Span) -> usize {
        let end_of = |span: &Span| span.offset + u64::from(span.length);
        let mut end = end_of(&first);
        for span in self.spans {
            let is_near = span.volume == first.volume && span.offset <= end + GAP_BYTES;
            if !is_near || end_of(span) > first.offset + AHEAD_BYTES {
                break;
            }
            end = end_of(span);
        }
        (end - first.offset) as usize
    }
}

impl Source for Stream<'_> {
    fn next(&mut self, buffer: &mut Vec<u8>) -> Result<bool, Error> {
        let frame = self.frame()?;
        Ok(frame
            .inspect(|(_, payload)| buffer.extend_from_slice(payload))
            .is_some())
    }

    fn damaged(&self, reason: &'static str) -> Error {
        let (volume, offset) = self.last.map_or((0, 0), |it| (it.volume, it.offset));
        self.volumes[volume as usize].damaged(offset, reason)
    }
}
