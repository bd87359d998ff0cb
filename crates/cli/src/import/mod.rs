//! `hither import`: copies a live Redis or Valkey into a tenant.
//!
//! One thread scans the source and reads small keys in batches, while this one writes them and copies
//! large keys in pieces. A key appears in the tenant whole or not at all.

mod facts;
mod kind;
mod large;
mod reader;
mod report;
mod writer;

use std::{
    io::IsTerminal,
    path::PathBuf,
    sync::mpsc::{Receiver, sync_channel},
    thread,
};

use anyhow::{Context, Result, ensure};
use hither_client::{Client, Options, Protocol};
use indicatif::{ProgressBar, ProgressStyle};

pub use self::report::Incomplete;
use self::{
    facts::Facts,
    reader::{Batch, Source},
    report::Report,
    writer::Writer,
};
use crate::{exit::Exit, output::print, target::Target};

const NOTES: &str = "\
The source is only read. The tenant is the user in --url. The exit code is 0 if everything was
carried over, 3 if the report names something that was not, and another if the import broke off.

Examples:
  hither import redis://old.example:6379 --url redis://shop@127.0.0.1:6380
  hither import redis://old.example --match 'user:*' --replace --omissions omitted.txt";

#[derive(clap::Args)]
#[command(after_help = NOTES)]
pub struct Args {
    /// The server to copy: redis://[[USER]:PASSWORD@]HOST[:PORT], rediss://... or unix:///PATH.
    /// Without a password in the URL, that in HITHER_SOURCE_PASSWORD is used
    source: String,
    #[command(flatten)]
    target: Target,
    /// Overwrites keys that the tenant has already, which are otherwise kept
    #[arg(long)]
    replace: bool,
    /// Copies only this database. It can be given more than once
    #[arg(long, value_name = "NUMBER")]
    database: Vec<usize>,
    /// Copies only the keys that match a glob pattern
    #[arg(long = "match", value_name = "PATTERN", default_value = "*")]
    pattern: String,
    /// Lists every key that was not carried over in this file
    #[arg(long, value_name = "FILE")]
    omissions: Option<PathBuf>,
    /// Prints the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let mut client = connect_source(&args.source)?;
    let source = Facts::of(&mut client).context("cannot read INFO of the source")?;
    let mut target = args.target.connect()?;
    let before = Facts::of(&mut target).context("cannot read INFO of the server in --url")?;
    check_ends(&source, &before)?;

    let mut report = Report::new(args.omissions.as_deref())?;
    report.libraries = facts::libraries(&mut client);
    report.is_cluster_node = source.field("cluster_enabled") == Some("1");
    let mut databases = source.databases();
    databases.retain(|it| args.database.is_empty() || args.database.contains(&it.number));
    let progress = progress_bar(databases.iter().map(|it| it.keys).sum(), &args.pattern);

    let (scanner, second) = (
        Source::new(client),
        Source::new(connect_source(&args.source)?),
    );
    let mut writer = Writer::new(target, args.replace);
    let outcome = thread::scope(|scope| {
        let (sender, batches) = sync_channel(2);
        let reading = scope.spawn(|| scanner.scan(&databases, &args.pattern, sender));
        let written = write_all(batches, second, &mut writer, &mut report, &progress);
        let read = reading
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        written.and(read.context("cannot read the source"))
    });
    progress.finish_and_clear();
    if let Ok(after) = Facts::of(&mut writer.client) {
        report.evicted_keys = after
            .number("evicted_keys")
            .saturating_sub(before.number("evicted_keys"));
    }
    print(if args.json {
        report.json(outcome.is_ok())
    } else {
        report.text()
    })?;
    outcome.context("the import broke off, and running it again goes on from here")?;
    report.finish()
}

fn connect_source(url: &str) -> Result<Client> {
    // RESP2 is what every version and proxy speaks.
    let mut options = Options::from_url(url)?
        .protocol(Protocol::Resp2)
        .auto_reconnect(false);
    if let Ok(password) = std::env::var("HITHER_SOURCE_PASSWORD")
        && !password.is_empty()
        && !options.has_password()
    {
        options = options.password(password);
    }
    let mut client = options.connect().context("cannot use the source")?;
    if client
        .command("PING")
        .is_err_and(|error| error.code() == Some("NOAUTH"))
    {
        let advice =
            "the source wants a password; set HITHER_SOURCE_PASSWORD, or put it in its URL";
        return Err(Exit::Refused.because(advice));
    }
    // Where the source knows this, reading a key does not save it from eviction.
    let _ = client.command(("CLIENT", "NO-TOUCH", "ON"));
    Ok(client)
}

/// Makes sure that nothing is written to the source, even if the two URLs were mixed up.
fn check_ends(source: &Facts, target: &Facts) -> Result<()> {
    ensure!(
        target.field("server_name") == Some("hither"),
        "the server in --url is not Hither; the source comes first, and --url names where to copy it"
    );
    let is_same = ["run_id", "tenant"]
        .iter()
        .all(|name| source.field(name) == target.field(name));
    ensure!(
        !is_same,
        "the source and --url are the same tenant of the same server"
    );
    ensure!(
        source.selected == 0 && target.selected == 0,
        "each key keeps its database, so the URLs must name none; --database copies only one"
    );
    Ok(())
}

fn progress_bar(keys: u64, pattern: &str) -> ProgressBar {
    if !std::io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    // How many keys match is not known until the end.
    let template = match pattern {
        "*" => "{bar:30} {human_pos}/{human_len} keys, {eta} left {wide_msg}",
        _ => "{spinner} {human_pos} keys {wide_msg}",
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let progress = ProgressBar::new(keys).with_style(style);
    progress.enable_steady_tick(std::time::Duration::from_millis(200));
    progress
}

/// Dropping `batches`, on any way out, stops the reader.
fn write_all(
    batches: Receiver<Batch>,
    mut source: Source,
    writer: &mut Writer,
    report: &mut Report,
    progress: &ProgressBar,
) -> Result<()> {
    let mut selected = None;
    for batch in batches {
        let (database, count) = (batch.database, batch.items.len() + batch.settled.len());
        if selected.replace(database.number) != Some(database.number) {
            report.enter(database.number);
            if database.fits() {
                source
                    .select(database.number)
                    .context("cannot read the source")?;
                writer.select(database.number)?;
            }
        }
        for (key, outcome) in batch.settled {
            report.note(&key, outcome)?;
        }
        for (item, outcome) in batch.items.iter().zip(writer.write(&batch.items)?) {
            report.note(&item.key, outcome)?;
        }
        progress.inc(count as u64);
        for key in batch.large {
            let outcome = large::copy(&key, database, &mut source, writer, progress)?;
            report.note(&key, outcome)?;
            progress.set_message("");
            progress.inc(1);
        }
    }
    Ok(())
}
