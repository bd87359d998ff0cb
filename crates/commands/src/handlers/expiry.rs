//! The commands that set, show and remove deadlines.

use hither_resp::{Args, Writer};
use hither_store::Transaction;

use super::deadline::{self, Unit};
use crate::{Error, Keyword, Outcome, work::WORD_NS};

/// What must hold of the current deadline. A key without one counts as expiring never.
#[derive(Default)]
struct Conditions {
    none_yet: bool,
    has_one: bool,
    later: bool,
    earlier: bool,
}

impl Conditions {
    async fn parse(transaction: &mut Transaction, words: Args<'_>) -> Result<Self, Error> {
        let mut chosen = Self::default();
        for word in words {
            match Keyword::new(word).name() {
                b"nx" => chosen.none_yet = true,
                b"xx" => chosen.has_one = true,
                b"gt" => chosen.later = true,
                b"lt" => chosen.earlier = true,
                _ => return Err(Error::quoting("ERR Unsupported option ", word, "")),
            }
            transaction.pace(WORD_NS).await;
        }
        let clash = if chosen.none_yet && (chosen.has_one || chosen.later || chosen.earlier) {
            "NX and XX, GT or LT"
        } else if chosen.later && chosen.earlier {
            "GT and LT"
        } else {
            return Ok(chosen);
        };
        Err(Error::new(format!(
            "ERR {clash} options at the same time are not compatible"
        )))
    }

    fn allow(&self, current_ms: Option<u64>, new_ms: u64) -> bool {
        let Some(current_ms) = current_ms else {
            return !self.has_one && !self.later;
        };
        !self.none_yet
            && (!self.later || new_ms > current_ms)
            && (!self.earlier || new_ms < current_ms)
    }
}

pub(crate) async fn expire(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    unit: Unit,
    command: &str,
) -> Outcome {
    let conditions = Conditions::parse(transaction, args.skip(3)).await?;
    let deadline_ms = unit.deadline_ms(args.at(2), transaction.now_ms(), command)?;
    let deadline_ms = deadline_ms.max(0).cast_unsigned();
    let entry = transaction.get(args.at(1));
    let entry = entry.filter(|entry| conditions.allow(entry.deadline_ms(), deadline_ms));
    if let Some(entry) = entry {
        deadline::set(transaction, args.at(1), entry, deadline_ms)?;
    }
    out.integer(entry.is_some().into());
    Ok(())
}

pub(crate) async fn show(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
    unit: Unit,
) -> Outcome {
    out.integer(
        match transaction.get(args.at(1)).map(|entry| entry.deadline_ms()) {
            None => -2,
            Some(None) => -1,
            Some(Some(deadline_ms)) => unit.express(deadline_ms, transaction.now_ms()),
        },
    );
    Ok(())
}

pub(crate) async fn persist(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let removed = match transaction.get(args.at(1)) {
        Some(entry) => deadline::remove(transaction, args.at(1), entry)?,
        None => false,
    };
    out.integer(removed.into());
    Ok(())
}
