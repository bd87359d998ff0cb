//! `hither check`: reads every record of a directory or a backup, and changes nothing.

use std::path::PathBuf;

use anyhow::Result;
use comfy_table::{Table, presets::NOTHING};
use hither_server::human_size;

use super::{open, watching};
use crate::{
    output::print,
    progress::{self, counted},
};

#[derive(clap::Args)]
#[command(
    after_help = "The exit code is 0 if a server would start from it, and 1 if it is damaged."
)]
pub struct Args {
    /// A server's --dir, or a file from `hither backup`
    #[arg(value_name = "DIR")]
    path: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let saved = open(&args.path)?;
    let bar = progress::bytes("Checking", saved.tenants.iter().map(|it| it.bytes).sum());
    let mut table = Table::new();
    table.load_preset(NOTHING);
    table.set_header(["tenant", "records", "size", "libraries", "logins"]);
    watching(&saved, &bar, || {
        saved.tenants.iter().try_for_each(|tenant| {
            let catalog = &tenant.catalog;
            table.add_row([
                catalog.profile.name.clone(),
                saved.verify(tenant)?.changes.to_string(),
                human_size(tenant.bytes as usize),
                catalog.libraries.len().to_string(),
                catalog.profile.logins.len().to_string(),
            ]);
            anyhow::Ok(())
        })
    })?;
    bar.finish_and_clear();
    for (file, bytes) in saved.files() {
        print(format!("{file}: {}", human_size(bytes as usize)))?;
    }
    print(table.trim_fmt())?;
    if let Some(torn) = saved.torn_tail() {
        print(format!(
            "warning: {} has a torn tail of {} bytes at offset {}, which a start cuts off",
            torn.file, torn.bytes, torn.offset
        ))?;
    }
    let tenants = counted(saved.tenants.len() as u64, "tenant");
    Ok(print(format!(
        "{} is sound, and has {tenants}.",
        args.path.display()
    ))?)
}
