//! The commands that are the same for several kinds of collection.

use hither_resp::{Args, Writer};
use hither_store::{Kind, Transaction};

use super::{Show, walk::Walk};
use crate::{Outcome, reply::Meter, work::member_ns};

pub(crate) async fn count(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    kind: Kind,
) -> Outcome {
    out.integer(transaction.collection(args.at(1), kind)?.len() as i64);
    Ok(())
}

/// The value or the score of one member.
pub(crate) async fn get(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    kind: Kind,
    show: Show,
) -> Outcome {
    let collection = transaction.collection(args.at(1), kind)?;
    show.write_or_null(transaction, collection.find(transaction, args.at(2)), out);
    Ok(())
}

pub(crate) async fn contains(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    kind: Kind,
) -> Outcome {
    let collection = transaction.collection(args.at(1), kind)?;
    out.integer(collection.find(transaction, args.at(2)).is_some().into());
    Ok(())
}

/// The value or the score of each member. Of a set's members it shows whether they are there.
pub(crate) async fn get_each(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    kind: Kind,
) -> Outcome {
    let collection = transaction.collection(args.at(1), kind)?;
    let mut meter = Meter::new(out);
    out.array(args.len() - 2);
    for member in args.skip(2) {
        let item = collection.find(transaction, member);
        match kind {
            Kind::Hash => Show::Value.write_or_null(transaction, item, out),
            Kind::SortedSet => Show::Score.write_or_null(transaction, item, out),
            _ => out.integer(item.is_some().into()),
        }
        meter.count(transaction, member_ns(member), out).await?;
    }
    Ok(())
}

/// Every item of a hash or a set.
pub(crate) async fn all(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    kind: Kind,
    show: Show,
) -> Outcome {
    let collection = transaction.collection(args.at(1), kind)?;
    match (kind, show) {
        (Kind::Set, _) => out.set(collection.len()),
        (_, Show::MemberAndValue) => out.map(collection.len()),
        _ => out.array(collection.len()),
    }
    let mut walk = Walk::all(&collection);
    show.flat().write_all(transaction, &mut walk, out).await
}

pub(crate) async fn remove(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    kind: Kind,
) -> Outcome {
    let mut collection = transaction.collection(args.at(1), kind)?;
    let mut removed = 0;
    for member in args.skip(2) {
        removed += i64::from(collection.remove(transaction, member)?);
        transaction.pace(member_ns(member)).await;
    }
    if removed > 0 {
        transaction.save(args.at(1), collection)?;
    }
    out.integer(removed);
    Ok(())
}
