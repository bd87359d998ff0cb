//! The bytes of the files, as `docs/formats.md` gives them. Nothing here may change its meaning: a
//! new kind of record needs a new tag and a new [`VERSION`].

mod catalog;
mod encoder;
mod frame;
mod header;
mod input;
mod record;

pub use self::catalog::{Catalog, Library, Login, Password, Profile};
pub(crate) use self::{
    catalog::{Outline, read_catalog, write_catalog},
    encoder::{Encoder, Spill},
    frame::{FRAME_HEADER_BYTES, Flags, Frame, stamp_frames},
    header::{FileKind, HEADER_BYTES, Header},
    input::{Input, Source},
    record::{Edit, Name, Record, peek_string},
};

/// The version of the format that this release writes, and the newest that it reads.
pub(crate) const VERSION: u32 = 1;
