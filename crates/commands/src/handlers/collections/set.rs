//! The commands that add members to a set.

use hither_resp::{Args, Writer};
use hither_store::{Kind, Transaction};

use super::storing::check_members;
use crate::{Outcome, work::member_ns};

pub(crate) async fn sadd(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let mut set = transaction.collection(args.at(1), Kind::Set)?;
    check_members(transaction, args.skip(2), 1).await?;
    let mut added = 0;
    for member in args.skip(2) {
        added += i64::from(set.add(transaction, member)?);
        transaction.pace(member_ns(member)).await;
    }
    if added > 0 {
        transaction.save(args.at(1), set)?;
    }
    out.integer(added);
    Ok(())
}

pub(crate) async fn smove(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let (from, to, member) = (args.at(1), args.at(2), args.at(3));
    let mut source = transaction.collection(from, Kind::Set)?;
    if source.is_empty() {
        out.integer(0);
        return Ok(());
    }
    let mut destination = transaction.collection(to, Kind::Set)?;
    let is_member = source.find(transaction, member).is_some();
    if is_member && from != to {
        // The destination comes first, since its key may be too long to write.
        if destination.add(transaction, member)? {
            transaction.save(to, destination)?;
        }
        source.remove(transaction, member)?;
        transaction.save(from, source)?;
    }
    out.integer(is_member.into());
    Ok(())
}
