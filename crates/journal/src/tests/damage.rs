//! Files that are not as they were written.

use hither_limits::MIB;

use super::{
    disk::SimulatedDisk,
    rig::{Rig, read},
    workload::{get, put},
};
use crate::{Disk, Error, Policy, Saved, format::FRAME_HEADER_BYTES};

const SNAPSHOT: &str = "snapshot-0000000002";
const LOGS: [&str; 2] = ["log-0000000002", "log-0000000003"];

/// A snapshot and two logs, each with two keys of its own, all synced.
fn directory() -> SimulatedDisk {
    let mut rig = Rig::new(Policy::EverySecond);
    let store = rig.add("shop", MIB);
    let write = |file: usize| {
        for key in 0..2 {
            put(&store, &format!("{file}-{key}"), "value").unwrap();
            rig.journal.flush().unwrap();
        }
    };
    write(0);
    rig.journal.make_snapshot(&mut || {}).unwrap();
    write(1);
    // A snapshot that fails leaves the log that it began.
    let operations = rig.disk.state().operations;
    rig.disk.state().failing = operations + 6..operations + 7;
    rig.journal.make_snapshot(&mut || {}).unwrap_err();
    write(2);
    assert!(rig.disk.files().keys().eq([LOGS[0], LOGS[1], SNAPSHOT]));
    rig.disk
}

fn with(disk: &SimulatedDisk, name: &str, change: impl FnOnce(&mut Vec<u8>)) -> SimulatedDisk {
    let (copy, mut files) = (SimulatedDisk::new(0), disk.files());
    change(files.get_mut(name).unwrap());
    files
        .into_iter()
        .for_each(|(name, bytes)| copy.put(&name, bytes));
    copy
}

/// Why a start fails, which must have changed nothing.
#[track_caller]
fn refusal(disk: &SimulatedDisk) -> Error {
    let error = Rig::start(disk.clone(), Policy::Always)
        .err()
        .expect("it started");
    assert_eq!(disk.state().operations, 0);
    error
}

fn keys(disk: &SimulatedDisk) -> usize {
    let tenants = read(disk).unwrap();
    let names = (0..6).map(|index| format!("{}-{}", index / 2, index % 2));
    names
        .take_while(|key| get(tenants["shop"].1.loading.store(), key).is_some())
        .count()
}

#[test]
fn any_changed_byte_stops_the_start_and_is_located() {
    let disk = directory();
    for (name, bytes) in disk.files() {
        // The last frame of all only says that those before it were synced.
        let length = bytes.len() - FRAME_HEADER_BYTES * usize::from(name == LOGS[1]);
        for position in 0..length {
            match refusal(&with(&disk, &name, |bytes| bytes[position] ^= 0x20)) {
                Error::Damaged { file, offset, .. } => {
                    assert_eq!(file, name);
                    assert!(
                        (offset..offset + 100).contains(&(position as u64)),
                        "{name} {position} {offset}"
                    );
                }
                Error::Newer { file, .. } => assert!(file == name && (8..12).contains(&position)),
                other => panic!("{other}"),
            }
        }
    }
}

#[test]
fn only_the_newest_log_may_end_early() {
    let disk = directory();
    for (name, bytes) in disk.files() {
        let mut most_keys = 0;
        for length in 0..bytes.len() {
            let cut = with(&disk, &name, |bytes| bytes.truncate(length));
            if name != LOGS[1] || length < crate::format::HEADER_BYTES {
                assert!(matches!(refusal(&cut), Error::Damaged { file, .. } if file == name));
                continue;
            }
            assert!(keys(&cut) >= most_keys.max(4));
            most_keys = keys(&cut);
        }
        assert!(name != LOGS[1] || most_keys == 6);
    }
}

#[test]
fn a_header_that_lacks_only_a_zero_is_still_cut_short() {
    const FIRST_LOG: &str = "log-0000000001";
    const LAST: usize = crate::format::HEADER_BYTES - 1;
    // Each has another salt, and so another checksum.
    let mut disks = std::iter::repeat_with(|| Rig::new(Policy::Always).disk);
    let disk = disks.find(|it| it.files()[FIRST_LOG][LAST] == 0).unwrap();
    let cut = with(&disk, FIRST_LOG, |bytes| bytes.truncate(LAST));
    assert!(matches!(refusal(&cut), Error::Damaged { offset: 0, .. }));
}

#[test]
fn a_torn_tail_is_reported_and_cut_off_for_good() {
    let disk = directory();
    let length = disk.files()[LOGS[1]].len();
    let torn = with(&disk, LOGS[1], |bytes| bytes.extend(b"half a frame"));
    let tail = Saved::in_directory(&torn)
        .unwrap()
        .torn_tail()
        .cloned()
        .unwrap();
    assert_eq!(
        (&*tail.file, tail.offset, tail.bytes),
        (LOGS[1], length as u64, 12)
    );
    let rig = Rig::start(torn.clone(), Policy::Always).unwrap();
    put(&rig.tenants["shop"].store, "later", "value").unwrap();
    rig.journal.flush().unwrap();
    assert_eq!(
        (Saved::in_directory(&torn).unwrap().torn_tail(), keys(&torn)),
        (None, 6)
    );
    assert!(get(read(&torn).unwrap()["shop"].1.loading.store(), "later").is_some());
}

#[test]
fn damage_is_told_from_a_torn_write_even_if_nothing_was_synced() {
    let mut rig = Rig::new(Policy::Never);
    let store = rig.add("shop", MIB);
    for key in 0..20 {
        put(&store, &key.to_string(), [1; 200]).unwrap();
        rig.journal.copy().unwrap();
    }
    let flipped = with(&rig.disk, "log-0000000001", |bytes| bytes[1500] ^= 2);
    assert!(matches!(
        refusal(&flipped),
        Error::Damaged {
            offset: 1200..=1500,
            ..
        }
    ));
    let holed = with(&rig.disk, "log-0000000001", |bytes| {
        bytes[1536..2048].fill(0)
    });
    assert!(Saved::in_directory(&holed).unwrap().torn_tail().is_some());
}

#[test]
fn a_missing_or_misnamed_file_is_named() {
    for name in [SNAPSHOT, LOGS[0]] {
        let disk = with(&directory(), name, |_| {});
        disk.remove(name).unwrap();
        disk.state().operations = 0;
        assert!(matches!(refusal(&disk), Error::Missing(file) if file.starts_with(&name[..4])));
    }
    let disk = directory();
    let swapped = with(&disk, LOGS[1], |bytes| {
        *bytes = disk.files()[LOGS[0]].clone()
    });
    assert_eq!(
        refusal(&swapped).to_string(),
        "log-0000000003 is damaged at offset 0: the file has been renamed"
    );
}
