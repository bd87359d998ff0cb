//! `hither serve`: runs the server until it is told to stop.

mod config_file;
mod environment;
mod log;
mod ready;
mod supervisor;

use std::{
    cell::RefCell,
    env,
    io::Write,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use hither_server::{LogFormat, Server, Settings};
use indicatif::ProgressDrawTarget;
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ},
    iterator::Signals,
};

use self::log::{Line, Log};
use crate::exit::Exit;

const EXAMPLES: &str = "\
The operator's password comes from HITHER_PASSWORD, or from `password` in the configuration file.
A flag overrides its variable, which overrides the file.

Examples:
  hither serve
  hither serve --dir /var/lib/hither --fsync always
  hither serve --config /etc/hither/hither.toml --log-format json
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
    let mut format = args.settings.log_format;
    let outcome = configure(&args).and_then(|(settings, filed_password)| {
        format = settings.log_format;
        let log = Log::start(settings.log_level.clone(), format)?;
        environment::warn_of_unknown_variables();
        let password = choose_password(args.config.as_deref().zip(filed_password));
        serve(&settings, password, &log)
    });
    outcome.map_err(|error| match format {
        LogFormat::Text => error,
        LogFormat::Json => {
            let line = Line::new(tracing::Level::ERROR, format!("{error:#}"));
            let _ = std::io::stderr().write_all(line.render(format).as_bytes());
            Exit::of(&error).because("")
        }
    })
}

/// The settings, and the password in the file.
fn configure(args: &Args) -> Result<(Settings, Option<String>)> {
    match &args.config {
        Some(path) => config_file::apply(path).map_err(|error| Exit::Usage.because(error)),
        None => Ok((args.settings.clone(), None)),
    }
}

/// The operator's password: that of the variable, or else that of the file.
fn choose_password(filed: Option<(&Path, String)>) -> Option<Vec<u8>> {
    let variable = env::var_os("HITHER_PASSWORD").filter(|password| !password.is_empty());
    let variable = variable.map(OsStringExt::into_vec);
    let Some((path, filed)) = filed else {
        return variable;
    };
    let file = path.display();
    if config_file::is_readable_by_all(path) {
        tracing::warn!(%file, "every user can read the password in this file; chmod o-r it");
    }
    // The other subcommands log in with that variable, so a shell may still have an old password.
    if variable.as_ref().is_some_and(|it| it != filed.as_bytes()) {
        tracing::warn!(%file, "HITHER_PASSWORD overrides the password in this file");
    }
    variable.or(Some(filed.into_bytes()))
}

fn serve(settings: &Settings, password: Option<Vec<u8>>, log: &Log) -> Result<()> {
    let signals = RefCell::new(Signals::new([SIGINT, SIGTERM])?);
    // Neither is a reason to stop serving: a file that reaches its limit is only a full disk, and a
    // hang-up comes from a closed terminal or a tool that rotates logs.
    for ignored in [SIGXFSZ, SIGHUP] {
        signal_hook::flag::register(ignored, std::sync::Arc::default())?;
    }

    let compiler = crate::Invocation::current().compiler();
    let compiler = compiler.with_engine_cache(settings.engine_cache.as_deref());
    let bar = crate::progress::bytes("Loading", 0);
    if settings.log_format == LogFormat::Json {
        bar.set_draw_target(ProgressDrawTarget::hidden());
    }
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
    // Whoever waits for the start can then read all of its warnings.
    log.flush();
    supervisor::notify("READY=1");
    let message = ready::message(&server, settings, password.is_some());
    // The server is of use even where nobody reads its output.
    let _ = std::io::stdout().write_all(message.as_bytes());

    signals.into_inner().forever().next();
    tracing::info!("stopping");
    supervisor::notify("STOPPING=1");
    server.close().context("the last writes may be lost")
}
