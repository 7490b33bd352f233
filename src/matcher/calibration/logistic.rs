//! Linear logistic regression (Brümmer and du Preez, 2006): the line that makes scores log likelihood ratios.

use super::non_mated::RankedTrials;
use crate::plda::CalibrationLine;

/// Scores that say nothing still keep their order.
const LEAST_SLOPE: f64 = 1e-6;

/// Some scores as one: their middle, and their share of their kind.
struct Slice {
    score: f64,
    share: f64,
    is_mated: bool,
}

/// The line for rising `mated` scores and the `non_mated` ones, of so many `people`.
///
/// Each kind weighs as much as the people are many, against a standard normal prior on the slope. That keeps the
/// slope finite where the kinds do not overlap, and a score of 0 then lies midway between them.
pub(in crate::matcher) fn fit_line(mated: &[f64], non_mated: &RankedTrials, people: u64) -> CalibrationLine {
    if mated.is_empty() || non_mated.len() == 0 {
        return CalibrationLine::IDENTITY;
    }
    let slices = Vec::from_iter(
        slices(mated.len(), true, |rate| mated[(rate * mated.len() as f64) as usize]).chain(slices(
            non_mated.len(),
            false,
            |rate| non_mated.quantile(rate).into(),
        )),
    );
    let prior = (people.max(1) as f64).recip();
    let loss = |[slope, offset]: [f64; 2]| {
        let own = |it: &Slice| it.share * softplus(it.sign() * -(slope * it.score + offset));
        slices.iter().map(own).sum::<f64>() + 0.5 * prior * slope * slope
    };

    // Newton's method, which halves a step until it lowers the loss.
    let (mut line, mut least) = ([0.0; 2], loss([0.0; 2]));
    for _ in 0..100 {
        let (mut gradient, mut curvature) = ([prior * line[0], 0.0], [prior, 0.0, f64::MIN_POSITIVE]);
        for slice @ &Slice { score, share, .. } in &slices {
            let wrong = 1.0 / (1.0 + libm::exp(slice.sign() * (line[0] * score + line[1])));
            let (pull, bend) = (-slice.sign() * share * wrong, share * wrong * (1.0 - wrong));
            gradient = [gradient[0] + pull * score, gradient[1] + pull];
            curvature =
                [curvature[0] + bend * score * score, curvature[1] + bend * score, curvature[2] + bend];
        }
        let ([a, b, c], [g, h]) = (curvature, gradient);
        let step = [c * g - b * h, a * h - b * g].map(|it| it / (a * c - b * b));
        let lengths = (0..20).map(|halvings| 0.5_f64.powi(halvings));
        let mut tries =
            lengths.map(|length| [0, 1].map(|at| line[at] - length * step[at])).map(|it| (it, loss(it)));
        let Some(lower) = tries.find(|&(_, loss)| loss < least * (1.0 - 1e-9)) else { break };
        (line, least) = lower;
    }
    let [slope, offset] = if line[0] > LEAST_SLOPE { line } else { [LEAST_SLOPE, 0.0] };
    CalibrationLine { slope: slope as f32, offset: offset as f32 }
}

impl Slice {
    fn sign(&self) -> f64 {
        if self.is_mated { 1.0 } else { -1.0 }
    }
}

/// So many scores in slices that grow thinner toward the other kind, where the loss is made. `quantile` takes the
/// share of the scores that lie nearer to that.
fn slices(count: usize, is_mated: bool, quantile: impl Fn(f64) -> f64) -> impl Iterator<Item = Slice> {
    let next = move |&(_, end): &(usize, usize)| (end < count).then(|| (end, count.min(end + 1 + end / 16)));
    std::iter::successors(Some((0, 1)), next).map(move |(start, end)| Slice {
        score: quantile((start + end) as f64 / (2 * count) as f64),
        share: (end - start) as f64 / count as f64,
        is_mated,
    })
}

fn softplus(x: f64) -> f64 {
    x.max(0.0) + libm::log1p(libm::exp(-x.abs()))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::super::NonMated;
    use super::*;
    use crate::exec::random;

    /// For normal scores of deviation 10 about these means.
    fn line(mated_mean: f64, non_mated_mean: f64) -> CalibrationLine {
        let mut random = random::stream(1, &[]);
        let mut normal = |mean: f64| mean + 10.0 * random.sample::<f64, _>(StandardNormal);
        let mut non_mated = NonMated::default();
        (0..100_000).for_each(|_| non_mated.push(normal(non_mated_mean), [0, 1]).unwrap());
        let mut mated = Vec::from_iter((0..20_000).map(|_| normal(mated_mean)));
        mated.sort_unstable_by(f64::total_cmp);
        fit_line(&mated, &non_mated.ranked().unwrap(), 1000)
    }

    #[test]
    fn normal_scores_get_their_true_ratio() {
        // The log ratio is (score - midpoint) × gap / variance.
        let CalibrationLine { slope, offset } = line(-20.0, -50.0);
        assert!((slope - 0.3).abs() < 0.01 && (offset / slope - 35.0).abs() < 0.3, "{slope} {offset}");
    }

    #[test]
    fn kinds_that_lie_apart_are_divided_in_the_middle_and_equal_ones_say_nothing() {
        let apart = line(500.0, 100.0);
        assert!((apart.offset / apart.slope + 300.0).abs() < 10.0 && apart.apply(500.0) > 7.0, "{apart:?}");
        assert!(line(5.0, 5.0).apply(25.0).abs() < 0.05);
    }
}
