//! Positions in a collection, and going through them from either end.

use std::ops::Range;

use hither_store::{Collection, Item, Items, ItemsReversed, Transaction};

/// An end of a collection. The front of a sorted set has its lowest score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Front,
    Back,
}

impl End {
    /// The part of `whole` that is left after `skipped` positions at this end, cut to `count`.
    #[inline]
    pub(super) fn part(self, whole: Range<usize>, skipped: usize, count: usize) -> Range<usize> {
        let skipped = skipped.min(whole.len());
        let count = count.min(whole.len() - skipped);
        match self {
            Self::Front => whole.start + skipped..whole.start + skipped + count,
            Self::Back => whole.end - skipped - count..whole.end - skipped,
        }
    }

    /// Up to `count` positions at this end.
    #[inline]
    pub(super) fn outermost(self, collection: &Collection, count: usize) -> Range<usize> {
        self.part(0..collection.len(), 0, count)
    }

    /// The positions from `start` to `stop` inclusive, counted from this end. Negative ones count
    /// from the other.
    #[inline]
    pub(super) fn between(self, collection: &Collection, start: i64, stop: i64) -> Range<usize> {
        let length = collection.len() as i64;
        let [start, stop] = [start, stop].map(|it| if it < 0 { it + length } else { it });
        let start = start.max(0);
        let count = stop.saturating_sub(start).saturating_add(1).max(0);
        self.part(0..collection.len(), start as usize, count as usize)
    }
}

/// The position that a client's index stands for. A negative one counts from the back.
pub(super) fn position(collection: &Collection, index: i64) -> Option<usize> {
    Some(End::Front.between(collection, index, index))
        .filter(|range| !range.is_empty())
        .map(|range| range.start)
}

/// Some items in order. It is good until the collection changes.
pub(super) enum Walk {
    Forward(Items),
    Backward(Box<ItemsReversed>),
}

impl Walk {
    #[inline]
    pub fn new(collection: &Collection, range: Range<usize>, from: End) -> Self {
        match from {
            End::Front => Self::Forward(collection.items(range)),
            End::Back => Self::Backward(Box::new(collection.items_reversed(range))),
        }
    }

    #[inline]
    pub fn all(collection: &Collection) -> Self {
        Self::new(collection, 0..collection.len(), End::Front)
    }

    #[inline]
    pub fn next(&mut self, transaction: &Transaction) -> Option<Item> {
        match self {
            Self::Forward(items) => items.next(transaction),
            Self::Backward(items) => items.next(transaction),
        }
    }
}
