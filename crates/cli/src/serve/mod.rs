//! `hither serve`: runs the server until it is told to stop.

mod config_file;

use std::{cell::RefCell, env, io::Write, os::unix::ffi::OsStringExt, path::PathBuf};

use anyhow::{Context, Result};

use hither_server::{Server, Settings, human_size};
use signal_hook::{
    consts::{SIGINT, SIGTERM, SIGXFSZ},
    iterator::Signals,
};

use crate::progress::counted;

const EXAMPLES: &str = "\
The operator's password comes from HITHER_PASSWORD, or from `password` in the configuration file.
A flag overrides its variable, which overrides the file.

Examples:
  hither serve
  hither serve --dir /var/lib/hither --fsync always
  HITHER_PASSWORD=secret hither serve --bind 0.0.0.0 --memory 8GiB";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    settings: Settings,
    /// A TOML file whose keys are the names of these flags
    #[arg(long, env = "HITHER_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let (settings, filed_password) = match &args.config {
        Some(path) => config_file::apply(path)?,
        None => (args.settings, None),
    };
    let password = env::var_os("HITHER_PASSWORD").filter(|password| !password.is_empty());
    let password = password
        .map(OsStringExt::into_vec)
        .or(filed_password.map(String::into_bytes));
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .init();
    let signals = RefCell::new(Signals::new([SIGINT, SIGTERM])?);
    // A file that reaches its limit is a full disk, and no reason to stop serving reads.
    signal_hook::flag::register(SIGXFSZ, std::sync::Arc::default())?;

    let compiler = crate::Invocation::current().compiler();
    let compiler = compiler.with_engine_cache(settings.engine_cache.as_deref());
    let bar = crate::progress::bytes("Loading", 0);
    let progress = |done_bytes, total_bytes| {
        bar.set_length(total_bytes);
        bar.set_position(done_bytes);
        // Nothing has been written yet.
        if signals.borrow_mut().pending().next().is_some() {
            std::process::exit(0);
        }
    };
    let engine = hither_libraries::JAVASCRIPT_ENGINE;
    let server = Server::start(
        settings.clone(),
        password.as_deref(),
        compiler,
        engine,
        &progress,
    );
    bar.finish_and_clear();
    let server = server?;
    let mut message = format!(
        "Hither is ready on {}\n{}\n",
        places(&server, &settings),
        whereabouts(&server, &settings)
    );
    if password.is_none() {
        message +=
            "There is no password, so only this machine may connect. HITHER_PASSWORD sets one.\n";
    }
    // The server is of use even where nobody reads its output.
    let _ = std::io::stdout().write_all(message.as_bytes());

    signals.into_inner().forever().next();
    tracing::info!("stopping");
    server.close().context("the last writes may be lost")
}

fn places(server: &Server, settings: &Settings) -> String {
    let mut places = server.address().to_string();
    places += &format!(
        " with {} {}",
        server.workers(),
        if server.workers() == 1 {
            "worker"
        } else {
            "workers"
        }
    );
    places += &format!(" and {} of memory", human_size(server.memory_bytes()));
    places.extend(
        settings
            .socket
            .as_ref()
            .map(|path| format!(", Unix socket at {}", path.display())),
    );
    places.extend(
        server
            .tls_address()
            .map(|address| format!(", TLS on {address}")),
    );
    places
}

fn whereabouts(server: &Server, settings: &Settings) -> String {
    let (Some(directory), Some(found)) = (&settings.dir, server.recovered()) else {
        return "Data lives in memory only, and is lost when the server stops.".to_owned();
    };
    let fsync = settings.fsync.unwrap_or_default().name();
    let kept = format!(
        "Data is kept in {} with --fsync {fsync}.",
        directory.display()
    );
    match found.tenants {
        0 => kept,
        tenants => format!(
            "{kept} Loaded {} of {} in {:.2} s.",
            counted(found.keys, "key"),
            counted(tenants as u64, "tenant"),
            found.time.as_secs_f64()
        ),
    }
}
