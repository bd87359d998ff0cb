//! A connection that has a token takes requests from packets too, and runs them as it runs any others.

use std::io;

use hither_commands::{Error, Flags, Route, ServerCommand, Spec};
use hither_limits::datagrams::WINDOW_PACKETS;
use hither_resp::{Stop, Writer};
use hither_store::{Charge, yield_now};

use super::{BATCH_REQUESTS, Connection, member::Member, session::Session, subscriptions::Change};
use crate::{datagrams::Link, executor::Readiness, net::Transport};

/// Whether a command waits, changes the login, or makes later requests mean something else.
fn needs_stream(spec: &Spec) -> bool {
    use ServerCommand::{Attach, Datagram, Discard, Exec, Multi, Unwatch, WaitKey, Watch};
    spec.flags.intersects(Flags::BLOCKS | Flags::NO_AUTH)
        || matches!(
            spec.route,
            Route::Server(Attach | Datagram | Discard | Exec | Multi | Unwatch | WaitKey | Watch)
        )
        || Change::of(spec).is_some()
}

impl Member {
    /// `DATAGRAM`.
    pub(super) async fn open_link(&mut self, out: &mut Writer) -> Result<(), Error> {
        let Some(datagrams) = self.shared.datagrams.clone() else {
            return Err(Error::new(
                "ERR this server takes no datagrams; start it with --udp-port or --xdp",
            ));
        };
        let ends = &self.card.ends;
        let (Transport::Tcp, Ok(local), Ok(peer)) =
            (ends.transport, ends.local.parse(), ends.peer.parse())
        else {
            return Err(Error::new(
                "ERR datagrams are not encrypted and need an IP address, so only a plain TCP connection gets a token",
            ));
        };
        self.link = None;
        let (mut charge, mut round) = (Charge::new(self.seat.tenant.account.clone()), 0);
        while charge.resize(Link::MOST_BYTES).is_err() {
            round += 1;
            if !self.make_room(Link::MOST_BYTES, round).await {
                return Err(Error::new(
                    "OOM the tenant has no memory for a window of datagrams",
                ));
            }
        }
        let link = Link::open(&datagrams, (local, peer), self.card.task.clone(), charge)
            .ok_or_else(|| Error::new("ERR the system gave no random bytes for a token"))?;
        link.grant(self.seat.tenant.share.home).write(out);
        self.link = Some(Box::new(link));
        Ok(())
    }

    /// Whether the requests that run now came in a packet.
    #[inline(always)]
    pub(super) fn is_in_packet(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.is_in_packet())
    }
}

impl Session {
    #[inline(always)]
    pub(super) fn link(&mut self) -> Option<&mut Link> {
        self.member.as_mut()?.link.as_deref_mut()
    }

    /// Refuses a request that came in a packet and may not, and says whether it did.
    #[inline(always)]
    pub(super) fn refuses_in_packet(&mut self, spec: Option<&Spec>) -> bool {
        if !self.member.as_ref().is_some_and(|it| it.is_in_packet()) {
            return false;
        }
        let text = match spec {
            Some(spec) if needs_stream(spec) => format!(
                "ERR '{}' cannot be sent in a datagram; send it over the connection",
                spec.name
            ),
            // A subscriber's messages come before its next reply, and would end up in the answer.
            _ if self.is_subscribed() => {
                "ERR a subscriber cannot send datagrams; use the connection".to_owned()
            }
            _ => return false,
        };
        self.refuse(spec, &Error::new(text));
        true
    }

    /// Takes the replies that go in packets out of the output.
    #[inline(always)]
    pub(super) fn answer_packets(&mut self) {
        if let Some(link) = self.member.as_mut().and_then(|it| it.link.as_mut()) {
            let sent_bytes = link.answer(&mut self.out);
            self.count_bytes(0, sent_bytes);
        }
    }
}

impl Connection {
    /// Does what [`Self::receive`] does, and serves packets for as long as the stream is silent.
    pub(super) async fn receive_or_serve_packets(&mut self) -> io::Result<()> {
        loop {
            // Packets use the stream's buffer, so they wait while half a request is in it.
            if self.requests.is_drained() {
                self.run_packets().await?;
            }
            if self.session.closing {
                return Ok(());
            }
            if self.session.card.task.is(Readiness::Nudged) {
                // The next wait will not wait, and a client that never pauses must not keep the worker.
                yield_now().await;
            }
            self.receive().await?;
            if !self.requests.is_drained() || self.session.is_subscribed() {
                if let Some(member) = &mut self.session.member {
                    member.placer.set_transport(Transport::Tcp);
                }
                return Ok(());
            }
        }
    }

    /// Runs the packets that are next in order, and answers them together. After a window of them the
    /// stream gets its turn, or the token of a busy client would outlive its connection.
    async fn run_packets(&mut self) -> io::Result<()> {
        let mut count = 0;
        while count < WINDOW_PACKETS
            && !self.session.closing
            && let Some(member) = &mut self.session.member
            && let Some(link) = &mut member.link
            && let Some(bytes) = link.start_next(&mut self.requests)
        {
            let is_last = link.waiting == 0;
            member.placer.set_transport(link.transport);
            if let Some(arrived) = link.arrived {
                let uptime = member.shared.executor.uptime_at(arrived);
                member.stopwatch.note_arrival(uptime.as_nanos() as u64);
            }
            self.session.count_bytes(bytes, 0);
            self.run_packet().await?;
            let Session { member, out, .. } = &mut self.session;
            let link = member.as_mut().and_then(|member| member.link.as_mut());
            if !link.is_some_and(|link| link.try_finish(out)) || self.session.owes_calls() {
                self.send_and_yield().await?;
                self.session.link().map(Link::finish);
            }
            count += 1;
            // A packet that has come meanwhile has nudged this task.
            if is_last {
                break;
            }
        }
        if count > 0 {
            return self.send().await;
        }
        // The nudge may have meant that the tenant has moved, and that its old arena is to be let go.
        self.session.end_batch();
        Ok(())
    }

    /// The framing of one packet says nothing about the next, so a fault ends only this one.
    async fn run_packet(&mut self) -> io::Result<()> {
        let fault = loop {
            let stop = self.requests.parse(BATCH_REQUESTS);
            self.run_batch().await?;
            match stop {
                _ if self.session.closing => break None,
                Stop::BatchFull => self.session.pace(1000).await,
                Stop::NeedMore if self.requests.is_drained() => break None,
                Stop::NeedMore | Stop::Discarded => {
                    break Some("the packet ends in the middle of a request".to_owned());
                }
                Stop::Invalid(error) => break Some(error.to_string()),
            }
        };
        if let Some(fault) = fault {
            (self.session).refuse(None, &Error::new(format!("ERR Protocol error: {fault}")));
        }
        self.requests.replace(&[]);
        Ok(())
    }
}
