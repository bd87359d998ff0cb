//! A hash table of members that stay where they are stored. It grows in steps that can yield.

use std::hash::{BuildHasher, RandomState};

use hither_store::{Item, Transaction};

use crate::{Error, Outcome, pile::Pile, sorting::Sortable, work::WORD_NS};

/// A member with the score that it has in a result.
#[derive(Clone, Copy)]
pub(super) struct Scored {
    pub item: Item,
    pub score: f64,
}

impl Sortable for Scored {
    fn number(&self) -> f64 {
        self.score
    }

    fn text<'t>(&self, transaction: &'t Transaction) -> &'t [u8] {
        self.item.member(transaction)
    }
}

#[derive(Clone, Copy, Default)]
struct Slot {
    hash: u32,
    /// One more than the member's index, so that zero is a free slot.
    number: u32,
}

pub(super) struct MemberTable {
    /// In the order in which they were added.
    pub members: Pile<Scored>,
    /// Their number is a power of two, and at most half are in use.
    slots: Pile<Slot>,
    hasher: RandomState,
}

impl MemberTable {
    pub fn new() -> Self {
        Self {
            members: Pile::new(),
            slots: Pile::new(),
            hasher: RandomState::new(),
        }
    }

    pub fn contains(&self, transaction: &Transaction, item: Item) -> bool {
        !self.slots.is_empty() && self.slots[self.probe(transaction, item).0].number != 0
    }

    /// Adds a member, or returns the score that it has already.
    pub async fn add(
        &mut self,
        transaction: &mut Transaction,
        new: Scored,
    ) -> Result<Option<&mut f64>, Error> {
        if self.members.len() >= self.slots.len() / 2 {
            self.grow(transaction).await?;
        }
        let (position, hash) = self.probe(transaction, new.item);
        if let Some(index) = self.slots[position].number.checked_sub(1) {
            return Ok(Some(&mut self.members[index as usize].score));
        }
        self.members.push(transaction, new)?;
        let number =
            u32::try_from(self.members.len()).map_err(|_| hither_store::Error::OutOfMemory)?;
        self.slots[position] = Slot { hash, number };
        Ok(None)
    }

    /// The slot that holds the member or would, and its hash.
    fn probe(&self, transaction: &Transaction, item: Item) -> (usize, u32) {
        let member = item.member(transaction);
        let hash = self.hasher.hash_one(member) as u32;
        let is_it = |slot: Slot| {
            slot.hash == hash && self.members[slot.number as usize - 1].text(transaction) == member
        };
        (first_slot(&self.slots, hash, is_it), hash)
    }

    async fn grow(&mut self, transaction: &mut Transaction) -> Outcome {
        let length = (2 * self.slots.len()).max(64);
        let mut larger = Pile::filled(transaction, Slot::default(), length).await?;
        for &slot in self.slots.iter() {
            if slot.number != 0 {
                let position = first_slot(&larger, slot.hash, |_| false);
                larger[position] = slot;
            }
            transaction.pace(WORD_NS).await;
        }
        self.slots = larger;
        Ok(())
    }
}

/// The first slot on the way of `hash` that is free or wanted.
fn first_slot(slots: &[Slot], hash: u32, is_wanted: impl Fn(Slot) -> bool) -> usize {
    let mask = slots.len() - 1;
    let mut position = hash as usize & mask;
    while slots[position].number != 0 && !is_wanted(slots[position]) {
        position = (position + 1) & mask;
    }
    position
}
