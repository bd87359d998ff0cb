//! A stable merge sort that can yield after any comparison, and in the middle of a long one.

use std::cmp::Ordering;

use hither_store::Transaction;

use crate::{
    Error, Outcome,
    pile::Pile,
    work::{STRIDE_BYTES, WORD_NS, copy_ns},
};

/// Things that are ordered by a number, and those with equal numbers by their bytes.
pub(crate) trait Sortable {
    /// Never NaN.
    fn number(&self) -> f64;

    fn text<'t>(&self, transaction: &'t Transaction) -> &'t [u8];
}

/// One of the things that are being sorted. The number is here so that most comparisons stay in the cache.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sorted {
    number: f64,
    pub index: usize,
}

/// The indexes of `things`, in order.
pub(crate) async fn sort<T: Sortable>(
    transaction: &mut Transaction,
    things: &[T],
    descending: bool,
) -> Result<Pile<Sorted>, Error> {
    let mut order = Pile::with_capacity(transaction, things.len())?;
    for (index, thing) in things.iter().enumerate() {
        let number = thing.number();
        order.push(transaction, Sorted { number, index })?;
        transaction.pace(WORD_NS).await;
    }
    let mut spare = Pile::filled(transaction, Sorted::default(), things.len()).await?;
    let merger = Merger { things, descending };
    let mut width = 1;
    while width < things.len() {
        for (runs, merged) in order.chunks(2 * width).zip(spare.chunks_mut(2 * width)) {
            let (first, second) = runs.split_at(width.min(runs.len()));
            merger.merge(transaction, first, second, merged).await?;
        }
        std::mem::swap(&mut order, &mut spare);
        width *= 2;
    }
    Ok(order)
}

struct Merger<'a, T> {
    things: &'a [T],
    descending: bool,
}

impl<T: Sortable> Merger<'_, T> {
    async fn merge(
        &self,
        transaction: &mut Transaction,
        mut first: &[Sorted],
        mut second: &[Sorted],
        merged: &mut [Sorted],
    ) -> Outcome {
        for place in merged {
            let takes_second = match (first, second) {
                ([one, ..], [other, ..]) => self.is_before(transaction, other, one).await,
                _ => first.is_empty(),
            };
            let run = if takes_second {
                &mut second
            } else {
                &mut first
            };
            (*place, *run) = (run[0], &run[1..]);
            transaction.pace(WORD_NS).await;
        }
        Ok(transaction.verdict()?)
    }

    #[inline]
    async fn is_before(&self, transaction: &mut Transaction, one: &Sorted, other: &Sorted) -> bool {
        let (one, other) = if self.descending {
            (other, one)
        } else {
            (one, other)
        };
        if one.number != other.number {
            return one.number < other.number;
        }
        let mut offset = 0;
        loop {
            let [one, other] = [one, other].map(|sorted| {
                let rest = self.things[sorted.index].text(transaction).get(offset..);
                rest.map_or(&[][..], |rest| &rest[..rest.len().min(STRIDE_BYTES)])
            });
            let (ordering, compared_bytes) = (one.cmp(other), one.len().min(other.len()));
            transaction
                .pace(4 * WORD_NS + copy_ns(compared_bytes))
                .await;
            if ordering != Ordering::Equal || compared_bytes < STRIDE_BYTES {
                return ordering == Ordering::Less;
            }
            offset += STRIDE_BYTES;
        }
    }
}
