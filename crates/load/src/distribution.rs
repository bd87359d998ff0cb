//! Which key, or which tenant, comes next.

use fastrand::Rng;

use crate::Error;

/// Draws numbers below a count, evenly or with Zipfian skew.
#[derive(Clone, Debug)]
pub struct Distribution {
    count: u32,
    zipfian: Option<Zipfian>,
}

/// The constants of the method of Gray and others (SIGMOD 1994), which YCSB also uses.
#[derive(Clone, Debug)]
struct Zipfian {
    total_weight: f64,
    first_two_weight: f64,
    eta: f64,
    alpha: f64,
}

impl Distribution {
    /// The largest count, which is the largest that [`Self::scatter`] permutes.
    pub const MOST: u32 = SCATTER_PRIME as u32 - 1;

    /// Rank `n`, counted from 1, is drawn in proportion to `1 / n^skew`. A skew of 0 is uniform.
    pub fn new(count: u32, skew: f64) -> Result<Self, Error> {
        if !(1..=Self::MOST).contains(&count) {
            return Err(Error::Invalid(format!(
                "the number of keys or tenants must be from 1 to {}, not {count}",
                Self::MOST
            )));
        }
        if !(0.0..1.0).contains(&skew) {
            return Err(Error::Invalid(format!(
                "a skew must be at least 0 and below 1, not {skew}"
            )));
        }
        let weight_up_to = |last| {
            (1..=last)
                .map(|rank| f64::from(rank).powf(-skew))
                .sum::<f64>()
        };
        let zipfian = (skew > 0.0).then(|| {
            let (total_weight, first_two_weight) = (weight_up_to(count), weight_up_to(2));
            let beyond_two = 1.0 - (2.0 / f64::from(count)).powf(1.0 - skew);
            let eta = beyond_two / (1.0 - first_two_weight / total_weight);
            Zipfian {
                total_weight,
                first_two_weight,
                eta,
                alpha: 1.0 / (1.0 - skew),
            }
        });
        Ok(Self { count, zipfian })
    }

    /// How many numbers there are.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// The next number. The popular ones lie far apart, so that they are not neighbours in memory.
    #[inline]
    pub fn sample(&self, random: &mut Rng) -> u32 {
        let rank = self.rank(random);
        match self.zipfian {
            Some(_) => self.scatter(rank),
            None => rank,
        }
    }

    /// The next number, with 0 as the most popular and the others in their order.
    #[inline]
    pub fn rank(&self, random: &mut Rng) -> u32 {
        let Some(zipfian) = &self.zipfian else {
            return random.u32(..self.count);
        };
        let uniform = random.f64();
        let weight = uniform * zipfian.total_weight;
        if weight < zipfian.first_two_weight {
            return u32::from(weight >= 1.0).min(self.count - 1);
        }
        let fraction = (zipfian.eta * (uniform - 1.0) + 1.0).powf(zipfian.alpha);
        ((f64::from(self.count) * fraction) as u32).min(self.count - 1)
    }

    /// A fixed permutation of the numbers below the count.
    #[inline]
    pub fn scatter(&self, number: u32) -> u32 {
        (u64::from(number) * SCATTER_PRIME % u64::from(self.count)) as u32
    }
}

const SCATTER_PRIME: u64 = 2_654_435_761;

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of the draws that each number got, largest first.
    fn shares(count: u32, skew: f64) -> Vec<f64> {
        let (distribution, mut random) =
            (Distribution::new(count, skew).unwrap(), Rng::with_seed(1));
        let mut shares = vec![0.0; count as usize];
        (0..200_000).for_each(|_| shares[distribution.sample(&mut random) as usize] += 5e-6);
        shares.sort_by(|left: &f64, right| right.total_cmp(left));
        shares
    }

    #[test]
    fn shares_follow_the_law() {
        for (count, skew) in [
            (1, 0.99),
            (2, 0.99),
            (3, 0.5),
            (100, 0.0),
            (100, 0.1),
            (1000, 0.99),
        ] {
            let weights = || (1..=count).map(|rank| f64::from(rank).powf(-skew));
            let (shares, total) = (shares(count, skew), weights().sum::<f64>());
            assert!(shares[count as usize - 1] > 0.0);
            for top in [1, 2, 50] {
                let drawn: f64 = shares.iter().take(top).sum();
                let due = weights().take(top).sum::<f64>() / total;
                assert!(
                    (drawn - due).abs() < 0.02,
                    "{count} {skew} {top}: {drawn} {due}"
                );
            }
        }
    }

    #[test]
    fn impossible_parameters_are_refused() {
        for (count, skew) in [
            (0, 0.0),
            (u32::MAX, 0.0),
            (9, 1.0),
            (9, -0.1),
            (9, f64::NAN),
        ] {
            assert!(Distribution::new(count, skew).is_err());
        }
    }
}
