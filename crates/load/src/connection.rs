//! One socket, and the requests on it that await their replies.

use std::{collections::VecDeque, io, os::fd::OwnedFd, time::Instant};

use fastrand::Rng;
use hither_client::Options;
use rustix::{
    io::Errno,
    net::{RecvFlags, SendFlags},
};

use crate::{Error, Reply, Report, Workload, tls::Tls};

/// Requests that were due at the same moment.
struct Batch {
    due: Instant,
    unanswered: usize,
}

pub(crate) struct Connection {
    pub socket: OwnedFd,
    pub is_waiting_for_room: bool,
    tls: Option<Box<Tls>>,
    output: Vec<u8>,
    sent_bytes: usize,
    /// The start of a reply whose end has not arrived.
    partial: Vec<u8>,
    tickets: VecDeque<u64>,
    batches: VecDeque<Batch>,
}

impl Connection {
    pub fn open(options: &Options) -> Result<Self, Error> {
        let parts = options.connect()?.into_parts();
        let (socket, tls) = parts.ok_or_else(|| io::Error::other("the server closed it"))?;
        Ok(Self {
            socket,
            tls: tls.map(|session| Box::new(Tls::new(session))),
            is_waiting_for_room: false,
            output: Vec::new(),
            sent_bytes: 0,
            partial: Vec::new(),
            tickets: VecDeque::new(),
            batches: VecDeque::new(),
        })
    }

    pub fn is_idle(&self) -> bool {
        self.batches.is_empty()
    }

    pub fn enqueue(
        &mut self,
        workload: &dyn Workload,
        random: &mut Rng,
        count: usize,
        due: Instant,
    ) -> io::Result<()> {
        let start = self.output.len();
        (self.tickets).extend((0..count).map(|_| workload.request(random, &mut self.output)));
        self.batches.push_back(Batch {
            due,
            unanswered: count,
        });
        (self.tls.as_mut()).map_or(Ok(()), |tls| tls.encrypt(&mut self.output, start))
    }

    /// Sends what the socket will take, and says whether anything is left.
    pub fn flush(&mut self) -> io::Result<bool> {
        let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
        match rustix::net::send(&self.socket, &self.output[self.sent_bytes..], flags) {
            Ok(count) => self.sent_bytes += count,
            Err(Errno::AGAIN | Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        if self.sent_bytes * 2 >= self.output.len() {
            self.output.drain(..std::mem::take(&mut self.sent_bytes));
        }
        Ok(!self.output.is_empty())
    }

    /// Reads once, judges and times each whole reply, and returns how many batches that finished.
    pub fn receive(
        &mut self,
        scratch: &mut [u8],
        workload: &dyn Workload,
        report: &mut Report,
    ) -> io::Result<usize> {
        let mut input = match rustix::net::recv(&self.socket, &mut *scratch, RecvFlags::DONTWAIT) {
            Ok((0, _)) => return Err(io::Error::other("the server closed it")),
            Ok((count, _)) => &scratch[..count],
            Err(Errno::AGAIN | Errno::INTR) => return Ok(0),
            Err(error) => return Err(error.into()),
        };
        let arrived = Instant::now();
        if let Some(tls) = &mut self.tls {
            input = tls.decrypt(input)?;
        }
        let replies;
        if self.partial.is_empty() {
            replies = judge(&mut input, &mut self.tickets, workload, report)?;
            self.partial.extend_from_slice(input);
        } else {
            self.partial.extend_from_slice(input);
            let mut rest = self.partial.as_slice();
            replies = judge(&mut rest, &mut self.tickets, workload, report)?;
            self.partial.drain(..self.partial.len() - rest.len());
        }
        Ok(self.time(replies, arrived, report))
    }

    fn time(&mut self, mut replies: usize, arrived: Instant, report: &mut Report) -> usize {
        let before = self.batches.len();
        while let Some(batch) = self.batches.front_mut().filter(|_| replies > 0) {
            let count = replies.min(batch.unanswered);
            report.record(arrived - batch.due, count);
            replies -= count;
            batch.unanswered -= count;
            if batch.unanswered == 0 {
                self.batches.pop_front();
            }
        }
        before - self.batches.len()
    }
}

fn judge(
    input: &mut &[u8],
    tickets: &mut VecDeque<u64>,
    workload: &dyn Workload,
    report: &mut Report,
) -> io::Result<usize> {
    let before = tickets.len();
    while !input.is_empty()
        && let Some(reply) = Reply::take(input).map_err(io::Error::other)?
    {
        let unasked = || io::Error::other(format!("the server said, unasked: {reply}"));
        if !workload.accepts(tickets.pop_front().ok_or_else(unasked)?, &reply) {
            report.faults.add(&reply);
        }
    }
    Ok(before - tickets.len())
}
