//! The records of a tenant's settings, logins and libraries.

use std::{collections::BTreeMap, sync::Arc};

use hither_store::{Eviction, Halt};

use super::{Encoder, Input};
use crate::Error;

const PROFILE: u64 = 1;
const LIBRARY: u64 = 2;
const REMOVE_LIBRARY: u64 = 3;
const DROP: u64 = 4;

/// PBKDF2 with HMAC-SHA-256, of the SHA-256 of the password.
const PBKDF2: u64 = 1;
const EVICTIONS: [Eviction; 3] = [Eviction::Never, Eviction::AllKeys, Eviction::Volatile];
const LAST_ROLE: u64 = 3;

/// All of a tenant but its keys.
#[derive(Clone, Default)]
pub struct Catalog {
    /// Its name, quotas and logins.
    pub profile: Profile,
    /// By their names.
    pub libraries: BTreeMap<String, Library>,
}

/// A tenant's name, quotas and logins. A quota of zero stands for the server's default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "these are the options of TENANT CREATE")]
pub struct Profile {
    pub name: String,
    pub memory_bytes: u64,
    pub weight: u32,
    pub cpu_limit_ms: u32,
    pub connections: u32,
    pub attach: bool,
    pub eviction: Eviction,
    pub logins: Vec<Login>,
}

/// One way into a tenant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Login {
    /// Empty for the tenant's own.
    pub name: String,
    /// 1 for full, 2 for read-only and 3 for call-only.
    pub role: u8,
    /// Never the password itself.
    pub password: Password,
}

/// What PBKDF2 made of a password.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "these are PBKDF2's own terms")]
pub struct Password {
    pub iterations: u32,
    pub salt: [u8; 16],
    pub hash: [u8; 32],
}

/// A library as it was loaded. Machine code is never saved.
#[derive(Clone)]
pub struct Library {
    /// The SHA-256 of the source.
    pub hash: [u8; 32],
    /// The payload of `FUNCTION LOAD`.
    pub source: Arc<dyn AsRef<[u8]> + Send + Sync>,
}

/// Enough of a catalog to tell what has changed since, without keeping its sources alive.
#[derive(Default)]
pub(crate) struct Outline {
    profile: Option<Profile>,
    libraries: BTreeMap<String, [u8; 32]>,
}

impl Outline {
    pub fn of(catalog: &Catalog) -> Self {
        let libraries = catalog.libraries.iter();
        Self {
            profile: Some(catalog.profile.clone()),
            libraries: libraries
                .map(|(name, it)| (name.clone(), it.hash))
                .collect(),
        }
    }
}

/// Writes what leads from `before` to `catalog`, or that the tenant is gone.
pub(crate) fn write_catalog(
    out: &mut Encoder<'_>,
    before: &Outline,
    catalog: Option<&Catalog>,
) -> Result<(), Halt> {
    let Some(catalog) = catalog else {
        out.number(DROP);
        return Ok(());
    };
    if before.profile.as_ref() != Some(&catalog.profile) {
        write_profile(out, &catalog.profile)?;
    }
    for name in before.libraries.keys() {
        if !catalog.libraries.contains_key(name) {
            out.number(REMOVE_LIBRARY);
            out.bytes(name.as_bytes())?;
        }
    }
    for (name, library) in &catalog.libraries {
        if before.libraries.get(name) != Some(&library.hash) {
            out.number(LIBRARY);
            out.bytes(name.as_bytes())?;
            out.raw(&library.hash)?;
            out.bytes((*library.source).as_ref())?;
        }
    }
    Ok(())
}

fn write_profile(out: &mut Encoder<'_>, profile: &Profile) -> Result<(), Halt> {
    out.number(PROFILE);
    out.bytes(profile.name.as_bytes())?;
    for number in [
        profile.memory_bytes,
        profile.weight.into(),
        profile.cpu_limit_ms.into(),
        profile.connections.into(),
        profile.attach.into(),
        (EVICTIONS.iter().take_while(|&&it| it != profile.eviction)).count() as u64,
        profile.logins.len() as u64,
    ] {
        out.number(number);
    }
    for login in &profile.logins {
        out.bytes(login.name.as_bytes())?;
        for number in [login.role.into(), PBKDF2, login.password.iterations.into()] {
            out.number(number);
        }
        out.raw(&login.password.salt)?;
        out.raw(&login.password.hash)?;
    }
    Ok(())
}

/// What a whole stream leaves: nothing for a tenant that was dropped, or whose start a snapshot left out.
pub(crate) fn read_catalog(input: &mut Input<'_>) -> Result<Option<Catalog>, Error> {
    let (mut profile, mut libraries) = (None, BTreeMap::new());
    while !input.is_at_end()? {
        match input.number()? {
            PROFILE => profile = Some(read_profile(input)?),
            LIBRARY => {
                let (name, hash) = (input.text()?, input.array()?);
                let source = Arc::new(input.bytes(hither_limits::ARGUMENT_BYTES)?);
                libraries.insert(name, Library { hash, source });
            }
            REMOVE_LIBRARY => drop(libraries.remove(&input.text()?)),
            DROP => profile = None,
            _ => return Err(input.damaged("a record is of an unknown kind")),
        }
    }
    Ok(profile.map(|profile| Catalog { profile, libraries }))
}

fn read_profile(input: &mut Input<'_>) -> Result<Profile, Error> {
    let mut profile = Profile {
        name: input.text()?,
        memory_bytes: input.number()?,
        weight: input.bounded(u64::MAX)?,
        cpu_limit_ms: input.bounded(u64::MAX)?,
        connections: input.bounded(u64::MAX)?,
        attach: input.bounded::<u8>(1)? == 1,
        eviction: EVICTIONS[input.bounded::<usize>(EVICTIONS.len() as u64 - 1)?],
        logins: Vec::new(),
    };
    for _ in 0..input.number()? {
        let (name, role) = (input.text()?, input.bounded(LAST_ROLE)?);
        if role == 0 || input.number()? != PBKDF2 {
            return Err(input.damaged("a login is of an unknown kind"));
        }
        let password = Password {
            iterations: input.bounded(u64::MAX)?,
            salt: input.array()?,
            hash: input.array()?,
        };
        profile.logins.push(Login {
            name,
            role,
            password,
        });
    }
    Ok(profile)
}
