//! `hither restore`: puts tenants from a backup into a live server.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hither_client::Value;
use hither_journal::{BackupWriter, Saved, SavedTenant};
use serde_json::json;

use super::{open, remote::Operator, watching};
use crate::{
    output::Output,
    progress::{self, counted},
    target::Target,
};

const OPERATOR: &str = "default";
const EXAMPLES: &str = "\
It takes the operator's password, from HITHER_PASSWORD or the URL. Each tenant gets the keys, quotas,
logins and libraries of the backup. Its keys change all at once, and other tenants go on meanwhile.

Examples:
  hither restore all.hither
  hither restore all.hither --tenant shop --replace
  hither restore all.hither --tenant shop --as shop-yesterday";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file from `hither backup`, or the --dir of a server that has stopped
    file: PathBuf,
    /// Restores only this tenant; may be given several times [default: all]
    #[arg(long, value_name = "NAME")]
    tenant: Vec<String>,
    /// Gives the one tenant that is restored this name
    #[arg(long = "as", value_name = "NAME")]
    new_name: Option<String>,
    /// Overwrites tenants that exist
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

fn name_of(tenant: &SavedTenant) -> &str {
    &tenant.catalog.profile.name
}

pub fn run(args: Args) -> Result<()> {
    let saved = open(&args.file)?;
    let chosen = choose(&saved, &args)?;
    let operator = Operator::connect(&args.target)?;
    let target = |tenant| args.new_name.as_deref().unwrap_or(name_of(tenant));
    // What can be foreseen stops the work before any tenant has changed.
    let existing: Value = operator.query(("TENANT", "LIST"))?;
    let mut existing = (existing.as_slice().unwrap_or_default().iter())
        .filter_map(|it| it.field("name")?.as_str());
    let is_taken = |name: &&str| *name != OPERATOR && chosen.iter().any(|it| target(it) == *name);
    if let Some(name) = existing.find(is_taken).filter(|_| !args.replace) {
        bail!(
            "the server has a tenant {name}; --replace overwrites it, and --as restores it beside that"
        );
    }
    let total_bytes: u64 = chosen.iter().map(|it| it.bytes).sum();
    let bar = progress::bytes("Checking", 2 * total_bytes);
    watching(&saved, &bar, || {
        chosen
            .iter()
            .try_for_each(|tenant| saved.verify(tenant).map(drop))?;
        chosen.iter().enumerate().try_for_each(|(done, tenant)| {
            bar.set_prefix(target(tenant).to_owned());
            send(&operator, &saved, tenant, target(tenant), args.replace).with_context(|| {
                format!(
                    "cannot restore the tenant {}, after {} of {}",
                    target(tenant),
                    done,
                    chosen.len()
                )
            })
        })
    })?;
    bar.finish_and_clear();
    let tenants = counted(chosen.len() as u64, "tenant");
    let file = args.file.display().to_string();
    let names = Vec::from_iter(chosen.iter().map(|tenant| target(tenant)));
    let text = format!("Restored {tenants} from {file}.");
    Ok(args
        .output
        .result(text, json!({"file": file, "tenants": names}))?)
}

fn choose<'a>(saved: &'a Saved, args: &Args) -> Result<Vec<&'a SavedTenant>> {
    let is_saved = |name: &&String| saved.tenants.iter().any(|it| name_of(it) == *name);
    if let Some(name) = args.tenant.iter().find(|name| !is_saved(name)) {
        let file = args.file.display();
        bail!("{file} has no tenant {name}; `hither check {file}` lists those that it has");
    }
    let is_wanted = |it: &&SavedTenant| {
        args.tenant.is_empty() || args.tenant.iter().any(|name| name == name_of(it))
    };
    let mut chosen: Vec<_> = saved.tenants.iter().filter(is_wanted).collect();
    ensure!(
        args.new_name.is_none() || chosen.len() == 1,
        "--as names one tenant; choose it with --tenant"
    );
    // Only the server can tell whether the operator's tenant is in use, so that is tried first.
    chosen.sort_by_key(|it| name_of(it) != OPERATOR);
    Ok(chosen)
}

fn send(
    operator: &Operator,
    saved: &Saved,
    tenant: &SavedTenant,
    name: &str,
    replace: bool,
) -> Result<()> {
    let mut writer = BackupWriter::new(operator.file(0), "to the server".to_owned())?;
    writer.copy(saved, tenant)?;
    writer.finish()?;
    let result = operator.query(("TENANT", "RESTORE", name, replace.then_some("REPLACE")));
    result.map_err(|error| match error.code() {
        Some("BUSYKEY") => anyhow!("it is in use; --replace overwrites it"),
        _ => error.into(),
    })
}
