//! The commands for unions, intersections and differences: their arguments and their results.

use hither_resp::{Args, Writer, parse_double};
use hither_store::{Collection, Kind, Transaction};

pub(crate) use super::combination::Operation;
use super::{
    Show,
    arguments::{at_least, key_count},
    combination::{Aggregate, Combination, Source},
    scores::put_score,
    search::zero_is_all,
    storing::{Copied, store_result},
};
use crate::{
    Error, Keyword, Options, Outcome, integer,
    pile::Pile,
    reply::Meter,
    sorting::sort,
    work::{KeyWalk, MEMBER_NS, member_ns, number_ns},
};

/// What becomes of the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Output {
    Reply,
    /// Under the key that is the first argument.
    Store,
    Count,
}

/// The commands on sets.
pub(crate) async fn sets(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    operation: Operation,
    output: Output,
) -> Outcome {
    let (mut keys, mut limit) = (args.skip(if output == Output::Reply { 1 } else { 2 }), 0);
    if output == Output::Count {
        let count = key_count(args.at(1))?;
        if count > keys.len() {
            return Err(Error::new(
                "ERR Number of keys can't be greater than number of args",
            ));
        }
        let mut options = Options::new(keys.skip(count));
        while let Some(option) = options.next(transaction).await {
            match option.name() {
                b"limit" => limit = count_limit(options.value()?)?,
                _ => return Err(Error::syntax()),
            }
        }
        keys = keys.take(count);
    }
    let sources = open(transaction, keys, Kind::Set).await?;
    let result = Combination::new(transaction, operation, &sources, Aggregate::Sum).await?;
    match output {
        Output::Reply => reply_set(transaction, result, out).await,
        Output::Store => store(transaction, result, args.at(1), Kind::Set, out).await,
        Output::Count => count(transaction, result, limit, out).await,
    }
}

/// The commands on sorted sets, whose sources may be sets too.
pub(crate) async fn sorted(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    operation: Operation,
    output: Output,
) -> Outcome {
    let (keys, rest) = split_keys(args, 1 + usize::from(output == Output::Store))?;
    let mut sources = open(transaction, keys, Kind::SortedSet).await?;
    let (mut aggregate, mut show, mut limit) = (Aggregate::Sum, Show::Member, 0);
    let has_sums = operation != Operation::Difference && output != Output::Count;
    let mut options = Options::new(rest);
    while let Some(option) = options.next(transaction).await {
        match option.name() {
            b"weights" if has_sums && options.left() >= sources.len() => {
                weigh(transaction, &mut sources, &mut options).await?;
            }
            b"aggregate" if has_sums => aggregate = aggregate_named(options.value()?)?,
            b"withscores" if output == Output::Reply => show = Show::MemberAndScore,
            b"limit" if output == Output::Count => limit = count_limit(options.value()?)?,
            _ => return Err(Error::syntax()),
        }
    }
    let result = Combination::new(transaction, operation, &sources, aggregate).await?;
    match output {
        Output::Reply => reply_sorted(transaction, result, show, out).await,
        Output::Store => store(transaction, result, args.at(1), Kind::SortedSet, out).await,
        Output::Count => count(transaction, result, limit, out).await,
    }
}

/// The keys that the word at `position` counts, and the words after them.
fn split_keys(args: Args<'_>, position: usize) -> Result<(Args<'_>, Args<'_>), Error> {
    let words = args.skip(position + 1);
    match usize::try_from(integer(args.at(position))?) {
        Ok(0) | Err(_) => {
            let (before, name) = (
                "ERR at least 1 input key is needed for '",
                Keyword::new(args.at(0)),
            );
            Err(Error::quoting(before, name.name(), "' command"))
        }
        Ok(count) if count > words.len() => Err(Error::syntax()),
        Ok(count) => Ok((words.take(count), words.skip(count))),
    }
}

fn count_limit(word: &[u8]) -> Result<usize, Error> {
    at_least(0, word, "ERR LIMIT can't be negative")
}

fn aggregate_named(word: &[u8]) -> Result<Aggregate, Error> {
    match Keyword::new(word).name() {
        b"sum" => Ok(Aggregate::Sum),
        b"min" => Ok(Aggregate::Least),
        b"max" => Ok(Aggregate::Greatest),
        _ => Err(Error::syntax()),
    }
}

async fn weigh(
    transaction: &mut Transaction,
    sources: &mut [Source],
    options: &mut Options<'_>,
) -> Outcome {
    for source in sources {
        let word = options.value()?;
        source.weight =
            parse_double(word).ok_or_else(|| Error::new("ERR weight value is not a float"))?;
        transaction.pace(number_ns(word)).await;
    }
    Ok(())
}

/// Each of `keys` must hold a set, a collection of `kind`, or nothing.
async fn open(
    transaction: &mut Transaction,
    keys: Args<'_>,
    kind: Kind,
) -> Result<Pile<Source>, Error> {
    let mut sources = Pile::with_capacity(transaction, keys.len())?;
    let mut keys = KeyWalk::new(keys, 1);
    while let Some(words) = keys.next(transaction).await {
        let collection = transaction.collection(words.at(0), kind);
        let collection = collection.or_else(|_| transaction.collection(words.at(0), Kind::Set))?;
        sources.push(
            transaction,
            Source {
                collection,
                weight: 1.0,
            },
        )?;
    }
    Ok(sources)
}

async fn reply_set(
    transaction: &mut Transaction,
    mut result: Combination<'_>,
    out: &mut Writer,
) -> Outcome {
    let (header, mut meter, mut count) = (out.defer_array(), Meter::new(out), 0);
    while let Some(scored) = result.next(transaction).await? {
        Show::Member.write(transaction, scored.item, out);
        meter.count(transaction, MEMBER_NS, out).await?;
        count += 1;
    }
    out.finish_set(header, count);
    Ok(())
}

async fn reply_sorted(
    transaction: &mut Transaction,
    result: Combination<'_>,
    show: Show,
    out: &mut Writer,
) -> Outcome {
    let members = result.collect(transaction).await?;
    let order = sort(transaction, &members, false).await?;
    let (layout, mut meter) = (show.usual(out), Meter::new(out));
    layout.begin(members.len(), out);
    for sorted in order.iter() {
        let scored = members[sorted.index];
        if layout.nested {
            out.array(2);
        }
        Show::Member.write(transaction, scored.item, out);
        if show == Show::MemberAndScore {
            out.double(scored.score);
        }
        meter.count(transaction, MEMBER_NS, out).await?;
    }
    Ok(())
}

async fn store(
    transaction: &mut Transaction,
    mut result: Combination<'_>,
    key: &[u8],
    kind: Kind,
    out: &mut Writer,
) -> Outcome {
    let (mut stored, mut copy) = (Collection::new(kind), Copied::default());
    while let Some(scored) = result.next(transaction).await? {
        let member = copy.of(scored.item.member(transaction));
        match kind {
            Kind::Set => _ = stored.add(transaction, member)?,
            _ => _ = put_score(transaction, &mut stored, member, scored.score)?,
        }
        transaction.pace(2 * member_ns(member)).await;
    }
    store_result(transaction, key, stored, out)
}

async fn count(
    transaction: &mut Transaction,
    mut result: Combination<'_>,
    limit: usize,
    out: &mut Writer,
) -> Outcome {
    let mut count = 0;
    while count < zero_is_all(limit) && result.next(transaction).await?.is_some() {
        count += 1;
    }
    out.integer(count as i64);
    Ok(())
}
