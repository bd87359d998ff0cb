//! The commands that need the socket itself. A blocking command watches it while it sleeps, one that
//! subscribes may send many replies, and `ATTACH` takes it over.

use std::{
    io::{self, ErrorKind},
    sync::atomic::Ordering::Relaxed,
};

use hither_commands::{Error, Flags, Route, ServerCommand, Spec};
use hither_store::yield_now;

use super::{Connection, session::Session, subscriptions::Change};
use crate::attach;

impl Session {
    /// Whether this request is one of these, and may run now.
    #[inline]
    pub(super) fn needs_socket(&self, spec: &Spec) -> bool {
        let is_one = match spec.route {
            Route::Data(_) => spec.flags.contains(Flags::BLOCKS),
            Route::Server(ServerCommand::Attach | ServerCommand::WaitKey) => true,
            Route::Server(_) => Change::of(spec).is_some(),
        };
        is_one
            && self.permit(spec).is_ok()
            && self.member.as_ref().is_some_and(|it| !it.multi.is_open())
    }
}

impl Connection {
    pub(super) async fn run_socket_command(
        &mut self,
        spec: &'static Spec,
        index: usize,
    ) -> io::Result<()> {
        self.session.card.command.store(spec.index, Relaxed);
        if let Some(member) = &mut self.session.member {
            member.tally.commands += 1;
        }
        let lap = self.session.start_lap(spec);
        let result = match (spec.route, Change::of(spec)) {
            (_, Some(change)) => Box::pin(self.change_subscriptions(spec, change, index)).await?,
            (Route::Server(ServerCommand::Attach), _) => Err(Box::pin(self.attach(index)).await?),
            _ => self.run_blocking(spec, index).await?,
        };
        if let Some(member) = &mut self.session.member {
            member.end_lap(lap, spec, self.requests.get(index));
        }
        if let Err(error) = result {
            self.session.fail(spec, &error);
        }
        Ok(())
    }

    /// Returns why it was refused. Otherwise the connection is over.
    async fn attach(&mut self, index: usize) -> io::Result<Error> {
        self.send_and_yield().await?;
        let refusal = self.session.member.as_ref().and_then(|member| {
            let (socket, args) = (self.stream.socket.inner(), self.requests.get(index));
            attach::grant(
                &member.shared,
                &member.seat.tenant,
                &member.card,
                socket,
                args,
            )
            .err()
        });
        refusal.ok_or_else(|| ErrorKind::ConnectionAborted.into())
    }

    /// Sending ends the time slice, so whoever sends in a loop must yield too.
    pub(super) async fn send_and_yield(&mut self) -> io::Result<()> {
        Box::pin(self.send()).await?;
        yield_now().await;
        Ok(())
    }
}
