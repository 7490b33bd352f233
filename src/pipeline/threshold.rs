//! Choosing a decision threshold from held-out scores. A row is flagged when its score is above it.

use super::options::TrainOptions;
use crate::Result;
use crate::error::{ensure, fail};
use crate::exec::buffer;

#[derive(Clone, Copy)]
pub(super) enum Target {
    Tnr(f64),
    Tpr(f64),
    Balanced,
}

/// One held-out row.
#[derive(Clone, Copy)]
pub(super) struct Score {
    pub(super) value: f64,
    pub(super) is_positive: bool,
    pub(super) weight: f64,
}

impl Score {
    pub(super) fn has_both_sides(scores: &[Self]) -> bool {
        scores.iter().any(|score| score.is_positive) && scores.iter().any(|score| !score.is_positive)
    }
}

impl Target {
    pub(super) fn of(options: &TrainOptions) -> Result<Option<Self>> {
        let balanced = options.balanced_accuracy.then_some(Self::Balanced);
        let mut asked = [options.target_tnr.map(Self::Tnr), options.target_tpr.map(Self::Tpr), balanced]
            .into_iter()
            .flatten();
        match (asked.next(), asked.next()) {
            (target, None) => Ok(target),
            _ => fail!(
                Option,
                "target-tnr, target-tpr and balanced-accuracy each set the threshold; give only one"
            ),
        }
    }

    pub(super) fn threshold(self, mut scores: Vec<Score>, notes: &mut Vec<String>) -> Result<f64> {
        ensure!(
            Score::has_both_sides(&scores),
            Data,
            "a decision threshold needs held-out rows of the positive class and of another"
        );
        scores.sort_unstable_by(|a, b| a.value.total_cmp(&b.value).then(a.weight.total_cmp(&b.weight)));
        let side = |positive: bool| scores.iter().filter(move |score| score.is_positive == positive);
        let mut quantile = |scores: Vec<&Score>, rate: f64, what: &str| {
            covering(&scores, rate).unwrap_or_else(|| {
                notes.push(format!(
                    "{} held-out {what} rows are too few to vouch for a rate of {rate}.",
                    scores.len()
                ));
                scores[scores.len() - 1].value
            })
        };
        Ok(match self {
            Self::Tnr(rate) => quantile(buffer::collect(side(false))?, rate, "negative"),
            Self::Tpr(rate) => quantile(buffer::collect(side(true).rev())?, rate, "positive").next_down(),
            Self::Balanced => most_balanced(&scores),
        })
    }
}

/// The first score such that a new row falls no further with probability `rate`. Counting that new row
/// among the others, as conformal prediction does, keeps small samples from being optimistic.
fn covering(scores: &[&Score], rate: f64) -> Option<f64> {
    let all: f64 = scores.iter().map(|score| score.weight).sum();
    // Unequal weights leave fewer rows' worth of evidence (Kish's effective sample size).
    let effective = all * all / scores.iter().map(|score| score.weight * score.weight).sum::<f64>();
    let needed = rate * all * (1.0 + 1.0 / effective);
    let mut passed = 0.0;
    let reached = scores.iter().find(|score| {
        passed += score.weight;
        passed >= needed
    });
    reached.map(|score| score.value)
}

/// Midway between two neighbouring scores, which are in ascending order.
fn most_balanced(scores: &[Score]) -> f64 {
    let total = |positive: bool| {
        scores.iter().filter(|it| it.is_positive == positive).map(|it| it.weight).sum::<f64>()
    };
    let (positives, negatives) = (total(true), total(false));
    let (mut lead, mut best) = (0.0, (0.0, scores[scores.len() - 1].value));
    for pair in scores.windows(2) {
        lead += if pair[0].is_positive { -pair[0].weight / positives } else { pair[0].weight / negatives };
        if pair[0].value < pair[1].value && lead > best.0 {
            best = (lead, f64::midpoint(pair[0].value, pair[1].value).min(pair[1].value.next_down()));
        }
    }
    best.1
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Negatives score 1 to 19, and positives 15 to 23.
    fn threshold(target: Target) -> (f64, usize) {
        let score = |is_positive| move |value: u8| Score { value: value.into(), is_positive, weight: 1.0 };
        let mut notes = Vec::new();
        let scores = (1..=19).map(score(false)).chain((15..=23).map(score(true))).collect();
        (target.threshold(scores, &mut notes).unwrap(), notes.len())
    }

    #[test]
    fn targets_give_the_conformal_quantiles() {
        assert_eq!(threshold(Target::Tnr(0.79)), (16.0, 0));
        assert_eq!(threshold(Target::Tpr(0.79)), (16.0_f64.next_down(), 0));
        assert_eq!(threshold(Target::Balanced), (14.5, 0));
    }

    #[test]
    fn too_few_rows_give_the_strictest_threshold_and_a_note() {
        assert_eq!(threshold(Target::Tnr(0.999)), (19.0, 1));
    }
}
