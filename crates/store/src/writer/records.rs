//! Linking records and flushing keyspaces.

use hither_arena::{Arena, Offset, OutOfMemory, Owner, Step, Urgency, Version};

use super::Writer;
use crate::{
    feed::{self, Change},
    index::{Directory, Hash, Probe, Slot},
    keyspace::Keyspace,
    record::{Content, Record},
    root::{self, BACKLOG, EARLIEST_MS, NEXT_EARLIEST_MS, WRITTEN},
};

/// What an item of the feed weighs in the backlog, beside the record that it frees.
const ITEM_WEIGHT: usize = 64;
/// Growing twice makes room, unless many keys were chosen to collide.
const MOST_GROWTHS: usize = 8;

impl Writer<'_> {
    /// Makes `content` the newest version of `key`. A commit writes each key at most once.
    #[inline(always)]
    pub fn write(
        &mut self,
        number: usize,
        hash: Hash,
        key: &[u8],
        content: Content<'_>,
        urgency: Urgency,
    ) -> Result<(), OutOfMemory> {
        let arena = self.arena;
        let deletes = matches!(content, Content::Tombstone);
        let keyspace = match Keyspace::current(arena, number) {
            Some(keyspace) => keyspace,
            None if deletes => return Ok(()),
            None => self.first_keyspace(number, urgency)?,
        };
        let (place, previous) = match keyspace
            .directory(arena)
            .segment(arena, hash)
            .probe(arena, hash, key)
        {
            Probe::Found(_, previous) if deletes && previous.is_tombstone() => return Ok(()),
            Probe::Found(place, previous) => (place, Some(previous)),
            _ if deletes => return Ok(()),
            Probe::Vacant(place) => (place, None),
            Probe::Full => (self.make_vacancy(keyspace, hash, urgency)?, None),
        };

        let version = arena.timeline().version().next();
        let written = arena.load(WRITTEN).wrapping_add(1);
        let link = Record::link(
            previous.map_or(Offset::NULL, |it| it.offset),
            root::stamp(written),
        );
        let mut step = arena.step(&mut self.hold.lock);
        let record = Record::create(&mut step, [version.0, link], (key, hash), content, urgency)?;
        feed::append(
            &mut step,
            Change::Write {
                keyspace: number,
                record: record.offset,
            },
        )?;
        recount(&mut step, keyspace, version, previous, Some(record));
        step.finish();

        if record.expires() {
            note_deadline(
                arena,
                keyspace.directory(arena),
                hash,
                record.deadline_ms(arena),
            );
        }
        arena.link(
            &mut self.hold.lock,
            place,
            Slot::tag_of(hash).pointing_to(record).0,
        );
        arena.hint(WRITTEN, written);
        self.add_backlog(previous.map_or(0, Record::total_bytes));
        // Waiters and watchers care only for keys that were absent, or of another type.
        let may_be_new =
            |it: Record| it.is_tombstone() || it.expires() || it.kind() != record.kind();
        if !deletes && previous.is_none_or(may_be_new) {
            self.hold.written_classes |= hash.class();
            match arena.process() {
                Owner::SERVER => self.store.absences().note_write(number, hash, version),
                _ => crate::lookout::note_creation(arena, number, hash, version),
            }
        }
        Ok(())
    }

    /// Counts an item of the feed that will free about `bytes`.
    #[inline(always)]
    pub(super) fn add_backlog(&self, bytes: usize) {
        let backlog = self.arena.load(BACKLOG);
        self.arena
            .hint(BACKLOG, backlog.wrapping_add((ITEM_WEIGHT + bytes) as u64));
    }

    /// Empties a keyspace. It comes before any write of the same commit to that keyspace.
    pub fn flush(&mut self, number: usize) -> Result<(), OutOfMemory> {
        let arena = self.arena;
        let Some(full) =
            Keyspace::current(arena, number).filter(|it| arena.load(it.keys_word()) > 0)
        else {
            return Ok(());
        };
        let mut step = arena.step(&mut self.hold.lock);
        let version = arena.timeline().version().next();
        let empty = Keyspace::create(&mut step, version, full.0, Urgency::Essential)?.0;
        feed::append(
            &mut step,
            Change::Flush {
                keyspace: number,
                empty,
            },
        )?;
        step.publish(root::keyspace(number), 1, empty.0);
        step.finish();
        Ok(())
    }

    #[cold]
    fn first_keyspace(&mut self, number: usize, urgency: Urgency) -> Result<Keyspace, OutOfMemory> {
        let mut step = self.arena.step(&mut self.hold.lock);
        let keyspace = Keyspace::create(&mut step, Version(0), Offset::NULL, urgency)?;
        step.publish(root::keyspace(number), 1, keyspace.0.0);
        step.finish();
        Ok(keyspace)
    }

    #[cold]
    fn make_vacancy(
        &mut self,
        keyspace: Keyspace,
        hash: Hash,
        urgency: Urgency,
    ) -> Result<Offset, OutOfMemory> {
        for _ in 0..MOST_GROWTHS {
            let grown = self.grow(keyspace, hash, urgency);
            let segment = keyspace.directory(self.arena).segment(self.arena, hash);
            if let Probe::Vacant(place) = segment.any_vacancy(self.arena, hash) {
                return Ok(place);
            }
            grown?;
        }
        Err(OutOfMemory)
    }
}

/// Keeps a keyspace's counts true when a key's newest record changes.
#[inline(always)]
pub(super) fn recount(
    step: &mut Step<'_>,
    keyspace: Keyspace,
    version: Version,
    from: Option<Record>,
    to: Option<Record>,
) {
    let lives = |record: Option<Record>| i64::from(record.is_some_and(|it| !it.is_tombstone()));
    let expires = |record: Option<Record>| i64::from(record.is_some_and(Record::expires));
    if lives(from) != lives(to) || expires(from) + expires(to) > 0 {
        step.arena().hint(keyspace.reshaped_word(), version.0);
        step.add(keyspace.keys_word(), lives(to) - lives(from));
        step.add(keyspace.expiring_word(), expires(to) - expires(from));
    }
}

/// Tells the expiry sweep when and where to look.
fn note_deadline(arena: &Arena, directory: Directory, hash: Hash, deadline_ms: u64) {
    for word in [
        directory.earliest(directory.index(hash)),
        NEXT_EARLIEST_MS,
        EARLIEST_MS,
    ] {
        root::lower(arena, word, deadline_ms);
    }
}
