//! Which of a tenant's functions have metrics of their own.
//!
//! Every new label is a new series in the operator's Prometheus. So a place is freed only long after
//! its function has gone, and a tenant that keeps renaming its functions adds few.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use hither_limits::{
    functions::NAME_BYTES,
    monitoring::{LABEL_KEPT_SECONDS, LABELLED_FUNCTIONS},
};
use hither_store::{Account, Charge};

const LABEL_BYTES: usize = NAME_BYTES + 96;

pub(crate) struct Labels {
    /// Each one's place, and when it was last asked for.
    by_name: BTreeMap<Box<str>, (usize, Instant)>,
    charge: Charge,
}

impl Labels {
    pub(super) fn new(account: Arc<Account>) -> Self {
        Self {
            by_name: BTreeMap::new(),
            charge: Charge::new(account),
        }
    }

    /// The function's place, which is the first free one if it has none and `may_join`.
    pub fn place(&mut self, name: &str, may_join: bool, now: Instant) -> Option<usize> {
        if let Some((place, seen)) = self.by_name.get_mut(name) {
            *seen = now;
            return Some(*place);
        }
        if !may_join || self.by_name.len() == LABELLED_FUNCTIONS {
            return None;
        }
        let mut taken = [false; LABELLED_FUNCTIONS];
        self.by_name.values().for_each(|it| taken[it.0] = true);
        let place = taken.iter().position(|is_taken| !is_taken)?;
        self.by_name.insert(name.into(), (place, now));
        self.charge.force(self.by_name.len() * LABEL_BYTES);
        Some(place)
    }

    /// Frees places, once every function that exists has been asked for.
    pub fn forget_gone(&mut self, now: Instant) {
        let kept = Duration::from_secs(LABEL_KEPT_SECONDS);
        self.by_name.retain(|_, (_, seen)| now - *seen < kept);
        self.charge.force(self.by_name.len() * LABEL_BYTES);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_free_again_only_long_after_its_function_has_gone() {
        let (mut labels, start) = (Labels::new(Account::standalone(1 << 20)), Instant::now());
        assert_eq!(labels.place("never called", false, start), None);
        for number in 0..LABELLED_FUNCTIONS {
            assert_eq!(labels.place(&number.to_string(), true, start), Some(number));
        }
        let mut scrape = |seconds| {
            let now = start + Duration::from_secs(seconds);
            assert_eq!(labels.place("0", false, now), Some(0));
            labels.forget_gone(now);
            labels.place("new", true, now)
        };
        assert_eq!(scrape(LABEL_KEPT_SECONDS - 1), None);
        assert_eq!(scrape(LABEL_KEPT_SECONDS), Some(1));
    }
}
