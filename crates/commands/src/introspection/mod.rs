//! What the table says about itself: `COMMAND`, `HELP` and the reference page.

pub(crate) mod docs;
pub(crate) mod getkeys;
pub(crate) mod help;
pub(crate) mod info;
pub(crate) mod list;
mod redis_names;
pub(crate) mod reference;
mod syntax;

use hither_resp::Writer;
use hither_store::Transaction;

use crate::Spec;

/// Describing one command, with its subcommands.
const DESCRIPTION_NS: usize = 10_000;

fn top_level() -> impl Iterator<Item = &'static Spec> {
    crate::all().filter(|spec| !spec.is_subcommand())
}

async fn describe_all(
    describe: fn(&Spec, &mut Writer),
    transaction: &mut Transaction,
    out: &mut Writer,
) {
    for spec in top_level() {
        describe(spec, out);
        transaction.pace(DESCRIPTION_NS).await;
    }
}

fn write_status_set(names: &[&str], out: &mut Writer) {
    out.set(names.len());
    for name in names {
        out.simple(name);
    }
}

/// The names whose conditions hold.
fn chosen(choices: &[(bool, &'static str)]) -> Vec<&'static str> {
    choices
        .iter()
        .filter_map(|&(holds, name)| holds.then_some(name))
        .collect()
}
