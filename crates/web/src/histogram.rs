//! Durations, counted in buckets that double from one microsecond on.

const BUCKETS: usize = 26;

/// How many durations fell in each bucket, and their sum. The last bucket takes all longer ones too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Histogram {
    // It shares a cache line with the buckets that most durations fall in.
    sum_ns: u64,
    counts: [u64; BUCKETS],
}

impl Histogram {
    /// Adds `count` durations of `each_ns`.
    #[inline]
    pub fn add(&mut self, each_ns: u64, count: u64) {
        let bucket = u64::BITS - (each_ns.saturating_sub(1) / 1000).leading_zeros();
        self.counts[(bucket as usize).min(BUCKETS - 1)] += count;
        self.sum_ns = self.sum_ns.wrapping_add(each_ns.wrapping_mul(count));
    }

    /// The number of durations.
    pub fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Their sum.
    pub fn sum_ns(&self) -> u64 {
        self.sum_ns
    }

    /// Each bucket's upper bound in microseconds, and how many durations are within that.
    pub fn cumulative(&self) -> impl Iterator<Item = (u64, u64)> {
        self.counts
            .iter()
            .zip(0..)
            .scan(0, |total, (count, power)| {
                *total += count;
                Some((1 << power, *total))
            })
    }

    /// The durations that have been added since this was `earlier`.
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            sum_ns: self.sum_ns.wrapping_sub(earlier.sum_ns),
            counts: std::array::from_fn(|it| self.counts[it].saturating_sub(earlier.counts[it])),
        }
    }

    /// The microseconds within which a share of the durations lie, if those of a bucket are evenly spread.
    pub fn quantile_us(&self, share: f64) -> Option<f64> {
        let (rank, mut below) = (share * self.count() as f64, 0);
        self.cumulative().find_map(|(bound_us, total)| {
            let (before, floor_us) = (std::mem::replace(&mut below, total), bound_us / 2);
            (total > before && total as f64 >= rank).then(|| {
                let within = (rank - before as f64) / (total - before) as f64;
                floor_us as f64 + within * (bound_us - floor_us) as f64
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_belongs_to_its_own_bucket() {
        let bound_us = |ns| {
            let mut histogram = Histogram::default();
            histogram.add(ns, 1);
            let first = histogram.cumulative().find(|it| it.1 == 1);
            first.unwrap().0
        };
        let bounds = [0, 1000, 1001, 2000, 2001, 16_000, 16_001, u64::MAX].map(bound_us);
        assert_eq!(bounds, [1, 1, 2, 2, 4, 16, 32, 1 << 25]);
    }

    #[test]
    fn quantiles_are_those_of_the_interval() {
        let mut histogram = Histogram::default();
        assert_eq!(histogram.quantile_us(0.5), None);
        histogram.add(5_000_000, 1000);
        let earlier = histogram;
        histogram.add(10_000, 50);
        histogram.add(100_000, 50);
        let interval = histogram.since(&earlier);
        assert_eq!((interval.count(), interval.sum_ns()), (100, 5_500_000));
        let quantiles = [0.25, 0.75].map(|share| interval.quantile_us(share));
        assert_eq!(quantiles, [Some(12.0), Some(96.0)]);
    }
}
