//! Waiting for sockets, with timeouts finer than the millisecond that `epoll_wait` offers.

use std::{
    io,
    mem::MaybeUninit,
    os::fd::{AsFd, OwnedFd},
    time::Duration,
};

use rustix::{
    event::epoll::{self, EventData, EventFlags},
    io::Errno,
    time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec},
};

const TIMER: u64 = u64::MAX;
const ZERO: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 0,
};

/// A level-triggered `epoll`, so one read for each event is enough.
pub(crate) struct Poller {
    epoll: OwnedFd,
    timer: OwnedFd,
}

impl Poller {
    pub fn new() -> io::Result<Self> {
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        let timer = time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
        // The timer is never read, so it must report each expiry only once.
        epoll::add(
            &epoll,
            &timer,
            EventData::new_u64(TIMER),
            EventFlags::IN | EventFlags::ET,
        )?;
        Ok(Self { epoll, timer })
    }

    pub fn add(&self, socket: impl AsFd, index: usize) -> io::Result<()> {
        Ok(epoll::add(
            &self.epoll,
            socket,
            EventData::new_u64(index as u64),
            EventFlags::IN,
        )?)
    }

    pub fn watch_for_room(&self, socket: impl AsFd, index: usize, watch: bool) -> io::Result<()> {
        let mut flags = EventFlags::IN;
        flags.set(EventFlags::OUT, watch);
        Ok(epoll::modify(
            &self.epoll,
            socket,
            EventData::new_u64(index as u64),
            flags,
        )?)
    }

    /// Makes a wait end after exactly this long.
    pub fn set_alarm(&self, after: Duration) -> io::Result<()> {
        let alarm = Itimerspec {
            it_interval: ZERO,
            it_value: timespec(after)?,
        };
        time::timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &alarm)?;
        Ok(())
    }

    /// Fills `ready` with the indices of the sockets that need attention.
    pub fn wait(&self, timeout: Duration, ready: &mut Vec<usize>) -> io::Result<()> {
        let mut events = [MaybeUninit::uninit(); 256];
        let events = match epoll::wait(&self.epoll, &mut events, Some(&timespec(timeout)?)) {
            Ok((events, _)) => events,
            Err(Errno::INTR) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        let tokens = events.iter().map(|event| event.data.u64());
        ready.extend(
            tokens
                .filter(|&token| token != TIMER)
                .map(|token| token as usize),
        );
        Ok(())
    }
}

fn timespec(duration: Duration) -> io::Result<Timespec> {
    duration.try_into().map_err(io::Error::other)
}
