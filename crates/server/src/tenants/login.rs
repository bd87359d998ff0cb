//! Passwords, and what each login may do.

use std::{fmt::Write, num::NonZeroU32};

use hither_commands::{Flags, Route, ServerCommand, Spec};
use ring::{
    digest::{Digest, SHA256, digest},
    pbkdf2::{self, PBKDF2_HMAC_SHA256},
    rand::{SecureRandom, SystemRandom},
};

/// Every new connection pays for these on a worker, so they take microseconds. What protects a
/// password from guessing is its length, and the delay after each wrong one.
const ITERATIONS: NonZeroU32 = NonZeroU32::new(64).unwrap();

/// A salted hash of a password. The password itself is not kept.
#[derive(Clone, Copy)]
pub(crate) struct Password {
    iterations: NonZeroU32,
    salt: [u8; 16],
    hash: [u8; 32],
}

impl Default for Password {
    fn default() -> Self {
        Self {
            iterations: ITERATIONS,
            salt: [0; 16],
            hash: [0; 32],
        }
    }
}

fn random<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    SystemRandom::new()
        .fill(&mut bytes)
        .expect("the kernel gave this process randomness at start-up");
    bytes
}

/// HMAC pads a short key with zeros and hashes a long one, so several passwords would make one key.
fn key(password: &[u8]) -> Digest {
    digest(&SHA256, password)
}

impl Password {
    pub fn new(password: &[u8]) -> Self {
        let (salt, mut hash) = (random(), [0; 32]);
        pbkdf2::derive(
            PBKDF2_HMAC_SHA256,
            ITERATIONS,
            &salt,
            key(password).as_ref(),
            &mut hash,
        );
        Self {
            iterations: ITERATIONS,
            salt,
            hash,
        }
    }

    pub fn saved(self) -> hither_journal::Password {
        hither_journal::Password {
            iterations: self.iterations.get(),
            salt: self.salt,
            hash: self.hash,
        }
    }

    /// One that would take a worker too long to check matches nothing.
    pub fn from_saved(saved: hither_journal::Password) -> Self {
        let iterations = NonZeroU32::new(saved.iterations).filter(|&it| it <= ITERATIONS);
        iterations.map_or_else(Self::default, |iterations| Self {
            iterations,
            salt: saved.salt,
            hash: saved.hash,
        })
    }

    /// The text of a new password with 128 random bits.
    pub fn generate() -> String {
        random::<16>().iter().fold(String::new(), |mut text, byte| {
            let _ = write!(text, "{byte:02x}");
            text
        })
    }

    /// Compares in constant time. The default value matches nothing, and takes as long to say so.
    pub fn matches(&self, attempt: &[u8]) -> bool {
        pbkdf2::verify(
            PBKDF2_HMAC_SHA256,
            self.iterations,
            &self.salt,
            key(attempt).as_ref(),
            &self.hash,
        )
        .is_ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Everything in its own tenant, and the management of all others.
    Operator,
    Full,
    /// Reads keys, and calls functions that are read-only.
    ReadOnly,
    /// Reaches keys only through functions.
    CallOnly,
}

impl Role {
    /// The roles that a further login can have.
    pub const GRANTABLE: [Self; 3] = [Self::Full, Self::ReadOnly, Self::CallOnly];

    pub fn name(self) -> &'static str {
        match self {
            Self::Operator => "operator",
            Self::Full => "full",
            Self::ReadOnly => "read-only",
            Self::CallOnly => "call-only",
        }
    }

    #[inline]
    pub fn allows(self, spec: &Spec) -> bool {
        let is = |command| spec.route == Route::Server(command);
        match self {
            Self::Operator => true,
            Self::Full => !spec.flags.contains(Flags::OPERATOR),
            Self::ReadOnly => {
                !spec.flags.intersects(Flags::OPERATOR | Flags::WRITE)
                    && !is(ServerCommand::ClientKill)
                    && !is(ServerCommand::ClientUnblock)
                    && !is(ServerCommand::SlowLogReset)
                    && !is(ServerCommand::LatencyReset)
            }
            // A library's code, its log and the slow log may hold what its callers are not meant to see.
            Self::CallOnly => {
                Self::ReadOnly.allows(spec)
                    && !spec.flags.contains(Flags::READ)
                    && !is(ServerCommand::FunctionList)
                    && !is(ServerCommand::FunctionLogs)
                    && !is(ServerCommand::SlowLogGet)
            }
        }
    }
}

/// One way into a tenant.
#[derive(Clone, Copy)]
pub(crate) struct Login {
    pub role: Role,
    /// Only the operator can be without one.
    pub password: Option<Password>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_matches_only_itself_and_is_salted() {
        let [first, second] = [(); 2].map(|()| Password::new(b"secret"));
        assert!(first.matches(b"secret") && !first.matches(b"Secret") && !first.matches(b""));
        assert!(!first.matches(b"secret\0"));
        assert_ne!(first.hash, second.hash);
        assert!(!Password::default().matches(b""));
    }
}
