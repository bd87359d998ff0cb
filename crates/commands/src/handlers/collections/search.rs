//! The commands that look through a list for an element.

use std::ops::Range;

use hither_resp::{Args, Writer};
use hither_store::{Collection, Kind, Transaction};

use super::{
    End,
    arguments::{at_least, directed_count},
    storing,
    walk::Walk,
};
use crate::{
    Error, Keyword, Options, Outcome,
    reply::Meter,
    work::{ITEM_NS, MEMBER_NS, STRIDE_BYTES, copy_ns},
};

struct Search<'a> {
    element: &'a [u8],
    from: End,
    /// The positions that have not been looked at.
    rest: Range<usize>,
    walk: Walk,
}

impl<'a> Search<'a> {
    fn new(list: &Collection, element: &'a [u8], rest: Range<usize>, from: End) -> Self {
        Self {
            element,
            from,
            walk: Walk::new(list, rest.clone(), from),
            rest,
        }
    }

    /// The position of the next match.
    async fn next(&mut self, transaction: &mut Transaction) -> Option<usize> {
        'items: loop {
            let value = self.walk.next(transaction)?.value_entry();
            let position = match self.from {
                End::Front => self.rest.next()?,
                End::Back => self.rest.next_back()?,
            };
            transaction.pace(ITEM_NS).await;
            if value.len() != self.element.len() {
                continue;
            }
            for (index, stride) in self.element.chunks(STRIDE_BYTES).enumerate() {
                let stored = transaction.bytes(value).get(index * STRIDE_BYTES..)?;
                let is_equal = stored.starts_with(stride);
                transaction.pace(copy_ns(stride.len())).await;
                if !is_equal {
                    continue 'items;
                }
            }
            return Some(position);
        }
    }
}

struct LposOptions {
    from: End,
    skipped: usize,
    /// With a count the reply is an array.
    count: Option<usize>,
    most_compared: usize,
}

impl LposOptions {
    async fn parse(transaction: &mut Transaction, words: Args<'_>) -> Result<Self, Error> {
        const ZERO_RANK: &str = "ERR RANK can't be zero: use 1 to start from the first match, 2 from \
            the second ... or use negative to start from the end of the list";
        let mut chosen = Self {
            from: End::Front,
            skipped: 0,
            count: None,
            most_compared: usize::MAX,
        };
        let mut options = Options::new(words);
        while let Some(option) = options.next(transaction).await {
            let word = options.value()?;
            match option.name() {
                b"rank" => match directed_count(word)? {
                    (_, 0) => return Err(Error::new(ZERO_RANK)),
                    (from, rank) => (chosen.from, chosen.skipped) = (from, rank - 1),
                },
                b"count" => {
                    chosen.count = Some(zero_is_all(at_least(
                        0,
                        word,
                        "ERR COUNT can't be negative",
                    )?))
                }
                b"maxlen" => {
                    chosen.most_compared =
                        zero_is_all(at_least(0, word, "ERR MAXLEN can't be negative")?)
                }
                _ => return Err(Error::syntax()),
            }
        }
        Ok(chosen)
    }
}

pub(super) fn zero_is_all(count: usize) -> usize {
    if count == 0 { usize::MAX } else { count }
}

pub(crate) async fn lpos(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let chosen = LposOptions::parse(transaction, args.skip(3)).await?;
    let list = transaction.collection(args.at(1), Kind::List)?;
    let range = chosen.from.outermost(&list, chosen.most_compared);
    let mut search = Search::new(&list, args.at(2), range, chosen.from);
    for _ in 0..chosen.skipped {
        if search.next(transaction).await.is_none() {
            break;
        }
    }
    let Some(count) = chosen.count else {
        match search.next(transaction).await {
            Some(position) => out.integer(position as i64),
            None => out.null(),
        }
        return Ok(());
    };
    let (array, mut meter, mut found) = (out.defer_array(), Meter::new(out), 0);
    while found < count
        && let Some(position) = search.next(transaction).await
    {
        out.integer(position as i64);
        meter.count(transaction, 0, out).await?;
        found += 1;
    }
    out.finish_array(array, found);
    Ok(())
}

pub(crate) async fn linsert(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let shift = match Keyword::new(args.at(2)).name() {
        b"before" => 0,
        b"after" => 1,
        _ => return Err(Error::syntax()),
    };
    let mut list = transaction.collection(args.at(1), Kind::List)?;
    let mut search = Search::new(&list, args.at(3), 0..list.len(), End::Front);
    let Some(pivot) = search.next(transaction).await else {
        out.integer(if list.is_empty() { 0 } else { -1 });
        return Ok(());
    };
    let value = storing::value(transaction, args.at(4)).await?;
    list.insert(transaction, pivot + shift, value)?;
    out.integer(list.len() as i64);
    Ok(transaction.save(args.at(1), list)?)
}

pub(crate) async fn lrem(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let (from, count) = directed_count(args.at(2))?;
    let mut list = transaction.collection(args.at(1), Kind::List)?;
    let (mut rest, mut removed) = (0..list.len(), 0);
    while removed < zero_is_all(count) {
        // A removal ends the walk, so each search starts afresh where the last one stopped.
        let mut search = Search::new(&list, args.at(3), rest, from);
        let Some(position) = search.next(transaction).await else {
            break;
        };
        list.remove_at(transaction, position)?;
        removed += 1;
        rest = match from {
            End::Front => position..list.len(),
            End::Back => 0..position,
        };
        transaction.pace(MEMBER_NS).await;
    }
    if removed > 0 {
        transaction.save(args.at(1), list)?;
    }
    out.integer(removed as i64);
    Ok(())
}
