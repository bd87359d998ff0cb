//! The spikes that `LATENCY` reports: for each kind of event, the worst of each recent second that had one.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::{Duration, SystemTime},
};

use hither_limits::monitoring::LATENCY_SAMPLES;
use hither_store::{Account, Charge};

/// A series with all its samples, and its node in the map.
const SERIES_BYTES: usize = LATENCY_SAMPLES * size_of::<(u64, u64)>() + 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Event {
    Command,
    /// A command that should take about constant time.
    FastCommand,
    /// A reply has waited for the disk.
    Fsync,
}

impl Event {
    pub const ALL: [Self; 3] = [Self::Command, Self::FastCommand, Self::Fsync];

    /// As Redis has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Command => "command",
            Self::FastCommand => "fast-command",
            Self::Fsync => "aof-fsync-always",
        }
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|it| it.name().as_bytes() == name)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Series {
    /// Seconds since 1970 and milliseconds, the oldest first. There is always one.
    pub samples: VecDeque<(u64, u64)>,
    /// These count the spikes that have given way too.
    pub most_ms: u64,
    pub sum_ms: u64,
    pub count: u64,
}

impl Series {
    fn add(&mut self, time_seconds: u64, ms: u64) {
        (self.most_ms, self.sum_ms) = (self.most_ms.max(ms), self.sum_ms + ms);
        self.count += 1;
        match self.samples.back_mut() {
            Some((last_seconds, last_ms)) if *last_seconds == time_seconds => {
                *last_ms = ms.max(*last_ms);
            }
            _ => {
                if self.samples.len() == LATENCY_SAMPLES {
                    self.samples.pop_front();
                }
                self.samples
                    .reserve_exact(LATENCY_SAMPLES - self.samples.len());
                self.samples.push_back((time_seconds, ms));
            }
        }
    }
}

pub(crate) struct Events {
    all: BTreeMap<Event, Series>,
    charge: Charge,
}

impl Events {
    pub(super) fn new(account: Arc<Account>) -> Self {
        Self {
            all: BTreeMap::new(),
            charge: Charge::new(account),
        }
    }

    /// A threshold of 0 notes nothing.
    pub fn note(&mut self, event: Event, time: Duration, threshold_ms: u32) {
        let ms = time.as_millis() as u64;
        if threshold_ms > 0 && ms >= threshold_ms.into() {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            self.all.entry(event).or_default().add(now.as_secs(), ms);
            self.charge.force(self.all.len() * SERIES_BYTES);
        }
    }

    pub fn all(&self) -> &BTreeMap<Event, Series> {
        &self.all
    }

    /// Returns whether there was anything to forget.
    pub fn forget(&mut self, event: Event) -> bool {
        let was_known = self.all.remove(&event).is_some();
        self.charge.force(self.all.len() * SERIES_BYTES);
        was_known
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_keeps_its_worst_spike_and_old_seconds_give_way() {
        let mut series = Series::default();
        series.add(0, 900);
        for second in 1..=200 {
            [3, 7, 5].into_iter().for_each(|ms| series.add(second, ms));
        }
        assert_eq!(series.samples.len(), LATENCY_SAMPLES);
        assert_eq!(
            (series.samples[0], series.samples[159]),
            ((41, 7), (200, 7))
        );
        assert_eq!(
            (series.most_ms, series.sum_ms, series.count),
            (900, 3900, 601)
        );
    }
}
