//! The commands that work on a list by position.

use hither_resp::{Args, Writer};
use hither_store::{Collection, Kind, Transaction};

use super::{
    End, Show, storing,
    walk::{Walk, position},
};
use crate::{Error, Outcome, integer, work::value_ns};

pub(crate) async fn push(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    end: End,
) -> Outcome {
    let mut list = transaction.collection(args.at(1), Kind::List)?;
    for element in args.skip(2) {
        let value = storing::value(transaction, element).await?;
        list.insert(transaction, outside(&list, end), value)?;
        transaction.pace(value_ns(element)).await;
    }
    out.integer(list.len() as i64);
    Ok(transaction.save(args.at(1), list)?)
}

pub(crate) async fn push_if_present(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    end: End,
) -> Outcome {
    if transaction.collection(args.at(1), Kind::List)?.is_empty() {
        out.integer(0);
        return Ok(());
    }
    push(transaction, args, out, end).await
}

/// Where an element goes that is added at `end`.
#[inline]
pub(super) fn outside(list: &Collection, end: End) -> usize {
    match end {
        End::Front => 0,
        End::Back => list.len(),
    }
}

pub(crate) async fn lindex(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let list = transaction.collection(args.at(1), Kind::List)?;
    let position = match list.is_empty() {
        true => None,
        false => position(&list, integer(args.at(2))?),
    };
    let item = position.and_then(|position| list.at(transaction, position));
    Show::Value.write_or_null(transaction, item, out);
    Ok(())
}

pub(crate) async fn lset(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let mut list = transaction.collection(args.at(1), Kind::List)?;
    if list.is_empty() {
        return Err(Error::new("ERR no such key"));
    }
    let position = position(&list, integer(args.at(2))?);
    let position = position.ok_or_else(|| Error::new("ERR index out of range"))?;
    let value = storing::value(transaction, args.at(3)).await?;
    list.replace(transaction, position, value)?;
    out.ok();
    Ok(transaction.save(args.at(1), list)?)
}

pub(crate) async fn lrange(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let (start, stop) = (integer(args.at(2))?, integer(args.at(3))?);
    let list = transaction.collection(args.at(1), Kind::List)?;
    let range = End::Front.between(&list, start, stop);
    out.array(range.len());
    let mut walk = Walk::new(&list, range, End::Front);
    Show::Value
        .flat()
        .write_all(transaction, &mut walk, out)
        .await
}

pub(crate) async fn ltrim(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let (start, stop) = (integer(args.at(2))?, integer(args.at(3))?);
    let mut list = transaction.collection(args.at(1), Kind::List)?;
    let kept = End::Front.between(&list, start, stop);
    out.ok();
    if kept.len() == list.len() {
        return Ok(());
    }
    if kept.is_empty() {
        return Ok(transaction.delete(args.at(1))?);
    }
    for dropped in [kept.end..list.len(), 0..kept.start] {
        if !dropped.is_empty() {
            list.remove_range(transaction, dropped).await?;
        }
    }
    Ok(transaction.save(args.at(1), list)?)
}
