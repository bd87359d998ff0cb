//! Bringing every tenant back from the directory. Nothing there changes until all of it has been read.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use hither_journal::{Directory, Journal, Options, Saved};
use hither_store::{Mode, Transaction, block_on};

use super::loading::{Arrival, Progress, load_all};
use crate::{
    Settings, StartError,
    tenants::{Login, OPERATOR, Password, Role, Tenants},
};

/// What a start found in its directory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Recovered {
    /// The tenants, the operator's included.
    pub tenants: usize,
    /// Their keys.
    pub keys: u64,
    /// How long it took.
    pub time: Duration,
}

/// Makes the tenants that `path` has, and starts its journal. The operator's may not be among them.
pub(crate) fn recover(
    tenants: &Tenants,
    (path, settings): (&Path, &Settings),
    operator: Login,
    progress: Progress<'_>,
) -> Result<Recovered, StartError> {
    let started = Instant::now();
    let disk = Arc::new(Directory::claim(path)?);
    let saved = Saved::in_directory(&*disk)?;
    if operator.password.is_none() {
        refuse_other_logins(&saved, path)?;
    }
    let arrivals = load_all(tenants, &saved, progress)?;
    let options = Options {
        policy: settings.fsync.unwrap_or_default().into(),
        snapshot_after_bytes: settings.snapshot_after.get() as u64,
    };
    let journal = Journal::open(disk, &saved, options)?;
    if let Some(torn) = saved.torn_tail() {
        let (file, offset, bytes) = (&torn.file, torn.offset, torn.bytes);
        tracing::warn!(
            "cut off a torn tail of {bytes} bytes at offset {offset} of {file}: a write that was not finished"
        );
    }
    let journal = tenants.journal.get_or_init(|| journal);
    let mut recovered = Recovered::default();
    for arrival in arrivals {
        recovered.keys += settle(tenants, arrival, operator).map_err(StartError::Settings)?;
        recovered.tenants += 1;
    }
    journal.start()?;
    recovered.time = started.elapsed();
    Ok(recovered)
}

/// Without a password every local connection is the operator's, and could read any tenant's backup.
fn refuse_other_logins(saved: &Saved, path: &Path) -> Result<(), StartError> {
    let profiles = || saved.tenants.iter().map(|it| &it.catalog.profile);
    match profiles().any(|it| it.name != OPERATOR || !it.logins.is_empty()) {
        false => Ok(()),
        true => Err(StartError::Settings(format!(
            "{} has tenants or logins, so the operator needs a password: set HITHER_PASSWORD",
            path.display()
        ))),
    }
}

/// Makes a loaded tenant one of the server's, and returns the number of its keys.
fn settle(tenants: &Tenants, arrival: Arrival<'_>, operator: Login) -> Result<u64, String> {
    let (store, version) = (arrival.store, arrival.version);
    let own = match arrival.saved.catalog.profile.name == OPERATOR {
        true => operator,
        false => Login {
            role: Role::Full,
            password: Some(Password::default()),
        },
    };
    let mut transaction = Transaction::new(store.clone());
    block_on(transaction.begin(Mode::ReadOnly));
    let keys = transaction.recent_counts().iter().map(|it| it.keys).sum();
    drop(transaction);
    tenants.resume((arrival.saved, version), own, store.clone())?;
    // As with any corrupt arena, its records stay in the directory and no snapshot replaces them.
    if arrival.is_left_out {
        store.believe_corrupt();
    }
    Ok(keys)
}
