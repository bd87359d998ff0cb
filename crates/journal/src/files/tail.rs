//! Telling a write that a crash cut short from damage.
//!
//! A disk may keep a later part of an unsynced write and drop an earlier one, so a sound frame after
//! a bad one proves nothing by itself. It does if it says that the bad one had been synced, or if
//! nothing before it looks like a sector that was never written.

use hither_limits::KIB;

use super::{Volume, Window};
use crate::{
    Error, TornTail,
    format::{FRAME_HEADER_BYTES, Frame},
};

const SECTOR_BYTES: u64 = 512;
const AHEAD_BYTES: usize = 256 * KIB;

/// Why there is no sound frame at `offset`.
pub(super) fn reason(volume: &Volume, offset: u64) -> Result<&'static str, Error> {
    let mut window = Window::default();
    let bytes = window.read(volume, offset, FRAME_HEADER_BYTES, 0)?;
    Ok(match Frame::decode(bytes, volume.header.salt, offset) {
        None if bytes.len() < FRAME_HEADER_BYTES => "the file ends too soon",
        None => "a frame's header fails its checksum",
        Some(frame) if offset + frame.total_bytes() > volume.size => "the file ends too soon",
        Some(_) => "a frame fails its checksum",
    })
}

/// What follows the last sound frame of the newest log, which ends at `end`.
pub(super) fn judge(volume: &Volume, end: u64) -> Result<Option<TornTail>, Error> {
    let (mut window, mut offset) = (Window::default(), end);
    let (mut has_hole, mut written_end) = (false, end);
    while offset < volume.size {
        let sector_bytes = (SECTOR_BYTES - offset % SECTOR_BYTES) as usize;
        let bytes = window.read(
            volume,
            offset,
            sector_bytes + FRAME_HEADER_BYTES,
            AHEAD_BYTES,
        )?;
        let sector = &bytes[..sector_bytes.min(bytes.len())];
        match sector.iter().rposition(|&byte| byte != 0) {
            None => has_hole = true,
            Some(last) => {
                written_end = offset + last as u64 + 1;
                let later = (0..=last).filter(|&index| offset + index as u64 > end);
                let mut frames = later.filter_map(|index| {
                    Frame::decode(&bytes[index..], volume.header.salt, offset + index as u64)
                });
                if frames.any(|frame| frame.synced_bytes > end || !has_hole) {
                    return match has_grown(volume, end)? {
                        true => Ok(None),
                        false => Err(volume.damaged(end, reason(volume, end)?)),
                    };
                }
            }
        }
        offset += sector_bytes as u64;
    }
    Ok(
        (written_end > end && !has_grown(volume, end)?).then(|| TornTail {
            file: volume.path.clone(),
            offset: end,
            bytes: written_end - end,
        }),
    )
}

/// Whether a server that is running has written a frame at `end` since it was first read.
fn has_grown(volume: &Volume, end: u64) -> Result<bool, Error> {
    let mut window = Window::default();
    let Some(frame) = window.frame(volume, end, 0)? else {
        return Ok(false);
    };
    Ok(window
        .payload(volume, (end, frame.length, frame.checksum), 0)?
        .is_some())
}
