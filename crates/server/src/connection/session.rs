//! A connection's state between requests, and the first checks that each request meets.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Instant,
};

use hither_commands::{Error, Flags, Route, ServerCommand, Spec};
use hither_resp::{Args, Writer};
use hither_store::yield_now;

use super::{member::Member, stopwatch::Lap, subscriptions::is_ping};
use crate::{capacity::Ticket, monitor::Fault, shared::Shared, tenants::Card};

const DENIED: &str = "DENIED This server has no password, so it takes connections only from its own \
    machine, over loopback or its Unix socket. To let others in, set HITHER_PASSWORD or `password` in its configuration file, and restart it.";

pub(super) struct Session {
    /// Nothing until it has logged in.
    pub member: Option<Box<Member>>,
    pub shared: Arc<Shared>,
    pub ticket: Ticket,
    pub card: Arc<Card>,
    pub out: Writer,
    /// When it is closed unless it has logged in.
    pub login_deadline: Option<Instant>,
    /// Whether to close once the replies so far are sent.
    pub closing: bool,
}

impl Session {
    pub fn new(shared: Arc<Shared>, ticket: Ticket, card: Arc<Card>) -> Self {
        let mut session = Self {
            member: None,
            shared,
            ticket,
            card,
            out: Writer::default(),
            login_deadline: None,
            closing: false,
        };
        session.start_login_clock();
        session
    }

    /// Without a password, a connection from this machine is the operator's and no other is let in.
    pub fn start(&mut self) {
        let admitted = match (self.shared.has_password, self.card.ends.from_this_machine) {
            (true, _) => Ok(()),
            (false, true) => self.log_in_without_password(),
            (false, false) => Err(Error::new(DENIED)),
        };
        if let Err(error) = admitted {
            error.reply(&mut self.out);
            self.closing = true;
        }
    }

    /// Runs a request, given what the table has for it, and writes its reply.
    pub async fn run(&mut self, spec: Option<&'static Spec>, args: Args<'_>) {
        let spec = match spec.ok_or(()).or_else(|()| hither_commands::lookup(args)) {
            Ok(spec) => spec,
            Err(error) => {
                // Before login, a client does not learn which commands there are.
                let named = hither_commands::find(args.at(0));
                let open = named.is_some_and(|spec| spec.flags.contains(Flags::NO_AUTH));
                let hidden = self.member.is_none() && !open;
                return self.refuse(named, &if hidden { login_required() } else { error });
            }
        };
        if let Err(error) = self.permit(spec) {
            return self.refuse(Some(spec), &error);
        }
        let lap = self.start_request(spec);
        let is_listeners_ping = self.only_listens() && is_ping(spec);
        let result = match (&mut self.member, spec.route) {
            (Some(member), _) if is_listeners_ping => {
                Box::pin(member.ping_listener(args, &mut self.out)).await
            }
            (Some(member), _) if !spec.flags.contains(Flags::NO_AUTH) => {
                member.run(spec, args, &mut self.out).await
            }
            (_, Route::Server(command)) => Box::pin(self.run_login_command(command, args)).await,
            (_, Route::Data(_)) => Err(login_required()),
        };
        self.finish_request(lap, spec, args, result);
        if spec.flags.contains(Flags::NO_AUTH) {
            // Whoever is logged in now pays from the next run on.
            self.pause().await;
        }
    }

    #[inline(always)]
    pub(super) fn start_request(&mut self, spec: &Spec) -> Lap {
        self.card.command.store(spec.index, Relaxed);
        self.start_lap(spec)
    }

    #[inline(always)]
    pub(super) fn finish_request(
        &mut self,
        lap: Lap,
        spec: &Spec,
        args: Args<'_>,
        result: Result<(), Error>,
    ) {
        if let Some(member) = &mut self.member {
            member.tally.commands += 1;
            member.end_lap(lap, spec, args);
        }
        if let Err(error) = result {
            self.fail(spec, &error);
        }
        self.closing |= self.card.leaving.load(Relaxed);
    }

    /// Answers a request that is not run at all. That spoils an open `MULTI`.
    pub fn refuse(&mut self, spec: Option<&Spec>, error: &Error) {
        let is_exec = spec.is_some_and(|spec| spec.route == Route::Server(ServerCommand::Exec));
        if let Some(member) = &mut self.member {
            member.count_error(spec, Fault::Rejected, error);
            if is_exec {
                member.multi.discard()
            } else {
                member.multi.spoil()
            }
        }
        match is_exec {
            true => super::multi::aborted(error).reply(&mut self.out),
            false => error.reply(&mut self.out),
        }
    }

    pub(super) fn permit(&self, spec: &Spec) -> Result<(), Error> {
        match &self.member {
            None if spec.flags.contains(Flags::NO_AUTH) => Ok(()),
            None => Err(login_required()),
            Some(member) if !member.role.allows(spec) => {
                let (user, name) = (&self.card.details.lock().user, spec.name);
                Err(Error::new(format!(
                    "NOPERM User {user} has no permissions to run the '{name}' command"
                )))
            }
            Some(member) if member.multi.is_open() && spec.flags.contains(Flags::NO_MULTI) => {
                Err(Error::new(format!(
                    "ERR Command '{}' not allowed inside a transaction",
                    spec.name
                )))
            }
            Some(_) if self.only_listens() => Self::permit_listener(spec),
            Some(_) => Ok(()),
        }
    }

    /// Counts work. If this returns true the time slice is used up, and [`Self::pause`] comes next.
    #[inline(always)]
    pub fn is_slice_over(&mut self, work_ns: usize) -> bool {
        self.member.as_mut().is_none_or(|member| {
            let work_ns = work_ns + std::mem::take(&mut member.extra_work_ns);
            member.transaction.is_slice_over(work_ns)
        })
    }

    /// Counts work, and yields if the time slice is used up.
    pub async fn pace(&mut self, work_ns: usize) {
        if self.is_slice_over(work_ns) {
            self.pause().await;
        }
    }

    /// Lets other tasks run.
    pub async fn pause(&mut self) {
        self.end_batch();
        yield_now().await;
    }

    /// Lets go of everything that others may be waiting for.
    #[inline]
    pub fn end_batch(&mut self) {
        if let Some(member) = &mut self.member {
            member.end_batch();
        }
    }

    #[inline]
    pub fn count_bytes(&mut self, received: usize, sent: usize) {
        if let Some(member) = &mut self.member {
            member
                .seat
                .tenant
                .usage
                .add_bytes(received as u64, sent as u64);
        }
    }
}

fn login_required() -> Error {
    Error::new("NOAUTH Authentication required.")
}
