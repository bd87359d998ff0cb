//! Exit codes. Scripts depend on them, so each keeps its meaning for good.

use std::{error::Error, fmt, io};

use hither_client::ServerError;
use hither_server::StartError;

/// As `--help` lists them.
pub const HELP: &str = "\
Exit codes:
  0  Done
  1  Any other failure
  2  A flag, a variable or the configuration file is wrong
  3  An import left something behind
  4  There is no server, or it stopped answering
  5  The login was refused, or may not do that
  6  The port, socket or directory is in use";

/// Why a command failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Failure = 1,
    Usage = 2,
    Incomplete = 3,
    NoServer = 4,
    Refused = 5,
    InUse = 6,
}

impl Exit {
    /// An error that says `message`, and ends the command in this way.
    pub fn because(self, message: impl fmt::Display) -> anyhow::Error {
        Verdict(self, format!("{message:#}")).into()
    }

    /// Goes by the outermost cause that has a code of its own.
    pub fn of(error: &anyhow::Error) -> Self {
        let found = error.chain().find_map(Self::of_cause);
        found.unwrap_or(Self::Failure)
    }

    fn of_cause(cause: &(dyn Error + 'static)) -> Option<Self> {
        if let Some(Verdict(exit, _)) = cause.downcast_ref() {
            Some(*exit)
        } else if let Some(error) = cause.downcast_ref() {
            Self::of_client(error)
        } else if let Some(error) = cause.downcast_ref() {
            Self::of_reply(error)
        } else if let Some(error) = cause.downcast_ref() {
            Self::of_start(error)
        } else if let Some(error) = cause.downcast_ref::<io::Error>() {
            Self::of_cause(error.get_ref()?)
        } else {
            (cause.is::<crate::import::Incomplete>()).then_some(Self::Incomplete)
        }
    }

    pub fn of_client(error: &hither_client::Error) -> Option<Self> {
        use hither_client::Error::*;
        match error {
            Url(_) => Some(Self::Usage),
            Connect { .. } | Tls(_) | Timeout(_) | Unsent(_) | Lost(_) | Closed | Protocol(_) => {
                Some(Self::NoServer)
            }
            Login(_) => Some(Self::Refused),
            Server(reply) => Self::of_reply(reply),
            _ => None,
        }
    }

    fn of_reply(reply: &ServerError) -> Option<Self> {
        matches!(reply.code(), "NOAUTH" | "WRONGPASS" | "NOPERM" | "DENIED")
            .then_some(Self::Refused)
    }

    fn of_start(error: &StartError) -> Option<Self> {
        match error {
            StartError::Listen { cause, .. } if cause.kind() == io::ErrorKind::AddrInUse => {
                Some(Self::InUse)
            }
            StartError::Directory(hither_journal::Error::Locked(_)) => Some(Self::InUse),
            StartError::Settings(_) => Some(Self::Usage),
            _ => None,
        }
    }
}

/// An error whose code is known. Its message is empty if it has been told already.
#[derive(Debug)]
struct Verdict(Exit, String);

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.1)
    }
}

impl Error for Verdict {}
