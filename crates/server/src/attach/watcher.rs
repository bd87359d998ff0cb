//! One attached client's task: it answers the client's notices until the client is gone, and then
//! recovers from whatever the client was doing.

use std::{
    future::poll_fn,
    io::{self, ErrorKind, IoSlice},
    os::fd::{AsRawFd, OwnedFd},
    pin::pin,
    sync::Arc,
    task::Poll,
    time::Duration,
};

use hither_store::{Error, Notice, Store, Transaction, dispose, yield_now};
use mio::Interest;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::report;
use crate::{
    capacity::Ticket,
    executor::{Task, sleep},
    net::Socket,
    tenants::Place,
};

pub(super) struct Watcher {
    pub socket: Socket,
    /// The socket alone would not do, since a child of the client may keep it open.
    pub pidfd: Option<OwnedFd>,
    pub task: Arc<Task>,
    pub store: Arc<Store>,
    /// What its count of losses was when the client got it.
    pub losses: u64,
    /// Remembers the rounds of a request for room.
    pub relief: Option<Box<Transaction>>,
    pub place: Place,
    pub pid: i32,
    pub _tickets: [Ticket; 2],
}

/// Stops a worker watching a pidfd, before that is closed.
struct Watching<'a>(&'a Task, usize, &'a OwnedFd, mio::Token);

impl Drop for Watching<'_> {
    fn drop(&mut self) {
        self.0
            .executor()
            .worker(self.1)
            .unwatch(self.2.as_raw_fd(), self.3);
    }
}

fn has_exited(pidfd: &OwnedFd) -> bool {
    poll(
        &mut [PollFd::new(pidfd, PollFlags::IN)],
        Some(&Timespec::default()),
    )
    .is_ok_and(|ready| ready > 0)
}

impl Watcher {
    pub async fn run(mut self) {
        let (pidfd, task) = (self.pidfd.take(), self.task.clone());
        let home = task.home();
        let watching = pidfd.as_ref().and_then(|pidfd| {
            let token =
                task.executor()
                    .worker(home)
                    .watch(pidfd.as_raw_fd(), &task, Interest::READABLE);
            Some(Watching(&task, home, pidfd, token.ok()?))
        });
        {
            let mut listening = pin!(self.listen());
            poll_fn(|context| match pidfd.as_ref().is_some_and(has_exited) {
                true => Poll::Ready(()),
                false => listening.as_mut().poll(context).map(drop),
            })
            .await;
        }
        drop(watching);
        self.recover().await;
        dispose((self.relief, self.store));
    }

    /// Returns once the client has closed its end, which it does only after unmapping the arena.
    async fn listen(&mut self) -> io::Result<()> {
        let (mut bytes, mut filled) = ([0; 256], 0);
        loop {
            match self.socket.read(&mut bytes[filled..]).await {
                Ok(0) => return Ok(()),
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
            let (notices, rest) = bytes[..filled].as_chunks();
            for &notice in notices {
                self.heed(Notice::decode(notice)).await?;
            }
            let rest = filled - rest.len()..filled;
            bytes.copy_within(rest.clone(), 0);
            filled = rest.len();
            yield_now().await;
        }
    }

    async fn heed(&mut self, notice: Notice) -> io::Result<()> {
        match notice {
            Notice::Changed => self.store.pass_on(0),
            Notice::FoundCorrupt => self.store.believe_corrupt(),
            Notice::NeedsDisk => {
                let reply = self.sync().await;
                self.answer(reply).await?;
            }
            Notice::Written { classes } => self.store.pass_on(classes),
            Notice::NeedsRoom {
                wanted_bytes,
                round,
            } => {
                let reply = match self.make_room(wanted_bytes, round).await {
                    true => "+OK\r\n".to_owned(),
                    false => format!(
                        "-OOM {}\r\n",
                        report::space(&self.place.tenant, wanted_bytes)
                    ),
                };
                self.answer(&reply).await?;
            }
        }
        Ok(())
    }

    async fn answer(&mut self, reply: &str) -> io::Result<()> {
        let mut rest = reply.as_bytes();
        while !rest.is_empty() {
            rest = &rest[self.socket.write(&[IoSlice::new(rest)]).await?..];
        }
        yield_now().await;
        Ok(())
    }

    async fn sync(&self) -> &'static str {
        let Some(ledger) = self.place.tenant.ledger() else {
            return "-MISCONF the server has no --dir, and keeps its data in memory only\r\n";
        };
        match ledger.sync(self.store.version(), self.losses).await {
            Ok(()) => "+OK\r\n",
            Err(_) => "-MISCONF the change may or may not last: the server could not save it\r\n",
        }
    }

    async fn make_room(&mut self, wanted_bytes: usize, round: u8) -> bool {
        let transaction = self
            .relief
            .get_or_insert_with(|| Box::new(Transaction::new(self.store.clone())));
        let relieved = transaction.relieve_client(wanted_bytes, round.into()).await;
        transaction.release();
        // It would keep a later arena alive for as long as this client keeps its old one.
        self.relief
            .take_if(|it| !Arc::ptr_eq(it.store(), &self.store));
        relieved || (round < u8::MAX && self.place.tenant.libraries.shed())
    }

    async fn recover(&self) {
        let (owner, name) = (self.place.owner, &self.place.tenant.name);
        if self.store.lock_owner() == Some(owner) {
            tracing::info!(
                tenant = name,
                "process {} died while writing; repairing",
                self.pid
            );
        }
        let mut transaction = Box::new(Transaction::new(self.store.clone()));
        loop {
            match transaction.recover_from(owner).await {
                Ok(()) | Err(Error::Corrupt) => return,
                // Another client has the lock. The name is not given out again until this is done.
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
    }
}
