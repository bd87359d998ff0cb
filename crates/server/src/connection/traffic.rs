//! Moving a connection's bytes to and from its socket, within its deadlines and its memory.

use std::{
    io::{self, ErrorKind, IoSlice},
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use hither_limits::KIB;
use hither_store::yield_now;

use super::{Connection, buffers::Buffers};
use crate::executor::within;

/// What one write sends, which bounds its time.
const WRITE_BYTES: usize = 128 * KIB;
/// How long a closing connection waits for its peer to read the last reply.
const LINGER: Duration = Duration::from_secs(1);
/// How long replies that are beyond every limit on memory wait for their client to read on.
const EXCESS_WAIT: Duration = Duration::from_millis(10);

impl Connection {
    /// Sends every reply. The batch ends first, since the wait may be long.
    pub(super) async fn send(&mut self) -> io::Result<()> {
        let Self {
            session,
            stream,
            requests,
            buffers,
        } = self;
        session.end_batch();
        session.note_sent();
        buffers.account(session, requests);
        if session.owes_disk() {
            Box::pin(session.await_disk()).await?;
        }
        session.note_answered();
        session.answer_packets();
        let payer = session.member.as_ref().map(|it| &it.seat.tenant.account);
        stream.socket.set_payer(payer);
        while !session.out.is_empty() {
            let mut slices = [IoSlice::new(&[]); 8];
            let used = session.out.fill(&mut slices, WRITE_BYTES);
            let deadline = match buffers.is_excessive() {
                true => Some(Instant::now() + EXCESS_WAIT),
                false => session.login_deadline,
            };
            let count = before(deadline, stream.write(&slices[..used])).await?;
            session.out.sent(count);
            session.count_bytes(0, count);
            if !session.out.is_empty() {
                yield_now().await;
            }
        }
        session.card.memory.unsent.store(0, Relaxed);
        Ok(())
    }

    pub(super) async fn receive(&mut self) -> io::Result<()> {
        let Self {
            session,
            stream,
            requests,
            buffers,
        } = self;
        if stream.socket.has_input() {
            // This read will not wait, and a client that never pauses must not keep the worker.
            yield_now().await;
        }
        if buffers.needs_attention(session, requests) {
            Box::pin(buffers.attend(session, requests)).await;
            if buffers.is_excessive() {
                return Err(ErrorKind::OutOfMemory.into());
            }
        }
        let deadline = session
            .login_deadline
            .or_else(|| buffers.surplus_deadline());
        match before(deadline, stream.read(requests.spare())).await {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(count) => {
                requests.received(count);
                buffers.received(requests);
                session.count_bytes(count, 0);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error)
                if error.kind() == ErrorKind::TimedOut && deadline != session.login_deadline =>
            {
                buffers.shed(session, requests);
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub(super) async fn close(&mut self) {
        self.session.log_out();
        self.session.login_deadline = None;
        Buffers::free_input(std::mem::take(&mut self.requests));
        let goodbye = async {
            if self.send().await.is_ok() {
                self.stream.close().await;
            }
        };
        within(LINGER, goodbye).await;
    }
}

/// Fails with `TimedOut` if `work` is not done by the deadline.
#[inline]
pub(super) async fn before<T>(
    deadline: Option<Instant>,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    let Some(deadline) = deadline else {
        return work.await;
    };
    let left = deadline
        .checked_duration_since(Instant::now())
        .ok_or(ErrorKind::TimedOut)?;
    Box::pin(within(left, work))
        .await
        .ok_or(ErrorKind::TimedOut)?
}
