//! Keeps one order over a connection's two ways to its server.
//!
//! Requests are under way on only one of them at a time: the first for the other waits until all
//! before it are answered. So what arrives on the stream while packets are out can only be replies
//! that outgrew their packet, and each such packet's answer says so in its turn.

use std::{
    io,
    task::{Context, Poll},
};

use super::line::{Line, hung_up};
use crate::{Error, Result, Value, transport::Connection};

#[derive(Default)]
pub(super) struct Lanes {
    /// The replies that the stream still owes for the last packet whose answer was taken.
    due_on_stream: usize,
    replies: Vec<Value>,
}

impl Lanes {
    /// Takes in the packets that have arrived, and says whether one of them is next in order.
    pub fn poll_packets(&self, context: &mut Context<'_>, connection: &mut Connection) -> bool {
        (connection.packets.as_mut()).is_some_and(|it| it.poll_receive(context))
            && self.due_on_stream == 0
    }

    /// Gives the line every reply that is next in order, and says whether there was any.
    pub fn deliver(&mut self, line: &mut Line, connection: &mut Connection) -> Result<bool> {
        let mut has_answered = false;
        loop {
            if let Some(packets) = connection
                .packets
                .as_mut()
                .filter(|_| self.due_on_stream == 0)
            {
                if let Some(due_on_stream) = packets.take_answer(&mut self.replies)? {
                    has_answered |= !self.replies.is_empty();
                    self.due_on_stream = due_on_stream;
                    self.replies
                        .drain(..)
                        .try_for_each(|reply| line.answer(reply))?;
                    continue;
                }
                if !packets.is_idle() {
                    return Ok(has_answered);
                }
            }
            match connection.decode()? {
                None => break,
                Some(Value::Push(_)) => {}
                Some(reply) => {
                    line.answer(reply)?;
                    has_answered = true;
                    self.due_on_stream = self.due_on_stream.saturating_sub(1);
                }
            }
        }
        if line.take_login_change() {
            // The server ends a token with the login that obtained it.
            connection.packets = None;
        }
        Ok(has_answered)
    }

    /// As [`Line::poll_send`], by the way that the next request takes.
    pub fn poll_send(
        &self,
        context: &mut Context<'_>,
        line: &mut Line,
        connection: &mut Connection,
    ) -> Poll<io::Result<bool>> {
        let Some(packets) = &mut connection.packets else {
            return line.poll_send(context, connection);
        };
        if !line.has_unsent() {
            return Poll::Pending;
        }
        let (is_in_packets, was_oldest) = (
            self.due_on_stream > 0 || !packets.is_idle(),
            line.begun() == 0,
        );
        match line.next_fits(packets.payload_bytes()) {
            true if is_in_packets || was_oldest => {
                let mut has_dropped = false;
                let fill = |packet: &mut _, bytes, commands| {
                    line.fill_packet(packet, (bytes, commands), &mut has_dropped)
                };
                let has_sent = packets.send(fill);
                match has_sent || has_dropped {
                    true => Poll::Ready(Ok(has_sent && was_oldest)),
                    false => Poll::Pending,
                }
            }
            false if !is_in_packets => line.poll_send(context, connection),
            _ => Poll::Pending,
        }
    }
}

/// Adds the reason with which the server closed the stream, which lies unread while packets are out.
pub(super) fn with_last_words(error: Error, mut connection: Connection) -> Error {
    let (Error::Lost(cause), Some(_)) = (&error, &connection.packets) else {
        return error;
    };
    match std::iter::from_fn(|| connection.decode().ok()?).last() {
        Some(reply @ Value::Error(_)) => hung_up(cause.kind(), &reply),
        _ => error,
    }
}
