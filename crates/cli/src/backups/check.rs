//! `hither check`: reads every record of a directory or a backup, and changes nothing.

use std::path::PathBuf;

use anyhow::Result;
use comfy_table::{Table, presets::NOTHING};
use hither_journal::Saved;
use hither_server::human_size;
use serde_json::{Value, json};

use super::{open, watching};
use crate::{
    output::Output,
    progress::{self, counted},
};

const EXAMPLES: &str = "\
The exit code is 0 if a server would start from it, and 1 if it is damaged.

Examples:
  hither check /var/lib/hither
  hither check all.hither --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A server's --dir, or a file from `hither backup`
    path: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let saved = open(&args.path)?;
    let bar = progress::bytes("Checking", saved.tenants.iter().map(|it| it.bytes).sum());
    let records = watching(&saved, &bar, || {
        let verified = saved.tenants.iter().map(|tenant| saved.verify(tenant));
        verified
            .map(|it| Ok(it?.changes))
            .collect::<Result<Vec<_>>>()
    })?;
    bar.finish_and_clear();
    let tenants = counted(saved.tenants.len() as u64, "tenant");
    let (details, path) = (text(&saved, &records), args.path.display());
    let text = format!("{details}{path} is sound, and has {tenants}.");
    Ok(args.output.result(text, data(&saved, &records))?)
}

fn text(saved: &Saved, records: &[u64]) -> String {
    let file = |(file, bytes)| format!("{file}: {}\n", human_size(bytes as usize));
    let mut text = String::from_iter(saved.files().map(file));
    let mut table = Table::new();
    table.load_preset(NOTHING);
    table.set_header(["tenant", "records", "size", "libraries", "logins"]);
    for (tenant, records) in saved.tenants.iter().zip(records) {
        let catalog = &tenant.catalog;
        table.add_row([
            catalog.profile.name.clone(),
            records.to_string(),
            human_size(tenant.bytes as usize),
            catalog.libraries.len().to_string(),
            catalog.profile.logins.len().to_string(),
        ]);
    }
    text += &(table.trim_fmt() + "\n");
    text.extend(saved.torn_tail().map(|torn| {
        format!(
            "warning: {} has a torn tail of {} bytes at offset {}, which a start cuts off\n",
            torn.file, torn.bytes, torn.offset
        )
    }));
    text
}

fn data(saved: &Saved, records: &[u64]) -> Value {
    let files = (saved.files()).map(|(file, bytes)| json!({"file": file, "bytes": bytes}));
    let tenants = saved.tenants.iter().zip(records).map(|(tenant, records)| {
        let (catalog, profile) = (&tenant.catalog, &tenant.catalog.profile);
        json!({
            "name": profile.name, "records": records, "bytes": tenant.bytes,
            "libraries": catalog.libraries.len(), "logins": profile.logins.len(),
        })
    });
    let torn_tail = (saved.torn_tail())
        .map(|torn| json!({"file": torn.file, "offset": torn.offset, "bytes": torn.bytes}));
    json!({"files": Vec::from_iter(files), "tenants": Vec::from_iter(tenants), "torn_tail": torn_tail})
}
