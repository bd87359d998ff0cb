//! `HSCAN`, `SSCAN` and `ZSCAN`. A packed collection comes whole, and a tree a leaf at a time.

use hither_resp::{Args, Writer};
use hither_store::{Kind, Transaction};

use super::{Show, storing::Copied};
use crate::{
    Outcome,
    handlers::scan_options::{ScanOptions, cursor, finish_page},
    reply::Meter,
    work::{ITEM_NS, MEMBER_NS, copy_ns},
};

pub(crate) async fn scan(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    kind: Kind,
) -> Outcome {
    let mut cursor = cursor(args.at(2))?;
    let collection = transaction.collection(args.at(1), kind)?;
    let start = out.mark();
    if collection.is_empty() {
        finish_page(start, 0, 0, out);
        return Ok(());
    }
    let chosen = ScanOptions::parse(transaction, args.skip(3), Some(kind)).await?;
    let show = match Show::whole(kind) {
        _ if chosen.members_only => Show::Member,
        Show::MemberAndScore => Show::MemberAndScoreText,
        whole => whole,
    };
    let (mut meter, mut copy) = (Meter::new(out), Copied::default());
    let (mut met, mut written) = (0, 0);
    loop {
        let mut items;
        (items, cursor) = collection.scan(transaction, cursor);
        while let Some(item) = items.next(transaction) {
            let member = copy.of(item.member(transaction));
            if chosen.glob.matches(transaction, member).await {
                show.write(transaction, item, out);
                written += show.width();
            }
            met += 1;
            meter
                .count(transaction, ITEM_NS + copy_ns(member.len()), out)
                .await?;
        }
        meter.count(transaction, MEMBER_NS, out).await?;
        if cursor == 0 || met >= chosen.count {
            finish_page(start, cursor, written, out);
            return Ok(());
        }
    }
}
