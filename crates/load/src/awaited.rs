//! The replies that one connection awaits, in their order. Each is judged and timed as it arrives.

use std::{collections::VecDeque, io, time::Instant};

use crate::{Reply, Report, Workload};

/// Requests whose operations were due at the same moment.
struct Batch {
    due: Instant,
    unanswered: usize,
}

#[derive(Default)]
pub(crate) struct Awaited {
    tickets: VecDeque<u64>,
    batches: VecDeque<Batch>,
    /// The requests that follow up those of the first batch, and their tickets. They go out together
    /// once that is answered, as a pipelining client would send them.
    follow_ups: Vec<u8>,
    follow_up_tickets: Vec<u64>,
}

impl Awaited {
    pub fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    pub fn add(&mut self, due: Instant, tickets: impl ExactSizeIterator<Item = u64>) {
        let unanswered = tickets.len();
        self.batches.push_back(Batch { due, unanswered });
        self.tickets.extend(tickets);
    }

    /// Takes the whole replies off `input`, appends to `output` any requests that they lead to, and
    /// returns how many batches have no operation left.
    pub fn judge(
        &mut self,
        input: &mut &[u8],
        arrived: Instant,
        workload: &dyn Workload,
        report: &mut Report,
        output: &mut Vec<u8>,
    ) -> io::Result<usize> {
        let (before, mut finished) = (self.batches.len(), 0);
        while !input.is_empty()
            && let Some(reply) = Reply::take(input).map_err(io::Error::other)?
        {
            let (Some(ticket), Some(batch)) = (self.tickets.pop_front(), self.batches.front_mut())
            else {
                return Err(io::Error::other(format!(
                    "the server said, unasked: {reply}"
                )));
            };
            if !workload.accepts(ticket, &reply) {
                report.faults.add(&reply);
                finished += 1;
            } else if let Some(next) = workload.follow_up(ticket, &mut self.follow_ups) {
                self.follow_up_tickets.push(next);
            } else {
                finished += 1;
            }
            batch.unanswered -= 1;
            if batch.unanswered == 0 {
                self.record(arrived, std::mem::take(&mut finished), report);
                self.end_batch(output);
            }
        }
        self.record(arrived, finished, report);
        Ok(before - self.batches.len())
    }

    /// Times so many operations of the first batch.
    fn record(&self, arrived: Instant, operations: usize, report: &mut Report) {
        if operations > 0 {
            report.record(arrived - self.batches[0].due, operations);
        }
    }

    fn end_batch(&mut self, output: &mut Vec<u8>) {
        let unanswered = self.follow_up_tickets.len();
        if let Some(Batch { due, .. }) = self.batches.pop_front().filter(|_| unanswered > 0) {
            self.batches.push_back(Batch { due, unanswered });
            self.tickets.extend(self.follow_up_tickets.drain(..));
            output.append(&mut self.follow_ups);
        }
    }
}
