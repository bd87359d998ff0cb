//! Seeded runs in which the disk fails, and the power is cut before every one of its operations.
//!
//! Whatever is left must load, and show each tenant as it was after one of its commits: the last one
//! that was acknowledged, or a later. `HITHER_SEEDS=100..5000` runs other seeds.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use fastrand::Rng;
use hither_limits::{KIB, MIB};
use hither_store::{Account, Destination, Error, Loading, Succession, Transaction, block_on};

use super::{
    disk::SimulatedDisk,
    rig::{CAPACITY_BYTES, Rig, read, room},
    workload::{change, digest, run},
};
use crate::{Catalog, Library, Policy};

/// What a tenant has been, from the last state that was acknowledged on.
#[derive(Default)]
struct History {
    /// The commit, and the digest after it.
    keys: Vec<(u64, u64)>,
    /// The number of each catalog, which is its weight. Nothing is a tenant that does not exist.
    catalogs: Vec<Option<u32>>,
}

struct Simulation {
    rig: Rig,
    histories: BTreeMap<String, History>,
    random: Rng,
    largest_bytes: usize,
    wrecks: usize,
}

/// The libraries follow from the catalog's number, so a mixture of two catalogs shows.
fn libraries(number: u32) -> BTreeMap<String, Library> {
    let library = |index: u32| {
        let (hash, source) = (
            [(number / index) as u8; 32],
            Arc::new(vec![7; (number / index) as usize]),
        );
        (index.to_string(), Library { hash, source })
    };
    (1..4)
        .filter(|index| !(number + index).is_multiple_of(3))
        .map(library)
        .collect()
}

fn number_of(catalog: &Catalog) -> u32 {
    let number = catalog.profile.weight;
    let outline = |all: &BTreeMap<String, Library>| {
        Vec::from_iter(
            all.iter()
                .map(|(name, it)| (name.clone(), it.hash, (*it.source).as_ref().to_vec())),
        )
    };
    assert!(number == 0 || outline(&catalog.libraries) == outline(&libraries(number)));
    number
}

impl Simulation {
    fn new(seed: u64, largest_bytes: usize) -> Self {
        fastrand::seed(seed);
        let policy = [Policy::Always, Policy::EverySecond][seed as usize % 2];
        let disk = SimulatedDisk::new(seed);
        disk.state().wrecks = Some(Vec::new());
        Self {
            rig: Rig::start(disk, policy).unwrap(),
            histories: BTreeMap::new(),
            random: Rng::with_seed(seed),
            largest_bytes,
            wrecks: 0,
        }
    }

    fn step(&mut self) {
        let journal = self.rig.journal.clone();
        match self.random.u8(..100) {
            0..8 => drop(journal.make_snapshot(&mut || (0..4).for_each(|_| self.small_step()))),
            8..11 => self.restart(),
            11..15 => {
                let state = &mut *self.rig.disk.state();
                let first = state.operations + self.random.usize(..12);
                (state.failing, state.is_only_full) =
                    (first..first + self.random.usize(1..4), self.random.bool());
            }
            _ => self.small_step(),
        }
        self.check_wrecks();
    }

    /// What can also happen in the middle of a snapshot.
    fn small_step(&mut self) {
        self.check_wrecks();
        self.rig.now_ms.fetch_add(1, Relaxed);
        let Some(name) = self.random.choice(self.rig.tenants.keys()).cloned() else {
            return self.add_tenant();
        };
        let (journal, store) = (
            self.rig.journal.clone(),
            self.rig.tenants[&name].store.latest(),
        );
        match self.random.u8(..100) {
            0..20 => drop(journal.copy()),
            20..28 => drop(journal.sync()),
            28..32 => drop(journal.flush()),
            32..35 => drop(block_on(Transaction::new(store).tidy(true))),
            35..37 if self.rig.tenants.len() < 3 => self.add_tenant(),
            37..40 => self.change_catalog(&name),
            40..45 => self.replace_arena(&name),
            45..47 => store.believe_corrupt(),
            47..70 if store.is_corrupt() => self.rebuild(&name),
            _ => {
                let seed = self.random.u64(..);
                match run(&store, |it| change(it, seed, self.largest_bytes)) {
                    Ok(()) => self.note_keys(&name),
                    Err(Error::Unsaved) => assert!(journal.fault().is_some()),
                    Err(error) => assert_eq!((error, store.is_corrupt()), (Error::Corrupt, true)),
                }
            }
        }
        self.check_wrecks();
    }

    fn note_keys(&mut self, name: &str) {
        let store = self.rig.tenants[name].store.latest();
        (self.histories.get_mut(name).unwrap().keys).push((store.version(), digest(&store)));
    }

    fn add_tenant(&mut self) {
        let name = format!("tenant-{}", self.histories.len());
        self.rig.add(&name, CAPACITY_BYTES / 2);
        self.histories.entry(name.clone()).or_default().catalogs = vec![None, Some(0)];
        self.note_keys(&name);
    }

    fn change_catalog(&mut self, name: &str) {
        let (tenant, is_dropped) = (&self.rig.tenants[name], self.random.u8(..5) == 0);
        let mut catalog = tenant.catalog.0.lock().clone().filter(|_| !is_dropped);
        if let Some(catalog) = &mut catalog {
            catalog.profile.weight += 1;
            catalog.libraries = libraries(catalog.profile.weight);
        }
        (self.histories.get_mut(name).unwrap().catalogs).push(catalog.as_ref().map(number_of));
        *tenant.catalog.0.lock() = catalog;
        tenant.ledger.catalog_changed();
        if is_dropped {
            self.rig.tenants.remove(name);
        }
    }

    fn replace_arena(&mut self, name: &str) {
        let store = self.rig.tenants[name].store.latest();
        let (capacity_bytes, choice) = (CAPACITY_BYTES, self.random.u8(..5));
        if choice == 0 {
            let loading =
                Loading::new(capacity_bytes, Account::standalone(capacity_bytes)).unwrap();
            for seed in [(); 9].map(|()| self.random.u64(..)) {
                run(loading.store(), |it| change(it, seed, self.largest_bytes)).unwrap();
            }
            store.adopt(loading, false, Succession::Restored).unwrap();
        } else {
            let empty = choice == 1;
            store
                .relocate(Destination {
                    capacity_bytes,
                    empty,
                    ..Destination::default()
                })
                .unwrap();
        }
        if choice < 2 {
            self.note_keys(name);
        }
    }

    fn rebuild(&mut self, name: &str) {
        let tenant = &self.rig.tenants[name];
        let Ok(loaded) = self.rig.journal.reload(&tenant.ledger, &room()) else {
            return assert!(self.rig.journal.fault().is_some());
        };
        let found = digest(loaded.loading.store());
        (tenant
            .store
            .latest()
            .adopt(loaded.loading, false, Succession::Rebuilt(loaded.version)))
        .unwrap();
        self.check_wrecks_so_far();
        let keys = &mut self.histories.get_mut(name).unwrap().keys;
        assert!(
            keys.iter().any(|it| it.1 == found),
            "{name} was rebuilt as it never was"
        );
        *keys = vec![(0, found)];
    }

    /// After a power cut, or after the death of the process alone, which leaves the kernel's cache.
    fn restart(&mut self) {
        let keeps_cache = self.rig.journal.fault().is_none() && self.random.bool();
        let disk = if keeps_cache {
            self.rig.disk.clone()
        } else {
            self.rig.disk.state().wreck()
        };
        self.check(&disk);
        (disk.state().failing, disk.state().wrecks) = (0..0, Some(Vec::new()));
        self.rig = Rig::start(disk, self.rig.journal.policy()).unwrap();
        self.check_wrecks_so_far();
        for (name, history) in &mut self.histories {
            let tenant = self.rig.tenants.get(name);
            history.keys = Vec::from_iter(tenant.map(|it| (0, digest(&it.store))));
            history.catalogs =
                vec![tenant.map(|it| number_of(it.catalog.0.lock().as_ref().unwrap()))];
        }
    }

    fn check_wrecks_so_far(&mut self) {
        let wrecks = self.rig.disk.state().wrecks.replace(Vec::new());
        wrecks.unwrap().iter().for_each(|wreck| self.check(wreck));
    }

    /// Checks the wrecks of the last step, and then one more against what that step acknowledged.
    fn check_wrecks(&mut self) {
        self.check_wrecks_so_far();
        let mut has_news = false;
        for (name, history) in &mut self.histories {
            let is_synced = |version| {
                self.rig
                    .tenants
                    .get(name)
                    .is_some_and(|it| it.ledger.is_synced(version))
            };
            let keys = history
                .keys
                .iter()
                .rposition(|it| is_synced(it.0))
                .unwrap_or(0);
            let catalogs =
                (history.catalogs.len() - 1) * usize::from(self.rig.journal.are_catalogs_synced());
            has_news |=
                history.keys.drain(..keys).count() + history.catalogs.drain(..catalogs).count() > 0;
        }
        if has_news {
            let wreck = self.rig.disk.state().wreck();
            self.check(&wreck);
        }
    }

    fn check(&mut self, wreck: &SimulatedDisk) {
        self.wrecks += 1;
        let found = read(wreck).unwrap_or_else(|error| panic!("{error}"));
        assert!(found.keys().all(|name| self.histories.contains_key(name)));
        for (name, history) in &self.histories {
            let number = found.get(name).map(|it| number_of(&it.0));
            assert!(
                history.catalogs.contains(&number),
                "{name} has the catalog {number:?}, not {:?}",
                history.catalogs
            );
            if let Some((_, loaded)) = found.get(name) {
                let found = digest(loaded.loading.store());
                assert!(
                    history.keys.iter().any(|it| it.1 == found),
                    "{name} has keys as it never did, or has lost some"
                );
            }
        }
    }
}

fn simulate(usual: std::ops::Range<u64>, steps: usize, largest_bytes: usize) {
    let chosen = std::env::var("HITHER_SEEDS").ok().map(|range| {
        let (first, end) = range.split_once("..").expect("HITHER_SEEDS is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    for seed in chosen.unwrap_or(usual) {
        println!("seed {seed}");
        let mut simulation = Simulation::new(seed, largest_bytes);
        (0..steps).for_each(|_| simulation.step());
        assert!(simulation.wrecks > steps / 4);
    }
}

#[test]
fn no_power_cut_or_fault_loses_what_was_acknowledged() {
    simulate(0..6, 250, 200 * KIB);
}

#[test]
fn commits_of_many_frames_come_back_whole_or_not_at_all() {
    simulate(0..2, 80, 4 * MIB);
}
