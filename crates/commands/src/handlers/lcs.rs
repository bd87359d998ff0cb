//! `LCS`. Its table is charged to the tenant before it is made.

use hither_limits::commands::{LCS_CELLS, UNCHARGED_BYTES};
use hither_resp::{Args, Writer};
use hither_store::{Entry, Transaction};

use super::{
    kinds::get_string,
    subsequence::{Run, Table},
};
use crate::{Budget, Error, Options, Outcome, integer, work::WORD_NS};

/// The most that one run takes, in the list of runs and in the reply together.
const RUN_BYTES: usize = 128;

#[derive(Default)]
struct LcsOptions {
    length_only: bool,
    positions: bool,
    run_lengths: bool,
    shortest_run: usize,
}

impl LcsOptions {
    async fn parse(transaction: &mut Transaction, words: Args<'_>) -> Result<Self, Error> {
        let mut chosen = Self::default();
        let mut options = Options::new(words);
        while let Some(option) = options.next(transaction).await {
            match option.name() {
                b"len" => chosen.length_only = true,
                b"idx" => chosen.positions = true,
                b"withmatchlen" => chosen.run_lengths = true,
                b"minmatchlen" => chosen.shortest_run = integer(options.value()?)?.max(0) as usize,
                _ => return Err(Error::syntax()),
            }
        }
        if chosen.length_only && chosen.positions {
            let text = "ERR If you want both the length and indexes, please just use IDX.";
            return Err(Error::new(text));
        }
        Ok(chosen)
    }
}

pub(crate) async fn lcs(
    transaction: &mut Transaction,
    args: Args<'_>,
    out: &mut Writer,
) -> Outcome {
    let strings = [
        operand(transaction, args.at(1))?,
        operand(transaction, args.at(2))?,
    ];
    let chosen = LcsOptions::parse(transaction, args.skip(3)).await?;
    let lengths = strings.map(|string| string.map_or(0, |string| string.len()));
    if (lengths[0] + 1).saturating_mul(lengths[1] + 1) > LCS_CELLS {
        return Err(Error::new(
            "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len",
        ));
    }

    let mut budget = Budget::new(out);
    let (mut length, mut runs) = (0, Vec::new());
    if let [Some(first), Some(second)] = strings {
        let traceable = !chosen.length_only;
        let run_bytes = usize::from(traceable) * lengths[0].min(lengths[1]) * RUN_BYTES;
        let table_bytes = Table::bytes([first, second], traceable);
        budget.cover(transaction, out, table_bytes + run_bytes)?;
        let table = Table::fill(transaction, [first, second], traceable).await;
        length = table.length;
        if traceable {
            runs = table.runs(transaction).await;
        }
        if table_bytes > UNCHARGED_BYTES {
            hither_store::dispose(table);
        }
    }

    if chosen.length_only {
        out.integer(length as i64);
    } else if chosen.positions {
        runs.retain(|run| run.length >= chosen.shortest_run);
        out.map(2);
        out.bulk("matches");
        write_positions(transaction, &runs, chosen.run_lengths, out).await;
        out.bulk("len");
        out.integer(length as i64);
    } else {
        out.begin_bulk(length);
        for run in runs.iter().rev() {
            let first = strings[0].map_or(&[][..], |first| transaction.bytes(first));
            out.raw(&first[run.starts[0]..][..run.length]);
            transaction.pace(WORD_NS).await;
        }
        out.end_bulk();
    }
    Ok(())
}

fn operand(transaction: &mut Transaction, key: &[u8]) -> Result<Option<Entry>, Error> {
    get_string(transaction, key)
        .map_err(|_| Error::new("ERR The specified keys must contain string values"))
}

async fn write_positions(
    transaction: &mut Transaction,
    runs: &[Run],
    with_lengths: bool,
    out: &mut Writer,
) {
    out.array(runs.len());
    for run in runs {
        out.array(2 + usize::from(with_lengths));
        for start in run.starts {
            out.array(2);
            out.integer(start as i64);
            out.integer((start + run.length - 1) as i64);
        }
        if with_lengths {
            out.integer(run.length as i64);
        }
        transaction.pace(5 * WORD_NS).await;
    }
}
