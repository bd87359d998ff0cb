//! `hither backup`: copies tenants from a live server into one file.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use hither_client::Value;
use hither_journal::{BackupWriter, LocalFile, Saved};
use hither_server::human_size;
use serde_json::json;

use super::{remote::Operator, watching};
use crate::{
    output::Output,
    progress::{self, counted},
    target::Target,
};

const EXAMPLES: &str = "\
It takes the operator's password, from HITHER_PASSWORD or the URL. Each tenant is copied as of one
moment, with its quotas, logins and libraries, while the server goes on.

Examples:
  hither backup all.hither
  hither backup shop.hither --tenant shop";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to write. It appears only once it is complete
    file: PathBuf,
    /// Copies only this tenant; may be given several times [default: all]
    #[arg(long, value_name = "NAME")]
    tenant: Vec<String>,
    /// Overwrites the file if it exists
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let shown = args.file.display().to_string();
    ensure!(
        !args.file.is_dir(),
        "{shown} is a directory; name the file to write"
    );
    ensure!(
        args.replace || !args.file.exists(),
        "{shown} exists; --replace overwrites it"
    );
    let operator = Operator::connect(&args.target)?;
    let mut names = match args.tenant.is_empty() {
        true => all_tenants(&operator)?,
        false => args.tenant.clone(),
    };
    names.sort();
    names.dedup();
    let directory =
        (args.file.parent().filter(|it| !it.as_os_str().is_empty())).unwrap_or(Path::new("."));
    let failed = || format!("cannot write {shown}");
    let draft = tempfile::NamedTempFile::new_in(directory).with_context(failed)?;
    let file = Arc::new(LocalFile(draft.as_file().try_clone()?));
    let (mut writer, mut keys, mut tenants) = (BackupWriter::new(file, shown.clone())?, 0, 0);
    for (index, name) in names.iter().enumerate() {
        let label = format!("{name} ({} of {})", index + 1, names.len());
        match copy(&operator, name, label, &mut writer) {
            Ok(count) => (keys, tenants) = (keys + count, tenants + 1),
            // One that was dropped since the list was made is no longer one of all.
            Err(error)
                if args.tenant.is_empty() && error.to_string().contains("no such tenant") => {}
            Err(error) => return Err(error.context(format!("cannot back up the tenant {name}"))),
        }
    }
    let bytes = writer.finish()?;
    draft.as_file().sync_all().with_context(failed)?;
    let kept = match args.replace {
        true => draft.persist(&args.file),
        false => draft.persist_noclobber(&args.file),
    };
    kept.map_err(|error| error.error).with_context(failed)?;
    fs::File::open(directory)
        .and_then(|it| it.sync_all())
        .with_context(failed)?;
    let data = json!({"file": shown, "tenants": tenants, "keys": keys, "bytes": bytes});
    let size = human_size(bytes as usize);
    let (keys, tenants) = (counted(keys, "key"), counted(tenants, "tenant"));
    let text = format!("Wrote {keys} of {tenants} to {shown} ({size}).");
    Ok(args.output.result(text, data)?)
}

fn all_tenants(operator: &Operator) -> Result<Vec<String>> {
    let tenants: Value = operator.query(("TENANT", "LIST"))?;
    let name = |tenant: &Value| Some(tenant.field("name")?.as_str()?.to_owned());
    (tenants
        .as_slice()
        .and_then(|all| all.iter().map(name).collect()))
    .context("the server's list of tenants is not as expected")
}

/// Returns the number of keys.
fn copy(operator: &Operator, name: &str, label: String, writer: &mut BackupWriter) -> Result<u64> {
    let bar = progress::bytes(label, 0);
    bar.enable_steady_tick(Duration::from_millis(200));
    let (size, keys): (u64, u64) = operator.query(("TENANT", "BACKUP", name))?;
    let saved = Saved::in_backup(operator.file(size), "the server's backup".to_owned())?;
    let tenant = saved
        .tenants
        .first()
        .context("the server's backup is empty")?;
    bar.set_length(tenant.bytes);
    watching(&saved, &bar, || writer.copy(&saved, tenant))?;
    Ok(keys)
}
