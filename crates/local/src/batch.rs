//! Commands whose replies stay encoded, for bindings that decode them into their own types.

use hither_commands::{DataCommand, Flags, Group, Spec};
use hither_resp::{OwnedArgs, Writer};
use hither_store::Mode;

use crate::{
    Result, Store,
    error::Fault,
    lane::{Lane, Plan},
    transaction::find,
};

/// As many keys as one prefetch takes.
const PREFETCHED_KEYS: usize = 32;

impl Store {
    /// Runs data commands as `EXEC` would, and adds their replies to `out`, which holds nothing of
    /// use after an error. If one of them may wait or publishes, it runs none and returns false.
    /// For Hither's own bindings.
    #[doc(hidden)]
    pub fn try_batch(&self, commands: &[OwnedArgs], out: &mut Writer) -> Result<bool> {
        if let [words] = commands {
            return self.try_one(words, out);
        }
        let found = commands.iter().map(find).collect::<Result<Vec<_>>>()?;
        if !found.iter().all(|(spec, ..)| is_plain(spec)) {
            return Ok(false);
        }
        let writes = found.iter().any(|(.., mode)| *mode == Mode::ReadWrite);
        let (mode, start) = (
            if writes {
                Mode::ReadWrite
            } else {
                Mode::ReadOnly
            },
            out.mark(),
        );
        self.0.run(Plan { mode, timed: true }, |lane| {
            out.rewind(start);
            for (index, (words, (spec, command, _))) in commands.iter().zip(&found).enumerate() {
                if index % PREFETCHED_KEYS == 0 {
                    let next = commands[index..].iter().take(PREFETCHED_KEYS);
                    lane.transaction.prefetch_records(
                        next.filter_map(|it| it.args().get(1)),
                        spec.group.is_collection(),
                    );
                }
                execute_or_take_back(lane, *command, words, out)?;
                lane.transaction.keep_up()?;
            }
            Ok(true)
        })
    }

    /// One command needs no savepoint: its failure is the transaction's.
    fn try_one(&self, words: &OwnedArgs, out: &mut Writer) -> Result<bool> {
        let ((spec, command, mode), start) = (find(words)?, out.mark());
        if !is_plain(spec) {
            return Ok(false);
        }
        let result = self.0.run(Plan { mode, timed: true }, |lane| {
            out.rewind(start);
            execute(lane, command, words, out)
        });
        if let Err(crate::Error::Command(text)) = result {
            out.rewind(start);
            out.error(text);
            return Ok(true);
        }
        result.map(|()| true)
    }
}

fn is_plain(spec: &Spec) -> bool {
    spec.group != Group::PubSub && !spec.flags.contains(Flags::BLOCKS)
}

fn execute(
    lane: &mut Lane,
    command: DataCommand,
    words: &OwnedArgs,
    out: &mut Writer,
) -> Result<(), Fault> {
    let keyspace = lane.transaction.keyspace();
    let running = hither_commands::execute(command, &mut lane.transaction, words.args(), out);
    let result = lane.attachment.drive(running);
    lane.transaction.select(keyspace);
    result??;
    Ok(lane.transaction.verdict()?)
}

/// A command's own error becomes its reply. Any other ends the attempt.
fn execute_or_take_back(
    lane: &mut Lane,
    command: DataCommand,
    words: &OwnedArgs,
    out: &mut Writer,
) -> Result<(), Fault> {
    let (savepoint, start) = (lane.transaction.savepoint(), out.mark());
    match execute(lane, command, words, out) {
        Ok(()) => lane.transaction.keep(savepoint),
        Err(Fault::Final(error)) if matches!(*error, crate::Error::Command(_)) => {
            lane.attachment.drive(lane.transaction.rewind(savepoint))?;
            out.rewind(start);
            out.error(error.to_string());
        }
        Err(fault) => return Err(fault),
    }
    Ok(())
}
