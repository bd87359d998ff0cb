//! The commands that take items from an end of a list or a sorted set.
//!
//! Those that block do here what they do inside `MULTI`: with nothing to take they write nothing and
//! reply with nil. The waiting is the server's.

use hither_resp::{Args, Writer};
use hither_store::{Collection, Kind, Transaction, Value};

use super::{
    End, Show,
    arguments::{self, at_least, key_count, last_option, pop_count},
    list::outside,
    show::Layout,
    storing::remove_range,
    walk::Walk,
};
use crate::{Error, Outcome, timeout, work::KeyWalk};

/// `LPOP` and `RPOP`.
pub(crate) async fn pop_list(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    end: End,
) -> Outcome {
    if args.len() > 3 {
        return Err(Error::arity(if end == End::Front {
            "lpop"
        } else {
            "rpop"
        }));
    }
    let count = args.get(2).map(pop_count).transpose()?;
    let list = transaction.collection(args.at(1), Kind::List)?;
    match count {
        None if list.is_empty() => out.null(),
        None => take_one(transaction, args.at(1), list, end, out)?,
        Some(_) if list.is_empty() => out.null_array(),
        Some(count) => {
            let layout = Show::Value.flat();
            Box::pin(take(transaction, args.at(1), list, end, count, layout, out)).await?;
        }
    }
    Ok(())
}

/// `ZPOPMIN` and `ZPOPMAX`.
pub(crate) async fn pop_sorted(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    end: End,
) -> Outcome {
    let (count, layout) = match args.len() {
        2 => (1, Show::MemberAndScore.flat()),
        3 => (pop_count(args.at(2))?, Show::MemberAndScore.usual(out)),
        _ => return Err(Error::syntax()),
    };
    let sorted = transaction.collection(args.at(1), Kind::SortedSet)?;
    take(transaction, args.at(1), sorted, end, count, layout, out).await
}

/// `BLPOP`, `BRPOP`, `BZPOPMIN` and `BZPOPMAX`.
pub(crate) async fn blocking_pop(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    kind: Kind,
    end: End,
) -> Outcome {
    timeout(args.at(args.len() - 1))?;
    let keys = args.take(args.len() - 1).skip(1);
    let Some((key, collection)) = first_present(transaction, keys, kind).await? else {
        out.null_array();
        return Ok(());
    };
    out.array(1 + Show::whole(kind).width());
    out.bulk(key);
    take_one(transaction, key, collection, end, out)
}

/// `LMPOP` and `ZMPOP`.
pub(crate) async fn multi_pop(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    kind: Kind,
) -> Outcome {
    MultiPop::parse(kind, args.skip(1))?
        .run(transaction, out)
        .await
}

/// `BLMPOP` and `BZMPOP`.
pub(crate) async fn blocking_multi_pop(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    kind: Kind,
) -> Outcome {
    let pop = MultiPop::parse(kind, args.skip(2))?;
    timeout(args.at(1))?;
    pop.run(transaction, out).await
}

pub(crate) struct MultiPop<'a> {
    pub keys: Args<'a>,
    kind: Kind,
    end: End,
    count: usize,
}

impl<'a> MultiPop<'a> {
    /// `words` start with the number of keys.
    pub fn parse(kind: Kind, words: Args<'a>) -> Result<Self, Error> {
        let key_count = key_count(words.get(0).unwrap_or_default())?;
        let rest = words.skip(1).skip(key_count);
        let end = arguments::end(kind, rest.get(0).ok_or_else(Error::syntax)?)?;
        let count = match last_option(rest.take(2), 1, "count")? {
            true => at_least(
                1,
                rest.get(2).ok_or_else(Error::syntax)?,
                "ERR count should be greater than 0",
            )?,
            false => 1,
        };
        if rest.len() > 3 {
            return Err(Error::syntax());
        }
        let keys = words.skip(1).take(key_count);
        Ok(Self {
            keys,
            kind,
            end,
            count,
        })
    }

    async fn run(self, transaction: &mut Transaction, out: &mut Writer) -> Outcome {
        let Some((key, collection)) = first_present(transaction, self.keys, self.kind).await?
        else {
            out.null_array();
            return Ok(());
        };
        out.array(2);
        out.bulk(key);
        let layout = Layout {
            show: Show::whole(self.kind),
            nested: self.kind == Kind::SortedSet,
        };
        take(
            transaction,
            key,
            collection,
            self.end,
            self.count,
            layout,
            out,
        )
        .await
    }
}

async fn first_present<'a>(
    transaction: &mut Transaction,
    keys: Args<'a>,
    kind: Kind,
) -> Result<Option<(&'a [u8], Collection)>, Error> {
    let mut keys = KeyWalk::new(keys, 1);
    while let Some(words) = keys.next(transaction).await {
        let collection = transaction.collection(words.at(0), kind)?;
        if !collection.is_empty() {
            return Ok(Some((words.at(0), collection)));
        }
    }
    Ok(None)
}

/// Replies with an array of up to `count` items at `end`, and removes them.
async fn take(
    transaction: &mut Transaction,
    key: &[u8],
    collection: Collection,
    end: End,
    count: usize,
    layout: Layout,
    out: &mut Writer,
) -> Outcome {
    let range = end.outermost(&collection, count);
    layout.begin(range.len(), out);
    let mut walk = Walk::new(&collection, range.clone(), end);
    layout.write_all(transaction, &mut walk, out).await?;
    remove_range(transaction, key, collection, range).await
}

/// Writes the item at `end` of a collection that has one, and removes it.
#[inline]
fn take_one(
    transaction: &mut Transaction,
    key: &[u8],
    mut collection: Collection,
    end: End,
    out: &mut Writer,
) -> Outcome {
    let position = end.outermost(&collection, 1).start;
    let item = collection.at(transaction, position);
    Show::whole(collection.kind()).write_or_null(transaction, item, out);
    collection.remove_at(transaction, position)?;
    Ok(transaction.save(key, collection)?)
}

/// `LMOVE`, and `BLMOVE` with its timeout.
pub(crate) async fn lmove(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let from = arguments::end(Kind::List, args.at(3))?;
    let to = arguments::end(Kind::List, args.at(4))?;
    args.get(5).map(timeout).transpose()?;
    move_element(transaction, args, from, to, out)
}

/// `RPOPLPUSH`, and `BRPOPLPUSH` with its timeout.
pub(crate) async fn rpoplpush(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    args.get(3).map(timeout).transpose()?;
    move_element(transaction, args, End::Back, End::Front, out)
}

/// The element is added before it is removed, so that a large one is shared and not copied.
fn move_element(
    transaction: &mut Transaction,
    args: Args<'_>,
    from: End,
    to: End,
    out: &mut Writer,
) -> Outcome {
    let (source_key, destination_key) = (args.at(1), args.at(2));
    let mut source = transaction.collection(source_key, Kind::List)?;
    let mut position = from.outermost(&source, 1).start;
    let item = source.at(transaction, position);
    Show::Value.write_or_null(transaction, item, out);
    let Some(value) = item.map(|item| Value::stored(item.value_entry())) else {
        return Ok(());
    };
    if source_key == destination_key {
        source.insert(transaction, outside(&source, to), value)?;
        position += usize::from(to == End::Front);
    } else {
        let mut destination = transaction.collection(destination_key, Kind::List)?;
        destination.insert(transaction, outside(&destination, to), value)?;
        transaction.save(destination_key, destination)?;
    }
    source.remove_at(transaction, position)?;
    Ok(transaction.save(source_key, source)?)
}
