//! The server's log, on standard error.
//!
//! A thread that logs only formats its line and queues it, so a blocked reader holds up nobody.
//! Whatever is left out, because it came too fast or the queue was full, is counted in a later line.

mod line;
mod outbox;

use std::{env, io, panic, sync::Arc, thread, time::Duration};

use hither_server::{Live, LogFormat, LogLevel, OPERATOR_LOG};
use tracing::{
    Event, Level, Metadata, Subscriber,
    span::{Attributes, Id, Record},
    subscriber::Interest,
};

pub use self::line::Line;
use self::outbox::Outbox;

/// How long a start or an end waits for the lines so far to be read.
const PATIENCE: Duration = Duration::from_secs(2);

/// Writes out what is queued when it is dropped.
pub struct Log(Arc<Outbox>);

impl Log {
    /// Takes over the events and the panics of the whole process.
    pub fn start(level: Live<LogLevel>, format: LogFormat) -> anyhow::Result<Self> {
        let outbox = Arc::new(Outbox::new(format));
        let (writer, flusher) = (outbox.clone(), outbox.clone());
        let thread = thread::Builder::new().name("log".to_owned());
        thread.spawn(move || writer.keep_writing(io::stderr()))?;
        tracing::subscriber::set_global_default(Collector {
            level,
            outbox: outbox.clone(),
        })?;
        let wants_backtrace = env::var_os("RUST_BACKTRACE").is_some_and(|it| it != "0");
        let usual_hook = wants_backtrace.then(panic::take_hook);
        panic::set_hook(Box::new(move |panic| {
            let thread = thread::current();
            let thread = thread.name().unwrap_or_default();
            let place = panic.location().map(ToString::to_string);
            let cause = panic.payload_as_str();
            tracing::error!(thread, place, cause, "panicked, which is a bug in Hither");
            // Whoever asks for a backtrace gets it whole, as text, even if that has to wait.
            if let Some(hook) = &usual_hook {
                hook(panic);
            }
            // A worker goes on with its other tasks. Any other thread may take the process with it.
            if !thread.starts_with("worker") {
                flusher.flush(PATIENCE);
            }
        }));
        Ok(Self(outbox))
    }

    /// Waits a little for what is queued to be written.
    pub fn flush(&self) {
        self.0.flush(PATIENCE);
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.flush();
    }
}

struct Collector {
    level: Live<LogLevel>,
    outbox: Arc<Outbox>,
}

impl Subscriber for Collector {
    /// The level may change, so no answer holds for good.
    fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
        Interest::sometimes()
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let needed = match *metadata.level() {
            Level::ERROR => LogLevel::Error,
            Level::WARN => LogLevel::Warn,
            Level::INFO => LogLevel::Info,
            Level::DEBUG => LogLevel::Debug,
            Level::TRACE => return false,
        };
        metadata.is_event() && self.level.get() >= needed
    }

    fn event(&self, event: &Event<'_>) {
        let metadata = event.metadata();
        let kind = (metadata.target() != OPERATOR_LOG).then(|| metadata.callsite());
        self.outbox.offer(kind, || Line::of(event));
    }

    // No span is ever enabled.
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
