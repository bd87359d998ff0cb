//! Items as replies.

use hither_resp::{DoubleText, Protocol, Writer};
use hither_store::{Item, Kind, Transaction};

use super::walk::Walk;
use crate::{
    Outcome,
    reply::Meter,
    reply_entry,
    work::{ITEM_NS, STRIDE_BYTES},
};

/// What a reply shows of each item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Show {
    /// A member, or a hash's field.
    Member,
    /// A hash's value, or a list's element.
    Value,
    Score,
    MemberAndValue,
    MemberAndScore,
    /// Scans give scores as strings in either protocol.
    MemberAndScoreText,
}

/// How items stand in an array.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub show: Show,
    /// Whether each pair is an array of its own.
    pub nested: bool,
}

impl Show {
    /// All that an item of this kind has.
    pub(super) fn whole(kind: Kind) -> Self {
        match kind {
            Kind::Hash => Self::MemberAndValue,
            Kind::SortedSet => Self::MemberAndScore,
            Kind::Set => Self::Member,
            Kind::List | Kind::String => Self::Value,
        }
    }

    /// The replies that one item makes.
    pub(super) fn width(self) -> usize {
        match self {
            Self::Member | Self::Value | Self::Score => 1,
            Self::MemberAndValue | Self::MemberAndScore | Self::MemberAndScoreText => 2,
        }
    }

    #[inline(always)]
    pub(super) fn write(self, transaction: &Transaction, item: Item, out: &mut Writer) {
        if !matches!(self, Self::Value | Self::Score) {
            out.bulk(item.member(transaction));
        }
        match self {
            Self::Member => {}
            Self::Value | Self::MemberAndValue => {
                reply_entry(transaction, Some(item.value_entry()), out);
            }
            Self::Score | Self::MemberAndScore => out.double(item.score(transaction)),
            Self::MemberAndScoreText => out.bulk(DoubleText::new(item.score(transaction))),
        }
    }

    #[inline(always)]
    pub(super) fn write_or_null(
        self,
        transaction: &Transaction,
        item: Option<Item>,
        out: &mut Writer,
    ) {
        match item {
            Some(item) => self.write(transaction, item, out),
            None => out.null(),
        }
    }

    pub(super) fn flat(self) -> Layout {
        Layout {
            show: self,
            nested: false,
        }
    }

    /// Pairs are nested in RESP3 and flat in RESP2.
    pub(super) fn usual(self, out: &Writer) -> Layout {
        Layout {
            show: self,
            nested: self.width() == 2 && out.protocol() == Protocol::Resp3,
        }
    }
}

impl Layout {
    /// Starts an array of `count` items.
    #[inline]
    pub fn begin(self, count: usize, out: &mut Writer) {
        out.array(count * if self.nested { 1 } else { self.show.width() });
    }

    #[inline(always)]
    pub fn write(self, transaction: &Transaction, item: Item, out: &mut Writer) {
        if self.nested {
            out.array(2);
        }
        self.show.write(transaction, item, out);
    }

    /// Writes what is left of `walk`.
    #[inline]
    pub async fn write_all(
        self,
        transaction: &mut Transaction,
        walk: &mut Walk,
        out: &mut Writer,
    ) -> Outcome {
        let mut meter = Meter::new(out);
        loop {
            let (count, is_last) = self.write_some(transaction, walk, out);
            meter.count(transaction, count * ITEM_NS, out).await?;
            if is_last {
                return Ok(());
            }
        }
    }

    /// Writes for a few microseconds. Returns how many items that was, and whether they were the last.
    fn write_some(
        self,
        transaction: &Transaction,
        walk: &mut Walk,
        out: &mut Writer,
    ) -> (usize, bool) {
        const MOST_ITEMS: usize = 256;
        let end_bytes = out.held_bytes() + STRIDE_BYTES;
        let mut count = 0;
        while count < MOST_ITEMS && out.held_bytes() < end_bytes {
            let Some(item) = walk.next(transaction) else {
                return (count, true);
            };
            self.write(transaction, item, out);
            count += 1;
        }
        (count, false)
    }
}
