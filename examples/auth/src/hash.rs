//! Hashes in the usual text form, such as `$2b$10$` and then 22 characters of salt and 31 of digest.

use std::{fmt, ops::RangeInclusive};

use base64::{Engine, display::Base64Display};
use bcrypt::BASE_64;
use hither::{Decode, Result};
use subtle::ConstantTimeEq;

/// The costs that bcrypt allows. Each step doubles the work.
pub const COSTS: RangeInclusive<u32> = 4..=31;
/// bcrypt ignores whatever comes later.
const PASSWORD_BYTES: usize = 72;
const SALT_CHARACTERS: usize = 22;
/// The text form leaves out the last of the cipher's 24 bytes.
const DIGEST_BYTES: usize = 23;

/// A password of which bcrypt uses every byte.
pub struct Password(Vec<u8>);

impl Password {
    /// Fails unless an account may be given this password.
    pub fn check_is_new(&self) -> Result<()> {
        match self.0.is_empty() {
            true => Err("a new password must not be empty".into()),
            false => Ok(()),
        }
    }
}

impl Decode for Password {
    fn decode(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > PASSWORD_BYTES {
            return Err(format!("a password has at most {PASSWORD_BYTES} bytes").into());
        }
        // The cipher repeats its key with a zero between, so `a` and `a\0a` would be one password.
        if bytes.contains(&0) {
            return Err("a password has no zero byte".into());
        }
        Ok(Self(bytes.to_vec()))
    }
}

/// What is stored for an account.
pub struct Hash {
    cost: u32,
    salt: [u8; 16],
    digest: [u8; DIGEST_BYTES],
}

impl Hash {
    pub fn of(Password(password): &Password, cost: u32, salt: [u8; 16]) -> Self {
        let mut key = [&password[..], &[0]].concat();
        key.truncate(PASSWORD_BYTES);
        let [digest @ .., _] = bcrypt::bcrypt(cost, salt, &key);
        Self { cost, salt, digest }
    }

    pub fn matches(&self, password: &Password) -> bool {
        let offered = Self::of(password, self.cost, self.salt);
        offered.digest.ct_eq(&self.digest).into()
    }

    fn parse(text: &[u8]) -> Option<Self> {
        // The three versions differ only in faults that some implementations once had.
        let [
            b'$',
            b'2',
            b'a' | b'b' | b'y',
            b'$',
            tens,
            ones,
            b'$',
            rest @ ..,
        ] = text
        else {
            return None;
        };
        let cost = u32::decode(&[*tens, *ones]).ok();
        let (salt, digest) = rest.split_at_checked(SALT_CHARACTERS)?;
        Some(Self {
            cost: cost.filter(|cost| COSTS.contains(cost))?,
            salt: from_base64(salt)?,
            digest: from_base64(digest)?,
        })
    }
}

fn from_base64<const N: usize>(text: &[u8]) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    (BASE_64.decode_slice(text, &mut bytes).ok()? == N).then_some(bytes)
}

impl Decode for Hash {
    fn decode(text: &[u8]) -> Result<Self> {
        let problem = "the account's value is not a bcrypt hash of version 2a, 2b or 2y";
        Ok(Self::parse(text).ok_or(problem)?)
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let salt = Base64Display::new(&self.salt, &BASE_64);
        let digest = Base64Display::new(&self.digest, &BASE_64);
        write!(formatter, "$2b${:02}${salt}{digest}", self.cost)
    }
}
