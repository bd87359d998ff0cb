//! `hither serve`: runs the server until it is told to stop.

mod config_file;

use std::{env, io::Write, os::unix::ffi::OsStringExt, path::PathBuf};

use anyhow::Result;

use hither_server::{Server, Settings, human_size};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};

const EXAMPLES: &str = "\
The operator's password comes from HITHER_PASSWORD, or from `password` in the configuration file.
A flag overrides its variable, which overrides the file.

Examples:
  hither serve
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
    let mut signals = Signals::new([SIGINT, SIGTERM])?;

    let compiler = crate::Invocation::current().compiler();
    let compiler = compiler.with_engine_cache(settings.engine_cache.as_deref());
    let socket = settings.socket.clone();
    let server = Server::start(
        settings,
        password.as_deref(),
        compiler,
        hither_libraries::JAVASCRIPT_ENGINE,
    )?;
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
    places.extend(socket.map(|path| format!(", Unix socket at {}", path.display())));
    places.extend(
        server
            .tls_address()
            .map(|address| format!(", TLS on {address}")),
    );
    let mut message = format!(
        "Hither is ready on {places}\nData lives in memory only, and is lost when the server stops.\n"
    );
    if password.is_none() {
        message +=
            "There is no password, so only this machine may connect. HITHER_PASSWORD sets one.\n";
    }
    // The server is of use even where nobody reads its output.
    let _ = std::io::stdout().write_all(message.as_bytes());

    signals.forever().next();
    tracing::info!("stopping");
    Ok(())
}
