//! One thread's event loop. An open loop never waits for a reply before it sends, and times each
//! request from when it was due, so a stall of the server or of this loop shows in full.

use std::time::{Duration, Instant};

use fastrand::Rng;
use hither_client::{Options, Transport};

use crate::{
    Distribution, Error, Plan, Report, Until, Workload, connection::Connection, packets::Packets,
    plan::MOST_OUTSTANDING, poller::Poller,
};

const SCRATCH_BYTES: usize = 256 * 1024;
/// How often a sleeping loop looks at the clock.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);
/// Overdue batches that are sent before replies get their turn.
const LONGEST_BURST: usize = 256;

pub(crate) struct Driver {
    pub plan: Plan,
    poller: Poller,
    /// Each tenant's connections, one tenant after the other.
    connections: Vec<Connection>,
    /// What carries their requests, if not they themselves.
    packets: Option<Packets>,
    /// For each tenant, which of its connections was used last.
    cursors: Vec<usize>,
    tenants: Distribution,
    random: Rng,
    scratch: Vec<u8>,
}

/// The state of one run.
struct Run<'a> {
    workload: &'a dyn Workload,
    until: Until,
    started: Instant,
    sent: u64,
    report: Report,
}

impl Run<'_> {
    /// How many more requests may be sent, if they are due at this moment.
    fn allowance(&self, due: Instant) -> u64 {
        match self.until {
            Until::Elapsed(duration) if due - self.started < duration => u64::MAX,
            Until::Elapsed(_) => 0,
            Until::Sent(total) => total - self.sent,
        }
    }

    /// About how many requests of this run fell due from `due` until `now`.
    fn overdue(&self, due: Instant, now: Instant, rate: f64) -> u64 {
        let last = match self.until {
            Until::Elapsed(duration) => self.started + duration.min(now - self.started),
            Until::Sent(_) => now,
        };
        (((last - due).as_secs_f64() * rate) as u64).min(self.allowance(due))
    }

    fn outstanding(&self) -> u64 {
        self.sent - self.report.operations()
    }
}

impl Driver {
    pub fn connect(logins: &[Options], plan: Plan, seed: u64) -> Result<Self, Error> {
        let tenants = Distribution::new(logins.len() as u32, plan.tenant_skew)?;
        let (poller, mut connections, mut packets) = (Poller::new()?, Vec::new(), None);
        for login in logins {
            for _ in 0..plan
                .connections
                .max(plan.least_sockets)
                .div_ceil(logins.len())
            {
                let connection = match plan.transport {
                    Transport::Tcp => {
                        Connection::of(login.clone().transport(Transport::Tcp).connect()?)?
                    }
                    _ => Packets::connect(&mut packets, login, &plan, &poller)?,
                };
                poller.add(&connection.socket, connections.len())?;
                connections.push(connection);
            }
        }
        Ok(Self {
            plan,
            poller,
            connections,
            packets,
            cursors: vec![0; logins.len()],
            tenants,
            random: Rng::with_seed(seed),
            scratch: vec![0; SCRATCH_BYTES],
        })
    }

    pub fn run(&mut self, workload: &dyn Workload, until: Until) -> Result<Report, Error> {
        let (report, started) = (Report::new(), Instant::now());
        let mut run = Run {
            workload,
            until,
            started,
            sent: 0,
            report,
        };
        let mut next_due = self.plan.rate.map(|_| started);
        if next_due.is_none() {
            (0..self.plan.connections).try_for_each(|_| self.send_batch(&mut run, started))?;
        }
        let (mut ready, mut last_heard) = (Vec::new(), started);
        while next_due.is_some() || run.outstanding() > 0 {
            self.wait(next_due, &mut ready)?;
            let now = Instant::now();
            if !ready.is_empty() || run.outstanding() == 0 {
                last_heard = now;
            } else if now - last_heard > self.plan.patience {
                let (answered, unanswered) = (run.report.operations(), run.outstanding());
                return Err(Error::Stalled {
                    answered,
                    unanswered,
                });
            }
            ready
                .drain(..)
                .try_for_each(|index| self.serve(index, &mut run))?;
            if let (Some(due), Some(rate)) = (next_due, self.plan.rate) {
                next_due = self.send_overdue(&mut run, due, rate)?;
            }
        }
        run.report.elapsed = match until {
            Until::Elapsed(duration) => started.elapsed().max(duration),
            Until::Sent(_) => started.elapsed(),
        };
        Ok(run.report)
    }

    fn wait(&mut self, next_due: Option<Instant>, ready: &mut Vec<usize>) -> Result<(), Error> {
        let timeout = match next_due.map(|due| due - Instant::now()) {
            _ if self.plan.spin => Duration::ZERO,
            Some(Duration::ZERO) => Duration::ZERO,
            Some(pause) => self.poller.set_alarm(pause).map(|()| LONGEST_SLEEP)?,
            None => LONGEST_SLEEP,
        };
        let (poller, streams) = (&self.poller, (&self.connections[..], &mut self.scratch[..]));
        Ok(match &mut self.packets {
            Some(packets) => packets.wait((poller, timeout), streams, ready),
            None => poller.wait(timeout, ready),
        }?)
    }

    fn serve(&mut self, index: usize, run: &mut Run) -> Result<(), Error> {
        if self.connections[index].is_waiting_for_room {
            self.flush(index)?;
        }
        let workload = self.workload_of(index, run.workload);
        let connection = &mut self.connections[index];
        let finished = match &mut self.packets {
            Some(packets) => packets.receive((index, connection), workload, &mut run.report)?,
            None => connection.receive(&mut self.scratch, workload, &mut run.report)?,
        };
        if connection.has_output() && !connection.is_waiting_for_room {
            self.flush(index)?;
        }
        if self.plan.rate.is_none() {
            (0..finished).try_for_each(|_| self.send_batch(run, Instant::now()))?;
        }
        Ok(())
    }

    /// Sends the batches whose time has come, and returns when the next is due, if there is one.
    fn send_overdue(
        &mut self,
        run: &mut Run,
        mut due: Instant,
        rate: f64,
    ) -> Result<Option<Instant>, Error> {
        let (now, mean_gap_seconds) = (Instant::now(), self.plan.pipeline as f64 / rate);
        for _ in 0..LONGEST_BURST {
            if due > now {
                break;
            }
            self.send_batch(run, due)?;
            due += Duration::from_secs_f64(-(1.0 - self.random.f64()).ln() * mean_gap_seconds);
        }
        let unsent = run.overdue(due, now, rate);
        if run.outstanding() + unsent > MOST_OUTSTANDING as u64 {
            return Err(Error::Overrun(run.outstanding() + unsent));
        }
        Ok((run.allowance(due) > 0).then_some(due))
    }

    fn send_batch(&mut self, run: &mut Run, due: Instant) -> Result<(), Error> {
        let count = run.allowance(due).min(self.plan.pipeline as u64);
        if count == 0 {
            return Ok(());
        }
        let index = self.choose_connection();
        let workload = self.workload_of(index, run.workload);
        self.connections[index].enqueue(workload, &mut self.random, count as usize, due)?;
        run.sent += count;
        match self.connections[index].is_waiting_for_room {
            true => Ok(()),
            false => self.flush(index),
        }
    }

    /// What the tenant of this connection is asked.
    fn workload_of<'a>(&self, index: usize, workload: &'a dyn Workload) -> &'a dyn Workload {
        let tenant = index * self.cursors.len() / self.connections.len();
        workload.of_tenant(tenant).unwrap_or(workload)
    }

    /// The next idle connection of the next tenant, or simply its next one if all are busy.
    fn choose_connection(&mut self) -> usize {
        let tenant = self.tenants.sample(&mut self.random) as usize;
        let each = self.connections.len() / self.cursors.len();
        let own = &self.connections[tenant * each..][..each];
        let next = (self.cursors[tenant] + 1) % each;
        let idle = (next..each).chain(0..next).find(|&it| own[it].is_idle());
        self.cursors[tenant] = idle.unwrap_or(next);
        tenant * each + self.cursors[tenant]
    }

    fn flush(&mut self, index: usize) -> Result<(), Error> {
        let connection = &mut self.connections[index];
        if let Some(packets) = &mut self.packets {
            return Ok(packets.send(index, connection)?);
        }
        let has_more = connection.flush()?;
        if has_more != connection.is_waiting_for_room {
            connection.is_waiting_for_room = has_more;
            (self.poller).watch_for_room(&connection.socket, index, has_more)?;
        }
        Ok(())
    }
}
