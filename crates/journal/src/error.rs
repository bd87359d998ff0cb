//! Why files could not be read or written.

use std::io;

/// Why files could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A system call failed.
    #[error("cannot {action} {file}: {cause}")]
    Io {
        /// What was being done.
        action: &'static str,
        /// The file's path.
        file: String,
        /// What the kernel said.
        cause: io::Error,
    },
    /// Bytes are not what was written.
    #[error("{file} is damaged at offset {offset}: {reason}")]
    Damaged {
        /// The file's path.
        file: String,
        /// Where the first frame that cannot be trusted starts.
        offset: u64,
        /// What is wrong there.
        reason: &'static str,
    },
    /// A later release wrote the file.
    #[error(
        "{file} has version {version} of the format (at offset 8), and this release of Hither reads up to version {}",
        crate::format::VERSION
    )]
    Newer {
        /// The file's path.
        file: String,
        /// The version in its header.
        version: u32,
    },
    /// A file that the others depend on is not there.
    #[error("{0} is missing")]
    Missing(String),
    /// Another server has the directory.
    #[error("another server is using the directory {0}")]
    Locked(String),
    /// A tenant's data does not fit.
    #[error("there is not enough memory for the data of the tenant '{0}'; raise --memory")]
    NoMemory(String),
    /// A tenant's data cannot be read from memory.
    #[error("the memory of the tenant '{0}' is corrupt")]
    Corrupt(String),
    /// The log cannot be written, for the reason given.
    #[error("{0}")]
    Stalled(String),
}

impl Error {
    /// For `map_err`.
    pub(crate) fn io(action: &'static str, file: &str) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            action,
            file: file.to_owned(),
            cause,
        }
    }
}
