//! A journal on a simulated disk, with tenants and without threads.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::AtomicU64},
};

use hither_limits::MIB;
use hither_store::{Account, Clock, Pool, Store};
use parking_lot::Mutex;

use super::disk::SimulatedDisk;
use crate::{
    Catalog, Error, Journal, Ledger, Loaded, Options, Policy, Profile, Room, Saved, Subject,
};

pub const CAPACITY_BYTES: usize = 256 * MIB;

#[derive(Clone)]
pub struct SharedCatalog(pub Arc<Mutex<Option<Catalog>>>);

impl Subject for SharedCatalog {
    fn catalog(&self) -> Option<Catalog> {
        self.0.lock().clone()
    }

    fn found_corrupt(&self) {}
}

pub struct Tenant {
    pub store: Arc<Store>,
    pub ledger: Arc<Ledger>,
    pub catalog: SharedCatalog,
}

pub struct Rig {
    pub disk: SimulatedDisk,
    pub journal: Arc<Journal>,
    pub tenants: BTreeMap<String, Tenant>,
    pub now_ms: Arc<AtomicU64>,
}

pub fn room() -> Room {
    Room {
        pool: Pool::new(CAPACITY_BYTES),
        capacity_bytes: CAPACITY_BYTES,
    }
}

/// Every tenant that a disk has.
pub fn read(disk: &SimulatedDisk) -> Result<BTreeMap<String, (Catalog, Loaded)>, Error> {
    let saved = Saved::in_directory(disk)?;
    let load = |it: &crate::SavedTenant| {
        Ok((
            it.catalog.profile.name.clone(),
            (it.catalog.clone(), saved.load(it, &room())?),
        ))
    };
    saved.tenants.iter().map(load).collect()
}

impl Rig {
    pub fn new(policy: Policy) -> Self {
        Self::start(SimulatedDisk::new(0), policy).unwrap()
    }

    pub fn start(disk: SimulatedDisk, policy: Policy) -> Result<Self, Error> {
        let saved = Saved::in_directory(&disk)?;
        let loaded = saved.tenants.iter().map(|it| saved.load(it, &room()));
        let loaded = loaded.collect::<Result<Vec<_>, _>>()?;
        let snapshot_after_bytes = 1 << 40;
        let journal = Journal::open(
            Arc::new(disk.clone()),
            &saved,
            Options {
                policy,
                snapshot_after_bytes,
            },
        )?;
        let mut tenants = BTreeMap::new();
        for (saved, loaded) in saved.tenants.iter().zip(loaded) {
            let store = (loaded
                .loading
                .finish(Account::standalone(CAPACITY_BYTES), true))
            .unwrap();
            let catalog = SharedCatalog(Arc::new(Mutex::new(Some(saved.catalog.clone()))));
            let ledger = journal.resume((saved, loaded.version), &store, catalog.clone());
            tenants.insert(
                saved.catalog.profile.name.clone(),
                Tenant {
                    store,
                    ledger,
                    catalog,
                },
            );
        }
        Ok(Self {
            disk,
            journal,
            tenants,
            now_ms: Arc::new(AtomicU64::new(1_000_000)),
        })
    }

    pub fn add(&mut self, name: &str, quota_bytes: usize) -> Arc<Store> {
        let (account, clock) = (
            Account::standalone(quota_bytes),
            Clock::Manual(self.now_ms.clone()),
        );
        let store =
            Store::create_with(2 * quota_bytes, account, clock, self.tenants.len() as u64).unwrap();
        let profile = Profile {
            name: name.to_owned(),
            ..Profile::default()
        };
        let catalog = SharedCatalog(Arc::new(Mutex::new(Some(Catalog {
            profile,
            ..Catalog::default()
        }))));
        let ledger = self.journal.add(&store, catalog.clone());
        self.tenants.insert(
            name.to_owned(),
            Tenant {
                store: store.clone(),
                ledger,
                catalog,
            },
        );
        store
    }
}
