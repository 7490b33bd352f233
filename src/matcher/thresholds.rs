//! Decision thresholds for any target rate, from the quantiles of non-mated scores.

use serde::{Deserialize, Serialize};

use super::constants::{
    CLOSEST_PAIR_RATE_DIVISOR, FALSE_MATCHES_NEEDED, FEW_FALSE_MATCHES, FEW_PEOPLE, FEWEST_PEOPLE,
    MOST_RATE_DIVISOR, RATE_CAUTION,
};
use super::likelihood::{MAX_TEMPLATE_SIZE, ProbeSize, TemplateSize};
use super::sizes::are_moderate;

/// The template sizes that are measured. Those between are interpolated.
pub(super) const TEMPLATE_ROWS: [usize; 6] = [1, 2, 3, 5, 8, MAX_TEMPLATE_SIZE];
/// The *surprisal* of a rate r is -ln r. Quantiles and thresholds are kept at these steps of it.
pub(super) const SURPRISAL_STEP: f64 = 0.25;
/// Thresholds are kept down to a rate of about 1e-10.
const STEPS: usize = 93;

/// A decision threshold, and the evidence behind it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Threshold {
    /// Scores from this one up are accepted.
    pub score: f64,
    /// The false match rate (FMR) that it aims at. For a forgery threshold, the share of forgeries to pass.
    pub fmr: f64,
    /// The held-out people that it was estimated on.
    pub people: u64,
    /// The fewest people who can show a rate so low.
    pub people_needed: u64,
}

impl Threshold {
    /// False when there were too few people for the rate, so that the score is extrapolated.
    pub fn is_measured(&self) -> bool {
        self.people >= self.people_needed
    }
}

/// How many independent non-mated trials the thresholds rest on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Evidence {
    /// Each of so many people gave one independent trial.
    People(u64),
    /// This `share` of the pairs among so many `people` each gave one.
    Pairs { people: u64, share: f64 },
}

impl Evidence {
    pub(super) fn people(self) -> u64 {
        let (Self::People(people) | Self::Pairs { people, .. }) = self;
        people
    }

    pub(super) fn trials(self) -> f64 {
        match self {
            Self::People(people) => people as f64,
            Self::Pairs { people, share } => share * people as f64 * people.saturating_sub(1) as f64,
        }
    }

    fn people_needed(self, rate: f64) -> u64 {
        let trials = FALSE_MATCHES_NEEDED / rate;
        let people = match self {
            Self::People(_) => trials,
            Self::Pairs { share, .. } => 0.5 + (0.25 + trials / share).sqrt(),
        };
        FEWEST_PEOPLE.max(people.ceil() as u64)
    }

    pub(super) fn threshold(self, score: f64, fmr: f64) -> Threshold {
        Threshold { score, fmr, people: self.people(), people_needed: self.people_needed(fmr) }
    }
}

/// The quantiles of the non-mated scores, at each step of surprisal.
#[derive(Default)]
pub(super) struct NonMated {
    pub(super) all: Vec<f32>,
    /// The same without the two most alike people. Among few people, that pair alone could set a threshold
    /// that rejects nearly every mated probe.
    pub(super) without_closest_pair: Option<Vec<f32>>,
}

/// A low quantile of the mated scores, and their median.
#[derive(Clone, Copy)]
pub(super) struct Mated {
    pub(super) lowest: f64,
    pub(super) median: f64,
}

/// The threshold at each step of surprisal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ThresholdCurve(Vec<f32>);

impl ThresholdCurve {
    fn from_fn(score: impl Fn(f64) -> f64) -> Self {
        let rising = |highest: &mut f32, step: usize| {
            *highest = highest.max(score(SURPRISAL_STEP * step as f64).clamp(-1e12, 1e12) as f32);
            Some(*highest)
        };
        Self((0..STEPS).scan(f32::MIN, rising).collect())
    }

    /// From the `quantiles` of non-mated scores alone, with no margin.
    pub(super) fn measured(quantiles: &[f32]) -> Self {
        Self::from_fn(|surprisal| Tail(quantiles).score(surprisal))
    }

    /// From non-mated and mated scores, with a safety margin.
    ///
    /// Few pairs of people say little of the closest pairs to come, and those cause most false matches. So
    /// the target FMR is lowered and, where there is a gap below the mated scores, the threshold rises up to
    /// half way into it, which adds next to nothing to the FNMR. Both fade as more false matches are expected
    /// among the pairs.
    pub(super) fn with_margin(non_mated: &NonMated, mated: Mated, evidence: Evidence) -> Self {
        Self::from_fn(|surprisal| {
            let expected = evidence.trials() * libm::exp(-surprisal);
            let aim = surprisal + libm::log1p(RATE_CAUTION / (1.0 + expected));
            let without_pair =
                |quantiles: &Vec<f32>| Tail(quantiles).score(aim + libm::log(CLOSEST_PAIR_RATE_DIVISOR));
            let reached = Tail(&non_mated.all)
                .score(aim)
                .min(non_mated.without_closest_pair.as_ref().map_or(f64::MAX, without_pair));
            let raised =
                reached + 0.5 * (FEW_FALSE_MATCHES / expected).min(1.0) * (mated.lowest - reached).max(0.0);
            // By Markov's inequality, a non-mated likelihood ratio reaches 1/r at a rate of at most r.
            // Shrinkage can make the scores too small for that bound to be of use, so it is capped at the
            // mated median.
            if evidence.people() < FEWEST_PEOPLE { raised.max(surprisal.min(mated.median)) } else { raised }
        })
    }

    /// For scores that can be taken for log likelihood ratios. Non-mated ones reach ln(1/r) at a rate of at
    /// most r (Markov's inequality), which stands in for the `quantiles` where those rest on too few people.
    pub(super) fn of_likelihood_ratios(quantiles: &[f32], evidence: Evidence) -> Self {
        let people = evidence.people();
        Self::from_fn(|surprisal| {
            let needed = evidence.people_needed(libm::exp(-surprisal));
            if people >= needed {
                return Tail(quantiles).likelihood_ratio(surprisal);
            }
            // Ratios learnt from few people are a little overconfident, so the target rate is lowered in
            // proportion.
            let aim =
                surprisal + libm::log((FEW_PEOPLE as f64 / people as f64).clamp(1.0, MOST_RATE_DIVISOR));
            // One person's few look-alikes show no tail, however many others there are.
            let shows_tail = people >= FEW_PEOPLE && matches!(evidence, Evidence::Pairs { .. });
            let score = Tail(quantiles).likelihood_ratio(aim);
            if shows_tail { score } else { score.max(aim) }
        })
    }

    pub(super) fn is_valid(&self) -> bool {
        self.0.len() == STEPS && self.0.is_sorted() && are_moderate(&self.0)
    }

    /// Rates beyond the last step follow its slope.
    pub(super) fn at(&self, rate: f64) -> f64 {
        let position = -libm::log(rate) / SURPRISAL_STEP;
        let step = (position as usize).min(STEPS - 2);
        let [from, to] = [step, step + 1].map(|step| f64::from(self.0[step]));
        from + (to - from) * (position - step as f64)
    }
}

/// The upper tail of the non-mated scores: their quantile at each step of surprisal, as far out as was
/// measured.
struct Tail<'a>(&'a [f32]);

impl Tail<'_> {
    /// Beyond the last quantile the tail is taken to be normal: it grows with the root of the surprisal. Real
    /// tails flatten as they near the mated scores, so only the last steps give the slope.
    fn score(&self, surprisal: f64) -> f64 {
        self.extrapolated(surprisal, 4)
    }

    fn extrapolated(&self, surprisal: f64, steps_of_slope: usize) -> f64 {
        let Some(last) = self.0.len().checked_sub(1) else { return surprisal };
        let quantile = |step: usize| f64::from(self.0[step]);
        let position = surprisal / SURPRISAL_STEP;
        let step = position as usize;
        if step < last {
            return quantile(step) + (quantile(step + 1) - quantile(step)) * position.fract();
        }
        let first = last.saturating_sub(steps_of_slope);
        let root = |step: usize| (step as f64).sqrt();
        let slope = (quantile(last) - quantile(first)) / (root(last) - root(first)).max(f64::EPSILON);
        (quantile(last) + slope * (position.sqrt() - root(last))).max(self.least_rise(surprisal))
    }

    /// As [`score`](Self::score), but extrapolation stops at Markov's bound, which for a log likelihood ratio
    /// is the surprisal. The bound is scaled up by as much as the last quantile shows the scores to be
    /// overconfident.
    fn likelihood_ratio(&self, surprisal: f64) -> f64 {
        let Some(&last) = self.0.last().filter(|_| surprisal > self.last_surprisal()) else {
            return self.score(surprisal);
        };
        let bound = surprisal * (f64::from(last) / self.last_surprisal().max(1.0)).max(1.0);
        self.extrapolated(surprisal, 12).min(bound).max(self.least_rise(surprisal))
    }

    /// A floor for quantiles that are too few or too tied to show a slope.
    fn least_rise(&self, surprisal: f64) -> f64 {
        self.0.last().map_or(0.0, |&last| f64::from(last)) + surprisal - self.last_surprisal()
    }

    fn last_surprisal(&self) -> f64 {
        SURPRISAL_STEP * self.0.len().saturating_sub(1) as f64
    }
}

/// Thresholds for every size of template, and for the sizes of probe that were measured.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Thresholds {
    pub(super) evidence: Evidence,
    /// For each probe size from one row up, a curve for each of [`TEMPLATE_ROWS`].
    pub(super) curves: Vec<[ThresholdCurve; TEMPLATE_ROWS.len()]>,
}

impl Thresholds {
    /// Thresholds from the model alone, without held-out people. `mated` gives the expected mated score.
    pub(super) fn unmeasured(mated: impl Fn(TemplateSize) -> f64) -> Self {
        let evidence = Evidence::Pairs { people: 0, share: 1.0 };
        let curve = |rows: usize| {
            ThresholdCurve::with_margin(
                &NonMated::default(),
                Mated { lowest: mated(TemplateSize::of(rows as u64)), median: f64::MAX },
                evidence,
            )
        };
        Self { evidence, curves: vec![TEMPLATE_ROWS.map(curve)] }
    }

    pub(super) fn is_valid(&self) -> bool {
        (1..=ProbeSize::ALL.len()).contains(&self.curves.len())
            && self.curves.iter().flatten().all(ThresholdCurve::is_valid)
    }

    pub(super) fn largest_probe(&self) -> ProbeSize {
        ProbeSize::ALL[self.curves.len() - 1]
    }

    /// `size` is at most the [largest](Self::largest_probe).
    pub(super) fn at(&self, rate: f64, template_size: TemplateSize, size: ProbeSize) -> Threshold {
        let above = TEMPLATE_ROWS.partition_point(|&measured| measured < template_size.rows()).max(1);
        let [few, many] = [above - 1, above].map(|at| self.curves[size.index()][at].at(rate));
        // Non-mated scores move with the precision of the difference between the two means, so interpolate in
        // that.
        let precision = |rows: usize| (1.0 / rows as f64 + 1.0 / size.rows() as f64).recip();
        let [from, at, to] =
            [TEMPLATE_ROWS[above - 1], template_size.rows(), TEMPLATE_ROWS[above]].map(precision);
        self.evidence.threshold(few + (many - few) * (at - from) / (to - from), rate)
    }

    /// A lower bound on the threshold of every template size.
    pub(super) fn lowest(&self, rate: f64, size: ProbeSize) -> f64 {
        self.curves[size.index()].iter().map(|curve| curve.at(rate)).fold(f64::MAX, f64::min).next_down()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Quantiles that start far below zero and rise steeply, as the bulk of non-mated scores does.
    const STEEP: [f32; 11] = [-150.0, -70.0, -55.0, -45.0, -40.0, -35.0, -31.0, -28.0, -25.0, -22.0, -20.0];

    fn steep() -> NonMated {
        NonMated { all: STEEP.to_vec(), without_closest_pair: None }
    }

    fn pairs(people: u64) -> Evidence {
        Evidence::Pairs { people, share: 1.0 }
    }

    #[test]
    fn a_measured_threshold_is_the_quantile() {
        let rate = libm::exp(-8.0 * SURPRISAL_STEP);
        assert!(
            (ThresholdCurve::with_margin(&steep(), Mated { lowest: -60.0, median: 0.0 }, pairs(2000))
                .at(rate)
                + 25.0)
                .abs()
                < 1e-3
        );
        assert!(
            pairs(25).threshold(0.0, rate).is_measured() && !pairs(10).threshold(0.0, rate).is_measured()
        );
        assert_eq!(pairs(25).threshold(0.0, 0.001).people_needed, 56);
    }

    #[test]
    fn a_normal_tail_is_extrapolated_to_its_true_quantile() {
        let rate_above = |score: f64| 0.5 * libm::erfc(score / 100.0 / std::f64::consts::SQRT_2);
        let quantile =
            |step: i32| (-999..999).find(|&it| rate_above(it.into()) < libm::exp(-0.25 * f64::from(step)));
        let curve =
            ThresholdCurve::measured(&Vec::from_iter((0..24).map(|step| quantile(step).unwrap() as f32)));
        assert!((1e-7..3e-6).contains(&rate_above(curve.at(1e-6))), "{}", rate_above(curve.at(1e-6)));
    }

    #[test]
    fn only_few_people_raise_it_into_a_gap() {
        let at = |people| {
            ThresholdCurve::with_margin(&steep(), Mated { lowest: 500.0, median: 600.0 }, pairs(people))
                .at(0.001)
        };
        let reached = ThresholdCurve::measured(&STEEP).at(0.001);
        assert!((reached.midpoint(500.0)..300.0).contains(&at(25)) && at(2000) < reached + 1.0);
    }

    #[test]
    fn a_likelihood_ratio_stays_near_its_surprisal_unless_it_is_overconfident() {
        for people in [0, 5, 25, 99, 100, 2000] {
            let curve = ThresholdCurve::of_likelihood_ratios(&STEEP, pairs(people));
            assert!(curve.is_valid() && (1..30).map(f64::from).all(|it| curve.at(libm::exp(-it)) < it + 2.5));
        }
        let thrice_the_surprisal = Vec::from_iter((0..20).map(|step| 0.75 * step as f32));
        assert!(
            ThresholdCurve::of_likelihood_ratios(&thrice_the_surprisal, pairs(25)).at(libm::exp(-7.0)) > 18.0
        );
    }
}
