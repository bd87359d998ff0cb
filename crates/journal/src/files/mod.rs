//! Files of frames: their names, finding each tenant's frames in them, and writing them.
//!
//! `snapshot-N` stands for everything before `log-N`. A file gets its name only once its header, or
//! for a snapshot all of it, is on disk.

mod archive;
mod index;
mod log;
mod names;
mod stream;
mod tail;
mod volume;

pub(crate) use self::{
    archive::{Archive, Pause},
    index::{Index, Streams},
    log::{Log, LogError},
    names::{Listing, file_name, unfinished_name},
    stream::Stream,
    volume::{Volume, Window},
};
