//! The scores of impostors, and the thresholds that they give.
//!
//! A threshold is a *predictive quantile*: one whose expected rate among new people is the target. The k-th highest
//! of N independent scores has the expected rate (k + 1) / N, not k / N. Trials that share a person are not
//! independent, so k is the effective count: one over the relative variance of the rate, by a jackknife that leaves
//! out one person at a time.

use super::curve::{SURPRISAL_STEP, Tail, ThresholdCurve};
use crate::Result;
use crate::exec::buffer;

/// The highest scores are all kept: this share of them, and no fewer than so many.
const EXACT: (f64, usize) = (1.0 / 32.0, 4096);
/// The others are represented by a sample of this size.
const SAMPLED: usize = 2048;

#[derive(Clone, Copy)]
struct Trial {
    score: f32,
    /// People beyond 65,535 share numbers, which only makes the estimate more cautious.
    people: [u16; 2],
}

/// Scores as they are gathered.
#[derive(Default)]
pub(in crate::matcher) struct NonMated(Vec<Trial>);

impl NonMated {
    /// Adds a trial of two `people`, or of one who is named twice.
    #[inline]
    pub(in crate::matcher) fn push(&mut self, score: f64, people: [usize; 2]) -> Result<()> {
        buffer::push(&mut self.0, Trial { score: score as f32, people: people.map(|person| person as u16) })
    }

    /// Ranks the scores, and is empty afterwards.
    pub(in crate::matcher) fn ranked(&mut self) -> Result<RankedTrials> {
        let (total, falling) = (self.0.len(), |a: &Trial, b: &Trial| b.score.total_cmp(&a.score));
        let exact = ((EXACT.0 * total as f64) as usize).max(EXACT.1).min(total);
        if exact < total {
            self.0.select_nth_unstable_by(exact, falling);
        }
        let stride = (total - exact).div_ceil(SAMPLED).max(1);
        let mut kept =
            buffer::collect(self.0[..exact].iter().chain(self.0[exact..].iter().step_by(stride)).copied())?;
        kept.sort_unstable_by(falling);
        self.0.clear();
        Ok(RankedTrials { kept, exact, stride, total })
    }
}

/// Scores, highest first.
pub(in crate::matcher) struct RankedTrials {
    kept: Vec<Trial>,
    /// So many of those stand for one trial each, and the rest for `stride` each.
    exact: usize,
    stride: usize,
    total: usize,
}

impl RankedTrials {
    pub(in crate::matcher) fn len(&self) -> usize {
        self.total
    }

    /// The share of the scores that reach `score`.
    pub(in crate::matcher) fn rate_from(&self, score: f64) -> f64 {
        let kept = self.kept.partition_point(|trial| trial.score >= score as f32);
        let count = kept.min(self.exact) + kept.saturating_sub(self.exact) * self.stride;
        (count as f64 / self.total.max(1) as f64).min(1.0)
    }

    /// The score that this share of the others lie above. There is at least one.
    pub(in crate::matcher) fn quantile(&self, rate: f64) -> f32 {
        self.kept[self.place(rate)].score
    }

    fn place(&self, rate: f64) -> usize {
        let count = (rate * self.total as f64) as usize;
        (count.min(self.exact) + count.saturating_sub(self.exact) / self.stride).min(self.kept.len() - 1)
    }

    /// The predictive quantiles of trials among so many `people`. Beyond the rates that those show, the tail is
    /// taken to be normal.
    pub(in crate::matcher) fn thresholds(&self, people: u64) -> Result<ThresholdCurve> {
        /// A quantile is measured while this many trials lie beyond it, or a tenth of them all if that is fewer.
        const FEWEST_BEYOND: f64 = 10.0;
        /// The tail's slope is taken over rates this many steps of surprisal apart.
        const STEPS_OF_SLOPE: usize = 8;
        let rarest = (FEWEST_BEYOND / self.total as f64).min(0.1);
        let rates = (0..).map(|step| libm::exp(-SURPRISAL_STEP * f64::from(step)));
        let measured = rates.take_while(|&rate| self.total > 0 && rate >= rarest);
        let places = Vec::from_iter(measured.map(|rate| self.place(rate)));
        // A tie is never accepted.
        let quantiles = Vec::from_iter(places.iter().map(|&place| self.kept[place].score.next_up()));
        let variances = self.relative_variances(&places, people)?;
        Ok(ThresholdCurve::from_fn(|surprisal| {
            let variance = variances.get((surprisal / SURPRISAL_STEP).round() as usize).or(variances.last());
            // The jackknife counts a pair's variance twice, once for each person.
            Tail(&quantiles)
                .score(surprisal + variance.map_or(0.0, |it| libm::log1p(it / 2.0)), STEPS_OF_SLOPE)
        }))
    }

    /// Whether these trials among so many `people` could have come from those that `curve` was measured on.
    pub(in crate::matcher) fn agree_with(&self, curve: &ThresholdCurve, people: u64) -> Result<bool> {
        /// A rate may be off by this factor, and by so many standard errors more.
        const LEEWAY: (f64, f64) = (1.5, 2.0);
        for rate in [0.01, 0.001] {
            let found = self.rate_from(curve.at(rate));
            let variance =
                if found > 0.0 { self.relative_variances(&[self.place(found)], people)?[0] } else { 1.0 };
            let is_too_low = rate * (people * people) as f64 > 30.0 && 4.0 * found < rate;
            if is_too_low || found * (1.0 - LEEWAY.1 * variance.sqrt()) > LEEWAY.0 * rate {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Of the rate of the trials before each of `places`, which fall. Beyond the exact ones it is negligible, and
    /// stays as it was.
    fn relative_variances(&self, places: &[usize], people: u64) -> Result<Vec<f64>> {
        let mut matches = buffer::filled(0.0, 1 << u16::BITS)?;
        let (mut counted, mut sum, mut squares) = (0, 0.0, 0.0);
        let mut variances = vec![0.0; places.len()];
        for (variance, &place) in variances.iter_mut().zip(places).rev() {
            let end = place.clamp(1, self.exact);
            for Trial { people: pair, .. } in &self.kept[counted..end] {
                for &person in &pair[..1 + usize::from(pair[0] != pair[1])] {
                    let own = &mut matches[usize::from(person)];
                    squares += 2.0 * *own + 1.0;
                    *own += 1.0;
                    sum += 1.0;
                }
            }
            counted = end;
            *variance = f64::max(squares - sum * sum / people as f64, 0.0) / (end * end) as f64;
        }
        Ok(variances)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::exec::random;

    /// The true rate at the threshold for 1%, where `share` of a score's variance belongs to the pair of people.
    fn true_rate(people: usize, trials: usize, share: f64, seed: u64) -> f64 {
        let mut random = random::stream(seed, &[]);
        let mut normal = |variance: f64| 10.0 * variance.sqrt() * random.sample::<f64, _>(StandardNormal);
        let mut scores = NonMated::default();
        for pair in (0..people).flat_map(|one| (0..one).map(move |other| [one, other])) {
            let likeness = normal(share);
            (0..trials).for_each(|_| scores.push(likeness + normal(1.0 - share), pair).unwrap());
        }
        let threshold = scores.ranked().unwrap().thresholds(people as u64).unwrap().at(0.01);
        0.5 * libm::erfc(threshold / 10.0 / std::f64::consts::SQRT_2)
    }

    #[test]
    fn many_people_give_the_quantile() {
        assert!((true_rate(400, 4, 0.5, 0) - 0.01).abs() < 0.0007);
    }

    #[test]
    fn few_people_give_the_rate_on_average_however_many_trials_they_have() {
        for share in [0.2, 0.5, 0.8] {
            let mean = (0..100).map(|seed| true_rate(16, 50, share, seed)).sum::<f64>() / 100.0;
            assert!((0.006..0.0125).contains(&mean), "{mean} at {share}");
        }
    }
}
