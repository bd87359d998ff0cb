//! The `HELP` subcommands, from the table.

use hither_resp::{Args, Writer};
use hither_store::Transaction;

use crate::{Error, Outcome, Spec, find};

pub(crate) async fn help(_: &mut Transaction, args: Args<'_>, out: &mut Writer) -> Outcome {
    reply_help(find(args.at(0)).ok_or_else(Error::syntax)?, out);
    Ok(())
}

/// Replies with the usage and summary of each of `command`'s subcommands, one line to a status.
pub fn reply_help(command: &Spec, out: &mut Writer) {
    out.array(1 + 2 * command.subcommands().count());
    out.simple(format!("{} has these subcommands:", command.usage()));
    for subcommand in command.subcommands() {
        out.simple(&subcommand.usage()[command.name.len() + 1..]);
        out.simple(format!("    {}", subcommand.summary));
    }
}
