//! The commands on a range of a sorted set. Finding a range, counting it and skipping into it take
//! logarithmic time.

use std::ops::Range;

use hither_resp::{Args, Writer};
use hither_store::{Collection, Kind, Transaction};

pub(crate) use super::bounds::By;
use super::{
    End, Show,
    bounds::Bounds,
    scores::put_score,
    storing::{Copied, remove_range, store_result},
    walk::Walk,
};
use crate::{Error, Options, Outcome, integer, work::member_ns};

/// What a command's name settles. `ZRANGE` leaves both to its options.
pub(crate) type Form = Option<(By, End)>;

struct Query {
    by: By,
    from: End,
    with_scores: bool,
    offset: i64,
    count: i64,
}

impl Query {
    #[inline]
    async fn parse(
        transaction: &mut Transaction,
        words: Args<'_>,
        form: Form,
        stores: bool,
    ) -> Result<Self, Error> {
        let (mut by, mut from) = form.unzip();
        let (mut with_scores, mut offset, mut count) = (false, 0, -1);
        let mut options = Options::new(words);
        while let Some(option) = options.next(transaction).await {
            match option.name() {
                b"withscores" if !stores => with_scores = true,
                b"limit" => {
                    let words = (options.value()?, options.value()?);
                    (offset, count) = (integer(words.0)?, integer(words.1)?);
                }
                b"rev" if from.is_none() => from = Some(End::Back),
                b"byscore" if by.is_none() => by = Some(By::Score),
                b"bylex" if by.is_none() => by = Some(By::Member),
                _ => return Err(Error::syntax()),
            }
        }
        let (by, from) = (by.unwrap_or(By::Rank), from.unwrap_or(End::Front));
        match by {
            By::Rank if count != -1 => Err(Error::new(
                "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
            )),
            By::Member if with_scores => Err(Error::new(
                "ERR syntax error, WITHSCORES not supported in combination with BYLEX",
            )),
            _ => Ok(Self {
                by,
                from,
                with_scores,
                offset,
                count,
            }),
        }
    }

    /// `words` are the key and the two bounds.
    #[inline]
    fn select(
        &self,
        transaction: &mut Transaction,
        words: Args<'_>,
    ) -> Result<(usize, Walk), Error> {
        let (sorted, mut range) = find_range(transaction, words, self.by, self.from)?;
        if self.by != By::Rank {
            // A negative offset skips everything, and a negative count takes everything.
            let [offset, count] =
                [self.offset, self.count].map(|it| usize::try_from(it).unwrap_or(usize::MAX));
            range = self.from.part(range, offset, count);
        }
        Ok((range.len(), Walk::new(&sorted, range, self.from)))
    }
}

#[inline]
fn find_range(
    transaction: &mut Transaction,
    words: Args<'_>,
    by: By,
    from: End,
) -> Result<(Collection, Range<usize>), Error> {
    let bounds = Bounds::parse(by, words.at(1), words.at(2))?;
    let sorted = transaction.collection(words.at(0), Kind::SortedSet)?;
    let range = bounds.positions(transaction, &sorted, from);
    Ok((sorted, range))
}

pub(crate) async fn zrange(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    form: Form,
) -> Outcome {
    let query = Query::parse(transaction, args.skip(4), form, false).await?;
    let (count, mut walk) = query.select(transaction, args.skip(1))?;
    let layout = match query.with_scores {
        true => Show::MemberAndScore.usual(out),
        false => Show::Member.flat(),
    };
    layout.begin(count, out);
    layout.write_all(transaction, &mut walk, out).await
}

pub(crate) async fn zrangestore(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let query = Query::parse(transaction, args.skip(5), None, true).await?;
    let (_, mut walk) = query.select(transaction, args.skip(2))?;
    let (mut result, mut copy) = (Collection::new(Kind::SortedSet), Copied::default());
    while let Some(item) = walk.next(transaction) {
        let (member, score) = (copy.of(item.member(transaction)), item.score(transaction));
        put_score(transaction, &mut result, member, score)?;
        transaction.pace(2 * member_ns(member)).await;
    }
    store_result(transaction, args.at(1), result, out)
}

/// `ZCOUNT` and `ZLEXCOUNT`.
pub(crate) async fn count(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    by: By,
) -> Outcome {
    let (_, range) = find_range(transaction, args.skip(1), by, End::Front)?;
    out.integer(range.len() as i64);
    Ok(())
}

pub(crate) async fn remove(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    by: By,
) -> Outcome {
    let (sorted, range) = find_range(transaction, args.skip(1), by, End::Front)?;
    out.integer(range.len() as i64);
    remove_range(transaction, args.at(1), sorted, range).await
}
