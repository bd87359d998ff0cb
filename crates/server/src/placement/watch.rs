//! Watching a call that has started, and stopping it once it is better off on its client.

use std::{future::poll_fn, pin::Pin, task::Poll, time::Instant};

use hither_calls::data::take_reads_at_pause;

use super::{Placer, Profile};

/// About what a call has used when it first pauses. No clock is read before then.
const FIRST_SLICE_NS: u64 = 25_000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Watch {
    /// Whether the call is likely enough to be stopped to keep a read set, even if it only reads.
    pub keeps_reads: bool,
    /// What the function's calls cost of late. One that stays within that was kept on purpose.
    pub(super) expected_ns: u64,
    pub(super) read_ns: u64,
    /// Set for a call that is to leave, and was started only to do this many reads first.
    pub(super) enough_reads: Option<u64>,
}

impl Watch {
    /// Runs `attempt` to its end, or returns nothing if it is to be dropped and handed back.
    /// `earlier_reads` is what its transaction had counted before.
    #[inline]
    pub fn over<T>(
        watch: Option<Self>,
        mut attempt: Pin<&mut impl Future<Output = T>>,
        earlier_reads: u64,
        placer: &Placer,
        profile: impl Fn() -> std::sync::Arc<Profile>,
    ) -> impl Future<Output = Option<T>> {
        let (mut spent_ns, mut known) = (0, None);
        poll_fn(move |context| {
            let resumed = (spent_ns > 0).then(Instant::now);
            take_reads_at_pause();
            if let Poll::Ready(outcome) = attempt.as_mut().poll(context) {
                return Poll::Ready(Some(outcome));
            }
            let Some(watch) = watch else {
                return Poll::Pending;
            };
            spent_ns += resumed.map_or(FIRST_SLICE_NS, |it| it.elapsed().as_nanos() as u64);
            let profile = known.get_or_insert_with(&profile);
            let reads = take_reads_at_pause().map(|reads| reads.saturating_sub(earlier_reads));
            match reads.is_some_and(|reads| watch.should_stop(spent_ns, reads, placer, profile)) {
                true => Poll::Ready(None),
                false => Poll::Pending,
            }
        })
    }

    /// The paper's rule, with the price of a new instance added: a call that has computed for longer
    /// than its reads have saved is expected to go on for as long again.
    fn should_stop(self, spent_ns: u64, reads: u64, placer: &Placer, profile: &Profile) -> bool {
        let threshold_ns = (reads + 1) * self.read_ns + profile.instance_ns();
        match self.enough_reads {
            Some(enough) => reads >= enough || spent_ns > threshold_ns,
            None => {
                spent_ns > threshold_ns + 3 * self.expected_ns
                    && placer.should_shed(profile, spent_ns)
            }
        }
    }
}
