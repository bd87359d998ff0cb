//! The commands that need the socket itself: `WAITKEY` watches it while it sleeps, and `ATTACH`
//! takes it over. Earlier replies have been sent when they run.

use std::{
    future::poll_fn,
    io::{self, ErrorKind},
    pin::pin,
    task::Poll,
    time::{Duration, Instant},
};

use hither_commands::{Error, Route, ServerCommand, Spec};
use hither_resp::Args;
use hither_store::Mode;

use super::{Connection, member::Member, session::Session};
use crate::{attach, executor::within, net::Socket};

impl Session {
    /// Whether this request is one of these, and may run now.
    #[inline]
    pub(super) fn needs_socket(&self, spec: &Spec) -> bool {
        matches!(
            spec.route,
            Route::Server(ServerCommand::Attach | ServerCommand::WaitKey)
        ) && self
            .member
            .as_ref()
            .is_some_and(|member| member.role.allows(spec) && !member.multi.is_open())
    }
}

impl Connection {
    pub(super) async fn run_socket_command(&mut self, spec: &Spec, index: usize) -> io::Result<()> {
        self.send().await?;
        let (args, socket) = (self.requests.get(index), &mut self.stream.socket);
        let Some(member) = &mut self.session.member else {
            return Ok(());
        };
        member
            .card
            .command
            .store(spec.index, std::sync::atomic::Ordering::Relaxed);
        member.tally.commands += 1;
        let result = match spec.route == Route::Server(ServerCommand::Attach) {
            true => match attach::grant(
                &member.shared,
                &member.seat.tenant,
                &member.card,
                socket.inner(),
                args,
            ) {
                Ok(()) => return Err(ErrorKind::ConnectionAborted.into()),
                Err(error) => Err(error),
            },
            false => member.wait_for_key(args, socket).await?,
        };
        match result {
            Ok(exists) => self.session.out.integer(exists.into()),
            Err(error) => self.session.refuse(Some(spec), &error),
        }
        Ok(())
    }
}

/// A timeout in seconds, as the blocking commands of Redis take it. Zero means none.
pub(super) fn timeout(word: &[u8]) -> Result<Option<Duration>, Error> {
    let text = Some(word)
        .filter(|word| word.len() < 64)
        .and_then(|word| str::from_utf8(word).ok());
    match text
        .and_then(|text| text.parse::<f64>().ok())
        .filter(|seconds| seconds.abs() < 1e12)
    {
        None => Err(Error::new("ERR timeout is not a float or out of range")),
        Some(..0.0) => Err(Error::new("ERR timeout is negative")),
        Some(seconds) => Ok((seconds > 0.0).then(|| Duration::from_secs_f64(seconds))),
    }
}

impl Member {
    /// Whether the key exists by the end of the timeout. It fails if the client leaves.
    async fn wait_for_key(
        &mut self,
        args: Args<'_>,
        socket: &mut Socket,
    ) -> io::Result<Result<bool, Error>> {
        let (key, tenant) = (args.at(1), self.seat.tenant.clone());
        let deadline = match timeout(args.at(2)) {
            Ok(timeout) => timeout.map(|timeout| Instant::now() + timeout),
            Err(error) => return Ok(Err(error)),
        };
        loop {
            let store = tenant.store();
            let waiting = tenant.waiters.join(store.class_of(key), self.card.id);
            store.arm(store.class_of(key));
            let exists = self.exists(key).await;
            self.end_batch();
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if exists != Ok(false) || left == Some(Duration::ZERO) {
                return Ok(exists);
            }
            // A move since the class was armed has armed nothing in the new arena.
            if std::sync::Arc::ptr_eq(&store, &tenant.store()) {
                drop(store);
                let mut woken = pin!(waiting.woken.receive());
                let sleep = poll_fn(|context| match woken.as_mut().poll(context) {
                    Poll::Ready(()) => Poll::Ready(Ok(())),
                    Poll::Pending => socket.poll_closed(),
                });
                within(left.unwrap_or(Duration::from_secs(3600)), sleep)
                    .await
                    .transpose()?;
            }
            hither_store::yield_now().await;
        }
    }

    async fn exists(&mut self, key: &[u8]) -> Result<bool, Error> {
        loop {
            self.transaction.begin(Mode::ReadOnly).await;
            let exists = self.transaction.get(key).is_some();
            match self.transaction.commit().await {
                Ok(()) => return Ok(exists),
                Err(error) if self.transaction.retry(error).await => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}
