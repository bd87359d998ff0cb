//! The commands that pick members at random. Every member is as likely as any other.

use hither_resp::{Args, Writer};
use hither_store::{Collection, Item, Kind, Transaction};

use super::{
    Show,
    arguments::{last_option, pop_count, signed_count},
    show::Layout,
    shuffle::Shuffle,
    storing::Copied,
    walk::Walk,
};
use crate::{Error, Outcome, reply::Meter, work::MEMBER_NS};

/// `HRANDFIELD`, `SRANDMEMBER` and `ZRANDMEMBER`.
pub(crate) async fn members(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    kind: Kind,
) -> Outcome {
    if args.len() == 2 {
        let collection = transaction.collection(args.at(1), kind)?;
        Show::Member.write_or_null(transaction, any(transaction, &collection), out);
        return Ok(());
    }
    let (count, show) = parse(args, kind)?;
    let collection = transaction.collection(args.at(1), kind)?;
    let layout = show.usual(out);
    match usize::try_from(count) {
        Ok(count) if count < collection.len() => {
            distinct(transaction, &collection, count, layout, out).await
        }
        Err(_) if !collection.is_empty() => {
            let count = count.unsigned_abs() as usize;
            repeating(transaction, &collection, count, layout, out).await
        }
        _ => {
            layout.begin(collection.len(), out);
            layout
                .write_all(transaction, &mut Walk::all(&collection), out)
                .await
        }
    }
}

fn parse(args: Args<'_>, kind: Kind) -> Result<(i64, Show), Error> {
    let option = match kind {
        Kind::Hash => "withvalues",
        Kind::SortedSet => "withscores",
        _ if args.len() > 3 => return Err(Error::syntax()),
        _ => "",
    };
    let count = signed_count(args.at(2))?;
    match last_option(args, 3, option)? {
        true if count.abs() > i64::MAX / 2 => Err(Error::new("ERR value is out of range")),
        true => Ok((count, Show::whole(kind))),
        false => Ok((count, Show::Member)),
    }
}

fn any(transaction: &Transaction, collection: &Collection) -> Option<Item> {
    collection.at(transaction, fastrand::usize(..collection.len().max(1)))
}

async fn distinct(
    transaction: &mut Transaction,
    collection: &Collection,
    count: usize,
    layout: Layout,
    out: &mut Writer,
) -> Outcome {
    let (shuffle, mut meter) = (Shuffle::new(collection.len()), Meter::new(out));
    layout.begin(count, out);
    for index in 0..count {
        let item = collection.at(transaction, shuffle.position(index));
        layout.write(transaction, item.ok_or(hither_store::Error::Corrupt)?, out);
        meter.count(transaction, MEMBER_NS, out).await?;
    }
    Ok(())
}

async fn repeating(
    transaction: &mut Transaction,
    collection: &Collection,
    count: usize,
    layout: Layout,
    out: &mut Writer,
) -> Outcome {
    const LEAST_ITEM_BYTES: usize = "$0\r\n\r\n".len();
    let mut meter = Meter::new(out);
    // A few bytes of request can ask for any amount, so what cannot fit is refused before the work.
    meter
        .budget
        .expect(transaction, out, count.saturating_mul(LEAST_ITEM_BYTES))?;
    layout.begin(count, out);
    for _ in 0..count {
        let item = any(transaction, collection);
        layout.write(transaction, item.ok_or(hither_store::Error::Corrupt)?, out);
        meter.count(transaction, MEMBER_NS, out).await?;
    }
    Ok(())
}

pub(crate) async fn spop(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    if args.len() > 3 {
        return Err(Error::syntax());
    }
    let wanted = args.get(2).map(pop_count).transpose()?;
    let mut set = transaction.collection(args.at(1), Kind::Set)?;
    let count = wanted.unwrap_or(1).min(set.len());
    match wanted {
        Some(_) => out.set(count),
        None if set.is_empty() => out.null(),
        None => {}
    }
    if count == 0 {
        return Ok(());
    }
    if count == set.len() {
        Show::Member
            .flat()
            .write_all(transaction, &mut Walk::all(&set), out)
            .await?;
        return Ok(transaction.delete(args.at(1))?);
    }
    let (mut meter, mut copy) = (Meter::new(out), Copied::default());
    for _ in 0..count {
        let item = any(transaction, &set).ok_or(hither_store::Error::Corrupt)?;
        let member = copy.of(item.member(transaction));
        out.bulk(member);
        set.remove(transaction, member)?;
        meter.count(transaction, 2 * MEMBER_NS, out).await?;
    }
    Ok(transaction.save(args.at(1), set)?)
}
