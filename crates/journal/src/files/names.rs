//! Which files of a directory count.

use std::collections::BTreeSet;

use super::Volume;
use crate::{Disk, Error, format::FileKind};

const UNFINISHED: &str = ".partial";

pub(crate) fn file_name(kind: FileKind, number: u64) -> String {
    match kind {
        FileKind::Log => format!("log-{number:010}"),
        _ => format!("snapshot-{number:010}"),
    }
}

pub(crate) fn unfinished_name(kind: FileKind, number: u64) -> String {
    file_name(kind, number) + UNFINISHED
}

fn number_of(name: &str, kind: FileKind) -> Option<u64> {
    let number = name.split_once('-')?.1.parse().ok()?;
    (file_name(kind, number) == name).then_some(number)
}

/// The journal's files in a directory. Any others there are left alone.
pub(crate) struct Listing {
    snapshot: Option<u64>,
    logs: BTreeSet<u64>,
    /// Files that the newest snapshot has replaced.
    pub replaced: Vec<String>,
    /// Files that were never finished, or are being written.
    pub unfinished: Vec<String>,
}

impl Listing {
    pub fn of(disk: &dyn Disk) -> Result<Self, Error> {
        let names = disk.list().map_err(Error::io("list", &disk.path("")))?;
        let numbers = |kind| names.iter().filter_map(move |name| number_of(name, kind));
        let any_number =
            |name: &str| number_of(name, FileKind::Log).or(number_of(name, FileKind::Snapshot));
        let snapshot = numbers(FileKind::Snapshot).max();
        let those = |test: &dyn Fn(&str) -> bool| {
            (names.iter().filter(|name| test(name)).cloned()).collect()
        };
        Ok(Self {
            snapshot,
            logs: (numbers(FileKind::Log).filter(|&it| Some(it) >= snapshot)).collect(),
            replaced: those(&|name| any_number(name).is_some_and(|it| Some(it) < snapshot)),
            unfinished: those(&|name| name.strip_suffix(UNFINISHED).and_then(any_number).is_some()),
        })
    }

    /// Opens the snapshot, if there is one, and the logs after it up to the number `last`.
    pub fn open(&self, disk: &dyn Disk, last: u64) -> Result<Vec<Volume>, Error> {
        let first = self.snapshot.unwrap_or(1);
        let last = (self.logs.last().copied().or(self.snapshot)).map_or(0, |it| it.min(last));
        if self.snapshot.is_none()
            && let Some(&oldest @ 2..) = self.logs.first()
        {
            return Err(Error::Missing(
                disk.path(&file_name(FileKind::Snapshot, oldest)),
            ));
        }
        let snapshot = self.snapshot.map(|number| (FileKind::Snapshot, number));
        let logs = (first..=last).map(|number| (FileKind::Log, number));
        let open = |(kind, number)| {
            let name = file_name(kind, number);
            let path = disk.path(&name);
            if kind == FileKind::Log && !self.logs.contains(&number) {
                return Err(Error::Missing(path));
            }
            let file = disk.open(&name).map_err(Error::io("open", &path))?;
            let volume = Volume::open(file, path, kind)?;
            match volume.header.number == number {
                true => Ok(volume),
                false => Err(volume.damaged(0, "the file has been renamed")),
            }
        };
        snapshot.into_iter().chain(logs).map(open).collect()
    }
}
