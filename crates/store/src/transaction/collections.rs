//! Getting collections from keys, and giving them back.

use hither_arena::Urgency;

use super::Transaction;
use crate::{
    Collection, Entry, Error, Kind, Piece, Value, WrongKind,
    collection::{Editor, Nodes},
    entry::{NEVER, Place},
};

/// About what copying one member of a tree takes, beside its bytes.
const MEMBER_NS: usize = 300;

impl Transaction {
    /// The string at `key`.
    #[inline(always)]
    pub fn string(&mut self, key: &[u8]) -> Result<Option<Entry>, WrongKind> {
        match self.get(key) {
            Some(entry) if entry.kind() != Kind::String => Err(WrongKind),
            found => Ok(found),
        }
    }

    /// The collection at `key`, with its deadline, or an empty one if the key is absent.
    #[inline]
    pub fn collection(&mut self, key: &[u8], kind: Kind) -> Result<Collection, WrongKind> {
        match self.get(key) {
            None => Ok(Collection::new(kind)),
            Some(entry) if entry.kind() == kind => Collection::of(self, entry).ok_or(WrongKind),
            Some(_) => Err(WrongKind),
        }
    }

    /// [`Collection::prefetch`] for whatever `key` holds, without counting as a read of it.
    pub fn prefetch_members<'m>(&mut self, key: &[u8], members: impl Iterator<Item = &'m [u8]>) {
        let found = self.get_quietly(key).filter(|entry| entry.is_tree());
        if let Some(tree) = found.and_then(|entry| Collection::of(self, entry)) {
            tree.prefetch(self, members);
        }
    }

    /// Sets `key` to a collection, or deletes it if that is empty. A collection that came from
    /// another key moves: the caller deletes or replaces that key.
    #[inline]
    pub fn save(&mut self, key: &[u8], collection: Collection) -> Result<(), Error> {
        if collection.is_empty() {
            return self.delete(key);
        }
        self.admit(key, 0)?;
        // Removing members is how a full tenant gets room, so it must work there.
        let urgency = match collection.item_bytes > collection.first_item_bytes {
            true => Urgency::Data,
            false => Urgency::Working,
        };
        let (form, deadline_ms) = (collection.form(), collection.deadline_ms());
        let length = match form.is_tree {
            true => 0,
            false => self.nodes().bytes(collection.main.root).len(),
        };
        // A run of writes to one collection stays one write, which commits by the short way.
        let reused = self.writes.take_back_saved(self.keyspace, key);
        let place = Place::Saved(form, self.writes.drafts.save(collection, reused));
        self.push_put(key, place, length, deadline_ms, urgency);
        Ok(())
    }

    /// Sets `key` to the packed collection that [`Self::bytes`] gave somewhere else.
    pub fn put_packed(
        &mut self,
        key: &[u8],
        kind: Kind,
        bytes: &[u8],
        deadline_ms: Option<u64>,
    ) -> Result<(), Error> {
        let mut collection = Collection::from_packed(self, kind, bytes)?;
        let current = self.committed(self.store.hash_any_key(key), key);
        let current = current.and_then(|record| record.entry(&self.store.arena, 0));
        collection.first_item_bytes = current.map_or(0, |it| it.length.saturating_sub(1) as u64);
        collection.set_deadline_ms(deadline_ms);
        self.save(key, collection)
    }

    /// Makes a value of any size ready for a hash or a list.
    #[inline]
    pub async fn value<'a>(&mut self, bytes: &'a [u8]) -> Result<Value<'a>, Error> {
        if let Some(value) = Value::small(bytes) {
            return Ok(value);
        }
        self.admit(&[], 0)?;
        let extent = Box::pin(self.stage_pieces(&[Piece::Bytes(bytes)], bytes.len())).await?;
        Ok(Value::stored(Entry {
            place: Place::Extent(extent),
            length: bytes.len(),
            deadline_ms: NEVER,
        }))
    }

    /// Whether a second key or member may refer to this value. A journal would write it once for
    /// each, so that a tenant could fill the disk from a small quota.
    #[inline]
    pub fn can_share(&self, entry: Entry) -> bool {
        !matches!(entry.place, Place::Extent(_)) || !self.store.is_journaled()
    }

    /// The value itself if it can be shared, or else a copy.
    pub async fn shareable(&mut self, entry: Entry) -> Result<Entry, Error> {
        if self.can_share(entry) {
            return Ok(entry);
        }
        self.admit(&[], 0)?;
        // A first piece that is stored would be added to, not copied.
        let pieces = [Piece::Bytes(&[]), Piece::Stored(entry, 0..entry.length)];
        let place = Place::Extent(Box::pin(self.stage_pieces(&pieces, entry.length)).await?);
        Ok(Entry { place, ..entry })
    }

    /// Like [`Self::put_entry`], and a tree stays where it is too. That takes time for each member.
    pub async fn copy_entry(
        &mut self,
        key: &[u8],
        entry: Entry,
        deadline_ms: Option<u64>,
    ) -> Result<(), Error> {
        let Some(source) = Collection::of(self, entry).filter(|it| !it.is_packed()) else {
            self.admit(key, 0)?;
            let is_in_place = self
                .get_quietly(key)
                .is_some_and(|it| it.place == entry.place);
            let entry = if is_in_place {
                entry
            } else {
                self.shareable(entry).await?
            };
            return self.put_entry(key, entry, deadline_ms);
        };
        self.admit(key, 0)?;
        let (mut copy, mut items) = (Collection::new(source.kind), source.items(0..source.len()));
        let mut member = Vec::new();
        while let Some(item) = items.next(self) {
            item.member(self).clone_into(&mut member);
            let value = Value::stored(self.shareable(item.value_entry()).await?);
            match source.kind {
                Kind::List => copy.insert(self, copy.len(), value)?,
                Kind::SortedSet => {
                    let score = Some(item.score(self)).filter(|score| !score.is_nan());
                    let score = self.nodes().require(score).ok_or(Error::Corrupt)?;
                    copy.put_score(self, &member, score).map(drop)?
                }
                _ => copy.put(self, &member, value).map(drop)?,
            }
            let copied_bytes = member.len() + item.value_entry().len().min(crate::KEY_BYTES);
            self.pace(MEMBER_NS + copied_bytes).await;
        }
        copy.set_deadline_ms(deadline_ms);
        self.save(key, copy)
    }

    /// [`Self::put_entry`] for a collection.
    pub(super) fn put_collection(
        &mut self,
        key: &[u8],
        mut collection: Collection,
        deadline_ms: Option<u64>,
    ) -> Result<(), Error> {
        let own = self
            .get_quietly(key)
            .and_then(|it| Collection::of(self, it));
        if own.is_none_or(|own| own.main.root != collection.main.root) {
            collection.first_item_bytes = 0;
            self.note_move(collection.item_bytes as usize);
            // Its source may stay, and two keys cannot share a draft.
            if collection.is_packed() {
                let root = &mut collection.main.root;
                *root = self.writes.drafts.duplicate(*root, &self.store);
            }
        }
        collection.set_deadline_ms(deadline_ms);
        self.save(key, collection)
    }

    /// Whether `key` exists, without counting as a read of it.
    pub fn exists_quietly(&mut self, key: &[u8]) -> bool {
        let is_live = |entry: Entry, time_ms| entry.deadline_ms >= time_ms;
        self.get_quietly(key)
            .is_some_and(|entry| is_live(entry, self.moment.time_ms))
    }

    /// What `key` holds, without counting as a read of it.
    fn get_quietly(&mut self, key: &[u8]) -> Option<Entry> {
        let hash = self.store.hash(key);
        self.writes
            .lookup(self.keyspace, hash, key)
            .unwrap_or_else(|| self.committed(hash, key)?.entry(&self.store.arena, 0))
    }

    #[inline(always)]
    pub(crate) fn nodes(&self) -> Nodes<'_> {
        Nodes {
            store: &self.store,
            drafts: &self.writes.drafts,
        }
    }

    #[inline(always)]
    pub(crate) fn editor(&mut self) -> Editor<'_> {
        Editor {
            store: &self.store,
            drafts: &mut self.writes.drafts,
            changes: None,
        }
    }

    #[inline]
    pub(crate) fn pay_for_drafts(&mut self) -> Result<(), Error> {
        let wanted_bytes = &mut self.trouble.wanted_bytes;
        *wanted_bytes = self.writes.drafts.held_bytes().max(*wanted_bytes);
        self.pay(0)
    }
}
