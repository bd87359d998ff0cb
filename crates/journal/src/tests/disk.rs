//! A disk in memory that fails when it is told to, and shows what a power cut could leave at any operation.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::Arc,
};

use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};

use crate::{Disk, File};

const SECTOR_BYTES: usize = 512;

#[derive(Clone, Default)]
struct Inode {
    lasting: Vec<u8>,
    cached: Vec<u8>,
    dirty: BTreeSet<usize>,
}

impl Inode {
    /// Takes the new length, and writes those of the dirty sectors that `chosen` says.
    fn write_back(&mut self, length: usize, mut chosen: impl FnMut(usize) -> bool) {
        self.lasting.resize(length, 0);
        let end = length.min(self.cached.len());
        for sector in std::mem::take(&mut self.dirty)
            .into_iter()
            .filter(|&it| chosen(it))
        {
            let range = (sector * SECTOR_BYTES).min(end)..((sector + 1) * SECTOR_BYTES).min(end);
            self.lasting[range.clone()].copy_from_slice(&self.cached[range]);
        }
    }

    fn write_back_any_part(&mut self, random: &mut Rng) {
        let (old, new) = (self.lasting.len(), self.cached.len());
        let length = [old, new, random.usize(old.min(new)..=old.max(new))][random.usize(..3)];
        let share = [0, 50, 90, 100][random.usize(..4)];
        self.write_back(length, |_| random.u8(..100) < share);
    }
}

/// One change to the names, which a crash keeps or loses as a whole.
type Naming = Vec<(String, Option<usize>)>;

#[derive(Clone, Default)]
pub struct State {
    inodes: Vec<Inode>,
    names: BTreeMap<String, usize>,
    lasting_names: BTreeMap<String, usize>,
    unsynced_namings: Vec<Naming>,
    random: Option<Rng>,
    /// The changing operations so far, and those of them that are to fail.
    pub operations: usize,
    pub failing: std::ops::Range<usize>,
    /// Whether only writes fail, as on a full disk.
    pub is_only_full: bool,
    /// If there is a list, each operation adds what a power cut just before it leaves.
    pub wrecks: Option<Vec<SimulatedDisk>>,
    pub syncs: usize,
}

fn rename(names: &mut BTreeMap<String, usize>, naming: &Naming) {
    for (name, inode) in naming {
        match inode {
            Some(inode) => names.insert(name.clone(), *inode),
            None => names.remove(name),
        };
    }
}

impl State {
    fn random(&mut self) -> Rng {
        self.random.get_or_insert_with(|| Rng::with_seed(0)).fork()
    }

    fn operate(&mut self, takes_room: bool) -> io::Result<()> {
        if self.wrecks.is_some() {
            let wreck = self.wreck();
            self.wrecks.get_or_insert_default().push(wreck);
        }
        self.operations += 1;
        match self.failing.contains(&(self.operations - 1)) && (takes_room || !self.is_only_full) {
            true if takes_room => Err(io::ErrorKind::StorageFull.into()),
            true => Err(io::Error::other("the disk has failed")),
            false => Ok(()),
        }
    }

    /// What a power cut now might leave.
    pub fn wreck(&mut self) -> SimulatedDisk {
        let (mut random, mut names) = (self.random(), self.lasting_names.clone());
        for naming in self.unsynced_namings.iter().filter(|_| random.bool()) {
            rename(&mut names, naming);
        }
        let disk = SimulatedDisk::new(random.u64(..));
        for (name, index) in names {
            let mut inode = self.inodes[index].clone();
            inode.write_back_any_part(&mut random);
            disk.put(&name, inode.lasting);
        }
        disk
    }

    fn name(&mut self, naming: Naming) {
        rename(&mut self.names, &naming);
        self.unsynced_namings.push(naming);
    }

    fn find(&self, name: &str) -> io::Result<usize> {
        (self.names.get(name).copied()).ok_or(io::ErrorKind::NotFound.into())
    }
}

#[derive(Clone)]
pub struct SimulatedDisk(Arc<Mutex<State>>);

impl SimulatedDisk {
    pub fn new(seed: u64) -> Self {
        let random = Some(Rng::with_seed(seed));
        Self(Arc::new(Mutex::new(State {
            random,
            ..State::default()
        })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    /// Every file, as a reader would find it.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let state = self.state();
        let file =
            |(name, &index): (&String, &usize)| (name.clone(), state.inodes[index].cached.clone());
        state.names.iter().map(file).collect()
    }

    /// Puts a file there for good.
    pub fn put(&self, name: &str, bytes: Vec<u8>) {
        let state = &mut *self.state();
        state.inodes.push(Inode {
            lasting: bytes.clone(),
            cached: bytes,
            dirty: BTreeSet::new(),
        });
        for names in [&mut state.names, &mut state.lasting_names] {
            names.insert(name.to_owned(), state.inodes.len() - 1);
        }
    }
}

impl Disk for SimulatedDisk {
    fn path(&self, name: &str) -> String {
        name.to_owned()
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.state().names.keys().cloned().collect())
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn File>> {
        Ok(Arc::new(SimulatedFile(
            self.clone(),
            self.state().find(name)?,
        )))
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn File>> {
        let mut state = self.state();
        state.operate(true)?;
        let index = state.inodes.len();
        state.inodes.push(Inode::default());
        state.name(vec![(name.to_owned(), Some(index))]);
        Ok(Arc::new(SimulatedFile(self.clone(), index)))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut state = self.state();
        let (result, index) = (state.operate(false), state.find(from)?);
        // One that reports a failure may have happened all the same.
        if result.is_ok() || state.random().bool() {
            state.name(vec![(from.to_owned(), None), (to.to_owned(), Some(index))]);
        }
        result
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        let mut state = self.state();
        state.operate(false).and_then(|()| state.find(name))?;
        state.name(vec![(name.to_owned(), None)]);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let state = &mut *self.state();
        state.operate(false)?;
        state.unsynced_namings.clear();
        state.lasting_names = state.names.clone();
        Ok(())
    }
}

struct SimulatedFile(SimulatedDisk, usize);

impl File for SimulatedFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.state().inodes[self.1].cached.len() as u64)
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let state = self.0.state();
        let rest = state.inodes[self.1].cached.get(offset as usize..);
        io::Read::read_exact(&mut rest.unwrap_or_default(), bytes)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut state = self.0.state();
        let result = state.operate(true);
        let length = if result.is_ok() {
            bytes.len()
        } else {
            state.random().usize(..=bytes.len())
        };
        let (inode, range) = (
            &mut state.inodes[self.1],
            offset as usize..offset as usize + length,
        );
        inode.cached.resize(inode.cached.len().max(range.end), 0);
        inode
            .dirty
            .extend(range.start / SECTOR_BYTES..range.end.div_ceil(SECTOR_BYTES));
        inode.cached[range].copy_from_slice(&bytes[..length]);
        result
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        let mut state = self.0.state();
        state.operate(false)?;
        state.inodes[self.1].cached.resize(size as usize, 0);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.0.state();
        let (result, mut random) = (state.operate(false), state.random());
        state.syncs += 1;
        let inode = &mut state.inodes[self.1];
        match result {
            Ok(()) => inode.write_back(inode.cached.len(), |_| true),
            // As in Linux, what could not be written counts as clean from then on.
            Err(_) => inode.write_back_any_part(&mut random),
        }
        result
    }
}
