//! The thresholds worth choosing from, with what each does to held-out rows. A row is flagged when its score
//! is above the threshold.

use serde::{Deserialize, Serialize};

use super::Target;
use crate::Result;
use crate::error::fail;
use crate::exec::buffer;
use crate::metrics::RocPoint;

/// One held-out row.
#[derive(Clone, Copy)]
pub(crate) struct HeldOutScore {
    pub(crate) value: f64,
    pub(crate) is_positive: bool,
    pub(crate) weight: f64,
}

/// A threshold, and the weight of the rows that it gets right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Point {
    pub(crate) threshold: f64,
    pub(crate) true_negatives: f64,
    pub(crate) true_positives: f64,
}

/// The negative or the positive rows.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RowTotals {
    rows: usize,
    pub(crate) weight: f64,
    squared_weights: f64,
}

impl RowTotals {
    /// The weight that must be right for a new row to be so with probability `rate`. Counting that new row
    /// among the others, as conformal prediction does, keeps small samples from being optimistic.
    fn needed(self, rate: f64) -> f64 {
        rate * self.weight * (1.0 + 1.0 / self.effective_rows())
    }

    /// Unequal weights leave fewer rows' worth of evidence (Kish's effective sample size).
    fn effective_rows(self) -> f64 {
        self.weight * self.weight / self.squared_weights
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OperatingPoints {
    pub(crate) negatives: RowTotals,
    pub(crate) positives: RowTotals,
    /// At the negative rows' scores, ascending, and just below the positive rows', descending.
    /// So each list ends by getting all of its side right.
    for_tnr: Vec<Point>,
    for_tpr: Vec<Point>,
    pub(crate) balanced: Point,
    /// The positives' share of the training rows. Format version 2 lacks it, so it is stored apart.
    #[serde(skip)]
    pub(crate) prevalence: Option<f64>,
}

impl OperatingPoints {
    /// The end of the note on a target that is out of reach, before the rate.
    pub(super) const TOO_FEW: &str = "rows are too few to vouch for a rate of";
    /// The start of the note on a prevalence.
    pub(super) const ASSUMES: &str = "The threshold assumes a prevalence of";

    /// `None` unless there are both positive and negative rows.
    pub(crate) fn new(mut scores: Vec<HeldOutScore>) -> Result<Option<Self>> {
        scores.sort_unstable_by(|a, b| a.value.total_cmp(&b.value).then(a.weight.total_cmp(&b.weight)));
        let mut sides = [RowTotals::default(); 2];
        for score in &scores {
            let side = &mut sides[usize::from(score.is_positive)];
            side.rows += 1;
            side.weight += score.weight;
            side.squared_weights += score.weight * score.weight;
        }
        let [negatives, positives] = sides;
        if negatives.rows == 0 || positives.rows == 0 {
            return Ok(None);
        }

        let (mut for_tnr, mut for_tpr) = (Vec::new(), Vec::new());
        let (mut negatives_below, mut positives_below) = (0.0, 0.0);
        let highest = scores[scores.len() - 1].value;
        let mut balanced =
            Point { threshold: highest, true_negatives: negatives.weight, true_positives: 0.0 };
        let mut best_lead = 0.0;
        let mut ties = scores.chunk_by(|a, b| a.value == b.value).peekable();
        while let Some(tied) = ties.next() {
            let point = |threshold, true_negatives, missed: f64| Point {
                threshold,
                true_negatives,
                true_positives: positives.weight - missed,
            };
            let value = tied[0].value;
            if tied.iter().any(|score| score.is_positive) {
                buffer::push(&mut for_tpr, point(value.next_down(), negatives_below, positives_below))?;
            }
            for score in tied {
                *if score.is_positive { &mut positives_below } else { &mut negatives_below } += score.weight;
            }
            let here = point(value, negatives_below, positives_below);
            if tied.iter().any(|score| !score.is_positive) {
                buffer::push(&mut for_tnr, here)?;
            }
            let lead = negatives_below / negatives.weight - positives_below / positives.weight;
            if let Some(next) = ties.peek().filter(|_| lead > best_lead) {
                let threshold = f64::midpoint(value, next[0].value).min(next[0].value.next_down());
                (balanced, best_lead) = (Point { threshold, ..here }, lead);
            }
        }
        for_tpr.reverse();
        Ok(Some(Self { negatives, positives, for_tnr, for_tpr, balanced, prevalence: None }))
    }

    pub(crate) fn with_prevalence(self, prevalence: Option<f64>) -> Self {
        Self { prevalence, ..self }
    }

    /// The point for `target`, with any `notes` on it.
    pub(crate) fn for_target(&self, target: Target, notes: &mut Vec<String>) -> Result<Point> {
        let prevalence = self.prevalence_for(target);
        if let Some(share) = prevalence {
            let source =
                if target.prevalence() == Some(None) { "that of the training rows" } else { "as given" };
            let decimals = (-libm::log10(share)).clamp(0.0, 12.0) as usize + 2;
            notes.push(format!("{} {:.decimals$}%, {source}.", Self::ASSUMES, 100.0 * share));
        }
        let prevalence = prevalence.unwrap_or(0.5);
        Ok(match target {
            Target::Tnr(rate) => {
                for_rate(rate, self.negatives, "negative", &self.for_tnr, |it| it.true_negatives, notes)
            }
            Target::Tpr(rate) => {
                for_rate(rate, self.positives, "positive", &self.for_tpr, |it| it.true_positives, notes)
            }
            Target::Balanced => self.balanced,
            Target::Precision { precision, .. } => self.for_precision(precision, prevalence)?,
            Target::Cost { ratio, .. } => self.cheapest(ratio, prevalence),
            Target::Threshold(threshold) => {
                let below = self.for_tnr.iter().rfind(|point| point.threshold <= threshold);
                let above = self.for_tpr.iter().rfind(|point| point.threshold >= threshold);
                let true_negatives = below.map_or(0.0, |point| point.true_negatives);
                Point {
                    threshold,
                    true_negatives,
                    true_positives: above.map_or(0.0, |point| point.true_positives),
                }
            }
        })
    }

    /// The prevalence that `target` assumes, if it depends on one.
    pub(crate) fn prevalence_for(&self, target: Target) -> Option<f64> {
        target.prevalence().map(|given| self.prevalence_or(given))
    }

    fn prevalence_or(&self, given: Option<f64>) -> f64 {
        given
            .or(self.prevalence)
            .unwrap_or(self.positives.weight / (self.positives.weight + self.negatives.weight))
    }

    /// The false and the true positive rate.
    fn rates(&self, point: &Point) -> [f64; 2] {
        [
            (1.0 - point.true_negatives / self.negatives.weight).max(0.0),
            point.true_positives / self.positives.weight,
        ]
    }

    /// The lowest threshold that is precise enough with one more false alarm than was seen, as in conformal
    /// selection (Jin and Candès, 2023).
    fn for_precision(&self, target: f64, prevalence: f64) -> Result<Point> {
        /// Fewer may have come out on top by chance.
        const FEWEST_FOUND: f64 = 10.0;
        let precision = |point: &Point| {
            let ([fpr, tpr], negatives) = (self.rates(point), self.negatives.effective_rows());
            precision_of([(fpr * negatives + 1.0) / (negatives + 1.0), tpr], prevalence)
        };
        let all = self.for_tnr.iter().chain(&self.for_tpr);
        let vouched =
            all.filter(|point| self.rates(point)[1] * self.positives.effective_rows() > FEWEST_FOUND - 0.5);
        let precise = vouched.clone().filter(|point| precision(point) >= target);
        match (
            precise.min_by(|a, b| a.threshold.total_cmp(&b.threshold)),
            vouched.map(precision).reduce(f64::max),
        ) {
            (Some(&point), _) => Ok(point),
            (None, Some(best)) => fail!(
                Data,
                "target-precision {target} cannot be reached: at a prevalence of {prevalence:.4}, the held-out rows vouch for \
                 at most {:.3}",
                libm::floor(1000.0 * best) / 1000.0
            ),
            (None, None) => fail!(
                Data,
                "target-precision needs {FEWEST_FOUND} held-out positive rows, and there are fewer"
            ),
        }
    }

    /// Of equally cheap thresholds, the highest.
    pub(crate) fn cheapest(&self, ratio: f64, prevalence: f64) -> Point {
        let cost = |point: &Point| {
            let [fpr, tpr] = self.rates(point);
            ratio * prevalence * (1.0 - tpr) + (1.0 - prevalence) * fpr
        };
        // At a negative's score, a threshold leaves room for new positives below the lowest that was seen.
        let candidates = self.for_tnr.iter().rev().chain(self.for_tpr.last());
        candidates.copied().min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(self.balanced)
    }

    /// A point at each positive row's score, highest first.
    pub(super) fn curve(&self, prevalence: Option<f64>) -> impl Iterator<Item = RocPoint> {
        self.for_tpr.iter().map(move |point| {
            let rates @ [false_positive_rate, true_positive_rate] = self.rates(point);
            let precision = precision_of(rates, self.prevalence_or(prevalence));
            RocPoint {
                threshold: point.threshold.next_up(),
                false_positive_rate,
                true_positive_rate,
                precision,
            }
        })
    }

    /// Whether `threshold` flags the held-out score that it came from.
    #[cfg(feature = "io")]
    pub(crate) fn is_just_below_a_score(&self, threshold: f64) -> bool {
        self.for_tpr.iter().any(|point| point.threshold == threshold)
    }

    /// Drops all but at most 2,900 points. The one at `threshold` stays.
    pub(crate) fn thin(&mut self, threshold: Option<f64>) {
        let (negatives, positives) = (self.negatives.weight, self.positives.weight);
        thin(&mut self.for_tnr, threshold, |point| point.true_negatives / negatives);
        thin(&mut self.for_tpr, threshold, |point| point.true_positives / positives);
    }

    pub(super) fn is_valid(&self) -> bool {
        let is_sound = |point: &Point| {
            point.threshold.is_finite() && point.true_negatives >= 0.0 && point.true_positives >= 0.0
        };
        [self.negatives, self.positives].iter().all(|side| side.weight.is_finite() && side.weight > 0.0)
            && [&self.for_tnr, &self.for_tpr].iter().all(|it| !it.is_empty() && it.iter().all(is_sound))
            && is_sound(&self.balanced)
            && self.prevalence.is_none_or(|share| (0.0..=1.0).contains(&share))
    }
}

fn precision_of([fpr, tpr]: [f64; 2], prevalence: f64) -> f64 {
    prevalence * tpr / (prevalence * tpr + (1.0 - prevalence) * fpr)
}

/// The most lenient of `points` that gets `rate` of a side `right` after the small-sample correction or else, with
/// a note, the strictest.
fn for_rate(
    rate: f64,
    side: RowTotals,
    what: &str,
    points: &[Point],
    right: fn(&Point) -> f64,
    notes: &mut Vec<String>,
) -> Point {
    points.iter().copied().find(|point| right(point) >= side.needed(rate)).unwrap_or_else(|| {
        notes.push(format!("{} held-out {what} {} {rate}.", side.rows, OperatingPoints::TOO_FEW));
        points[points.len() - 1]
    })
}

/// Keeps the last point of each step in the log-odds of its rate, so a target's errors fall by at most 2%.
fn thin(points: &mut Vec<Point>, threshold: Option<f64>, rate: impl Fn(&Point) -> f64) {
    const STEP: f64 = 0.02;
    /// The log-odds of about a million to one.
    const FARTHEST: f64 = 14.0;
    let step = |point: &Point| {
        libm::floor(libm::log(rate(point) / (1.0 - rate(point))).clamp(-FARTHEST, FARTHEST) / STEP)
    };
    points.dedup_by(|later, earlier| {
        let replaces = step(later) == step(earlier) && Some(earlier.threshold) != threshold;
        if replaces {
            *earlier = *later;
        }
        replaces
    });
    points.shrink_to_fit();
}

#[cfg(test)]
mod tests {
    use super::*;

    fn points(
        negatives: std::ops::RangeInclusive<u32>,
        positives: std::ops::RangeInclusive<u32>,
    ) -> OperatingPoints {
        let score =
            |is_positive| move |value: u32| HeldOutScore { value: value.into(), is_positive, weight: 1.0 };
        let scores = negatives.map(score(false)).chain(positives.map(score(true))).collect();
        OperatingPoints::new(scores).unwrap().unwrap()
    }

    fn threshold(target: Target) -> (f64, usize) {
        let mut notes = Vec::new();
        (points(1..=19, 15..=23).for_target(target, &mut notes).unwrap().threshold, notes.len())
    }

    #[test]
    fn targets_give_the_conformal_quantiles() {
        assert_eq!(threshold(Target::Tnr(0.79)), (16.0, 0));
        assert_eq!(threshold(Target::Tpr(0.79)), (16.0_f64.next_down(), 0));
        assert_eq!(threshold(Target::Balanced), (14.5, 0));
    }

    #[test]
    fn precision_and_cost_follow_the_prevalence() {
        let points = points(1..=99, 81..=120);
        let threshold = |target| points.for_target(target, &mut Vec::new()).map(|point| point.threshold).ok();
        let precision = |precision, prevalence| threshold(Target::Precision { precision, prevalence });
        // Above 92 lie 28 positives and 7 negatives, and an eighth is added.
        assert_eq!(precision(0.775, None), Some(92.0));
        assert_eq!(precision(0.775, Some(0.5)), Some(71.0));
        assert_eq!(precision(0.775, Some(0.01)), None);
        let cost = |ratio, prevalence| threshold(Target::Cost { ratio, prevalence });
        assert_eq!(
            [cost(2.0, None), cost(0.5, None), cost(2.0, Some(0.1))],
            [Some(80.0), Some(99.0), Some(99.0)]
        );
        let plain = points.for_target(Target::Threshold(90.5), &mut Vec::new()).unwrap();
        assert_eq!(plain, Point { threshold: 90.5, true_negatives: 90.0, true_positives: 30.0 });
    }

    #[test]
    fn too_few_rows_give_the_strictest_threshold_and_a_note() {
        assert_eq!(threshold(Target::Tnr(0.999)), (19.0, 1));
        assert_eq!(threshold(Target::Tpr(0.999)), (15.0_f64.next_down(), 1));
    }

    #[test]
    fn thinning_is_never_more_lenient_and_barely_stricter() {
        let all = points(1..=50_000, 25_001..=75_000);
        let mut few = all.clone();
        few.thin(None);
        assert!(few.for_tnr.len() + few.for_tpr.len() < 2000);
        for rate in [0.1, 0.5, 0.9, 0.99, 0.9999] {
            let errors = |points: &OperatingPoints| {
                let [tnr, tpr] = [Target::Tnr, Target::Tpr]
                    .map(|it| points.for_target(it(rate), &mut Vec::new()).unwrap());
                [50_000.0 - tnr.true_negatives, 50_000.0 - tpr.true_positives]
            };
            for (exact, thinned) in errors(&all).into_iter().zip(errors(&few)) {
                assert!((0.98 * exact..=exact).contains(&thinned), "{thinned} for {exact} at {rate}");
            }
        }
    }
}
