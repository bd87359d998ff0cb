//! One process's hold on one arena.
//!
//! The socket stays open for as long as the arena is mapped, which views may prolong: the server
//! takes its closing, like the death of the process, as the sign to free everything that it held.

use std::{
    net::Shutdown,
    os::{fd::AsFd, unix::net::UnixStream},
    pin::pin,
    process,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    task::{Context, Poll, Waker},
    thread,
    time::Duration,
};

use hither_resp::Value;
use hither_store::{Lifeline, Notice, Observer, take_stalled};
use parking_lot::Mutex;

use crate::{Error, Options, Result, calls::Connections, error::Fault, handshake};

const STALL: Duration = Duration::from_micros(50);

struct Line {
    socket: UnixStream,
    /// Held from a question until its answer.
    asking: Mutex<()>,
    /// The commits up to here are known to be on disk.
    synced_version: AtomicU64,
    process_id: u32,
}

impl Line {
    fn tell(&self, notice: Notice) {
        // If the server is gone, the lifeline says so.
        let _ = handshake::send(&self.socket, &notice.encode());
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        // Closing is not enough while a child has the socket too, and a child must leave it alone.
        if process::id() == self.process_id {
            let _ = self.socket.shutdown(Shutdown::Both);
        }
    }
}

struct Doorbell(Arc<Line>);

impl Observer for Doorbell {
    fn changed(&self) {
        self.0.tell(Notice::Changed);
    }

    fn grew(&self) {
        self.0.tell(Notice::Changed);
    }

    fn awaited(&self, classes: u32) {
        self.0.tell(Notice::Written { classes });
    }
}

pub(crate) struct Attachment {
    // The arena is unmapped before the line is closed.
    pub store: Arc<hither_store::Store>,
    pub connections: Connections,
    #[cfg(feature = "sandbox")]
    pub libraries: crate::calls::Libraries,
    lifeline: Lifeline,
    line: Arc<Line>,
}

impl Attachment {
    pub fn new(options: &Options) -> Result<Arc<Self>> {
        let grant = handshake::request(options)?;
        let line = Arc::new(Line {
            socket: grant.socket,
            asking: Mutex::new(()),
            synced_version: AtomicU64::new(0),
            process_id: process::id(),
        });
        let lifeline = Lifeline::watch(grant.lifeline.as_fd())?;
        let store = hither_store::Store::attach(grant.arena, grant.owner, Doorbell(line.clone()))?;
        Ok(Arc::new(Self {
            store,
            connections: Connections::default(),
            #[cfg(feature = "sandbox")]
            libraries: Default::default(),
            lifeline,
            line,
        }))
    }

    /// Whether it is this process's own, and the tenant's data is still here.
    pub fn is_current(&self) -> bool {
        self.store
            .open()
            .is_some_and(|_open| !self.store.is_retired())
    }

    #[inline(always)]
    pub fn check_server(&self) -> Result<()> {
        if self.lifeline.is_alive() {
            Ok(())
        } else {
            Err(Error::ServerGone)
        }
    }

    /// Runs one of the store's futures on this thread, for as long as the server lives.
    #[inline]
    pub fn drive<T>(&self, future: impl Future<Output = T>) -> Result<T, Fault> {
        let mut future = pin!(future);
        loop {
            if let Poll::Ready(result) = future
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()))
            {
                return Ok(result);
            }
            self.check_server()?;
            if take_stalled() {
                crate::waiting::wait(|| thread::sleep(STALL));
            }
        }
    }

    /// Waits until every commit so far is on disk.
    #[cold]
    pub fn sync(&self) -> Result<()> {
        let version = || self.store.open().map_or(0, |_open| self.store.version());
        let wanted = version();
        crate::waiting::wait(|| {
            // One answer serves all the threads that committed before the question.
            let _asking = self.line.asking.lock();
            if self.line.synced_version.load(Relaxed) >= wanted.max(1) {
                return Ok(());
            }
            let asked = version();
            self.line.tell(Notice::NeedsDisk);
            match handshake::receive(&self.line.socket) {
                Ok((Value::Error(reason), _)) => Err(Error::Unsaved(
                    reason.trim_start_matches("MISCONF ").to_owned(),
                )),
                Ok(_) => {
                    self.line.synced_version.store(asked, Relaxed);
                    Ok(())
                }
                Err(_) => Err(Error::ServerGone),
            }
        })
    }

    /// Lets a server with a journal rebuild the tenant.
    pub fn report_corruption(&self) {
        self.line.tell(Notice::FoundCorrupt);
    }

    /// Has the server free, compact or evict until `wanted_bytes` may fit.
    pub fn ask_for_room(&self, wanted_bytes: usize, round: u8) -> Result<()> {
        crate::waiting::wait(|| self.await_room(wanted_bytes, round))
    }

    fn await_room(&self, wanted_bytes: usize, round: u8) -> Result<()> {
        let _asking = self.line.asking.lock();
        self.line.tell(Notice::NeedsRoom {
            wanted_bytes,
            round,
        });
        match handshake::receive(&self.line.socket) {
            Ok((Value::Error(reason), _)) => Err(Error::OutOfMemory(
                reason.trim_start_matches("OOM ").to_owned(),
            )),
            Ok(_) => Ok(()),
            // The next attempt finds out what has become of the tenant.
            Err(_) if !self.is_current() => Ok(()),
            Err(_) => Err(Error::ServerGone),
        }
    }
}
