//! Confidence intervals from resampling people. One person's comparisons succeed or fail together, so
//! resampling comparisons would claim far too much.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::exec::{Exec, buffer, random};

const RESAMPLES: usize = 1000;

/// The range that holds a rate with a confidence of 95%.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// Its lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

/// Errors and trials, by person.
#[derive(Clone)]
pub(super) struct ErrorCounts(Vec<[u64; 2]>);

impl ErrorCounts {
    pub(super) fn new(people: usize) -> Result<Self> {
        buffer::filled([0; 2], people).map(Self)
    }

    #[inline]
    pub(super) fn add(&mut self, person: usize, errors: u64, trials: u64) {
        self.0[person][0] += errors;
        self.0[person][1] += trials;
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (person, &[errors, trials]) in other.0.iter().enumerate() {
            self.add(person, errors, trials);
        }
    }

    pub(super) fn rate(&self) -> f64 {
        self.resampled(std::iter::repeat(1))
    }

    /// Each person's own rate, if they had trials.
    pub(super) fn rates(&self) -> impl Iterator<Item = f64> {
        self.0.iter().filter(|[_, trials]| *trials > 0).map(|&[errors, trials]| errors as f64 / trials as f64)
    }

    /// The rate of some people, if they had trials.
    pub(super) fn rate_among(&self, people: &[usize]) -> Option<f64> {
        let [errors, trials] =
            [0, 1].map(|part| people.iter().map(|&person| self.0[person][part]).sum::<u64>());
        (trials > 0).then(|| errors as f64 / trials as f64)
    }

    pub(super) fn errors(&self) -> u64 {
        self.0.iter().map(|[errors, _]| errors).sum()
    }

    /// The people who had trials.
    pub(super) fn people(&self) -> u64 {
        self.rates().count() as u64
    }

    /// The rate if each person is drawn so many times.
    pub(super) fn resampled(&self, draws: impl IntoIterator<Item = u64>) -> f64 {
        let (mut errors, mut trials) = (0, 0);
        for (counts, draws) in self.0.iter().zip(draws) {
            errors += draws * counts[0];
            trials += draws * counts[1];
        }
        errors as f64 / trials.max(1) as f64
    }
}

/// Draws people for the percentile bootstrap.
pub(super) struct Bootstrap<'a> {
    pub(super) people: usize,
    pub(super) seed: u64,
    pub(super) exec: &'a Exec<'a>,
}

impl Bootstrap<'_> {
    /// The interval of a `rate` that was measured as `found` among so many independent `units`: people, or pairs of
    /// them. `rate` gets how often each person is drawn.
    pub(super) fn interval(
        &self,
        found: f64,
        units: u64,
        rate: impl Fn(&[u64]) -> f64 + Sync,
    ) -> Result<Interval> {
        let resample = |draws: &mut Vec<u64>, turn: usize| {
            let mut random = random::stream(self.seed, &[u64::from_le_bytes(*b"interval"), turn as u64]);
            draws.fill(0);
            for _ in 0..self.people {
                draws[random.random_range(0..self.people)] += 1;
            }
            Ok(rate(draws))
        };
        let mut rates = self.exec.map(RESAMPLES, || buffer::filled(0, self.people), resample)?;
        rates.sort_unstable_by(f64::total_cmp);
        // No resample shows an error that was never seen. The rule of three bounds those.
        let high = rates[RESAMPLES - 1 - RESAMPLES / 40].max(3.0 / units as f64);
        Ok(Interval { low: rates[RESAMPLES / 40].min(found), high: high.max(found).min(1.0) })
    }

    /// The interval of the rate of `counts`.
    pub(super) fn of(&self, counts: &ErrorCounts) -> Result<Interval> {
        self.interval(counts.rate(), counts.people(), |draws| counts.resampled(draws.iter().copied()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn interval(errors: impl Fn(usize) -> u64) -> Interval {
        let mut counts = ErrorCounts::new(400).unwrap();
        (0..400).for_each(|person| counts.add(person, errors(person), 10));
        Exec::inline(|exec| Bootstrap { people: 400, seed: 1, exec }.of(&counts)).unwrap()
    }

    #[test]
    fn errors_that_come_by_the_person_give_the_binomial_interval_of_people() {
        let Interval { low, high } = interval(|person| if person % 5 == 0 { 10 } else { 0 });
        let reach = 1.96 * (0.2_f64 * 0.8 / 400.0).sqrt();
        assert!((low - (0.2 - reach)).abs() < 0.006 && (high - (0.2 + reach)).abs() < 0.006, "{low} {high}");
        assert_eq!(interval(|_| 2), Interval { low: 0.2, high: 0.2 });
        assert_eq!(interval(|_| 0), Interval { low: 0.0, high: 3.0 / 400.0 });
    }
}
