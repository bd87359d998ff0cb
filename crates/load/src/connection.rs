//! One socket, and the requests on it that await their replies.

use std::{io, os::fd::OwnedFd, time::Instant};

use fastrand::Rng;
use hither_client::Client;
use rustix::{
    io::Errno,
    net::{RecvFlags, SendFlags},
};

use crate::{Error, Report, Workload, awaited::Awaited, tls::Tls};

pub(crate) struct Connection {
    pub socket: OwnedFd,
    pub is_waiting_for_room: bool,
    tls: Option<Box<Tls>>,
    pub output: Vec<u8>,
    sent_bytes: usize,
    /// The start of a reply whose end has not arrived.
    partial: Vec<u8>,
    awaited: Awaited,
}

impl Connection {
    pub fn of(client: Client) -> Result<Self, Error> {
        let parts = client.into_parts();
        let (socket, tls) = parts.ok_or_else(|| io::Error::other("the server closed it"))?;
        Ok(Self {
            socket,
            tls: tls.map(|session| Box::new(Tls::new(session))),
            is_waiting_for_room: false,
            output: Vec::new(),
            sent_bytes: 0,
            partial: Vec::new(),
            awaited: Awaited::default(),
        })
    }

    pub fn is_idle(&self) -> bool {
        self.awaited.is_empty()
    }

    pub fn enqueue(
        &mut self,
        workload: &dyn Workload,
        random: &mut Rng,
        count: usize,
        due: Instant,
    ) -> io::Result<()> {
        let start = self.output.len();
        let tickets = (0..count).map(|_| workload.request(random, &mut self.output));
        self.awaited.add(due, tickets);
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
        let (start, awaited) = (self.output.len(), &mut self.awaited);
        let mut judge =
            |input: &mut &[u8]| awaited.judge(input, arrived, workload, report, &mut self.output);
        let finished;
        if self.partial.is_empty() {
            finished = judge(&mut input)?;
            self.partial.extend_from_slice(input);
        } else {
            self.partial.extend_from_slice(input);
            let mut rest = self.partial.as_slice();
            finished = judge(&mut rest)?;
            self.partial.drain(..self.partial.len() - rest.len());
        }
        if let Some(tls) = self.tls.as_mut().filter(|_| self.output.len() > start) {
            tls.encrypt(&mut self.output, start)?;
        }
        Ok(finished)
    }

    /// The same for whole replies that have come by another way than [`Self::receive`].
    pub fn digest(
        &mut self,
        mut replies: &[u8],
        arrived: Instant,
        workload: &dyn Workload,
        report: &mut Report,
    ) -> io::Result<usize> {
        (self.awaited).judge(&mut replies, arrived, workload, report, &mut self.output)
    }

    /// Whether there are requests that have not been sent.
    pub fn has_output(&self) -> bool {
        !self.output.is_empty()
    }
}
