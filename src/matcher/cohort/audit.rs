//! The error rates that a gallery's own people imply.
//!
//! A gallery keeps no rows, so each member's are simulated from the mean and the variance of their template, and
//! then claim to be the others.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::members::{MOST_MEMBERS, Members, Templates};
use crate::Result;
use crate::exec::random;
use crate::matcher::points::PointMoments;
use crate::matcher::probe::Probe;
use crate::matcher::sizes::ProbeSize;
use crate::matcher::{GalleryOptions, Matcher, comparison};
use crate::plda::{MAX_AXES, TEMPLATE_SIZES, TemplateSize};

/// The simulated attempts of an audit of claims. Each is a trial against every other member.
const CLAIM_ATTEMPTS: usize = 256;
/// Those of an audit of searches. Each is only one trial.
const SEARCH_ATTEMPTS: usize = 512;
/// More attempts of one person say little more.
const MOST_ATTEMPTS_EACH: usize = 8;
/// A sound threshold can be off by this factor among other people.
const FAR_ABOVE: f64 = 2.0;
/// A tail is fitted to this many times the false matches that it aims at, within these limits. Further down, scores
/// thin out more slowly than at the top, and would make it far too strict.
const TAIL_FACTOR: f64 = 4.0;
const SHORTEST_TAIL: usize = 24;
const LONGEST_TAIL: usize = 1023;

/// The false match rate of a gallery's people among each other, at the matcher's thresholds alone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ImpliedFmr {
    /// `None` for fewer than two people.
    pub fmr: Option<f64>,
    /// Whether it is over twice the target, beyond chance. The gallery then asks more of each claim, and the
    /// matcher should be adapted.
    pub is_far_above: bool,
}

/// Gives the scores and slots of so many best people, best first, among those whose score reaches the last argument.
pub(in crate::matcher) type FindNearest<'a> = &'a dyn Fn(&Probe, usize, f64) -> Result<Vec<(f64, usize)>>;

/// False matches, summed by the person who made them.
#[derive(Default)]
struct Tally {
    people: f64,
    sum: f64,
    squares: f64,
}

impl Tally {
    fn add(&mut self, matches: usize) {
        self.people += 1.0;
        self.sum += matches as f64;
        self.squares += (matches as f64).powi(2);
    }

    /// Whether the sum is two standard errors above `expected`. Look-alikes match each other, which doubles the
    /// variance.
    fn exceeds(&self, expected: f64) -> bool {
        // Counts vary at least as Poisson's do.
        let variance = 2.0 * (self.squares - self.sum * self.sum / self.people).max(self.sum);
        self.sum - 2.0 * variance.sqrt() > expected
    }
}

/// The highest margins by which false matches passed their thresholds.
struct HighestMargins {
    margins: [f32; 2 * (LONGEST_TAIL + 1)],
    len: usize,
}

impl HighestMargins {
    const NONE: Self = Self { margins: [0.0; 2 * (LONGEST_TAIL + 1)], len: 0 };

    fn push(&mut self, margin: f32) {
        if self.len == self.margins.len() {
            self.len /= 2;
            self.margins.select_nth_unstable_by(self.len, |a, b| b.total_cmp(a));
        }
        self.margins[self.len] = margin;
        self.len += 1;
    }

    /// The margin that an `expected` number of them would reach, if the highest are exponential. There is at least one.
    fn beyond(mut self, expected: f64) -> f64 {
        let margins = &mut self.margins[..self.len];
        margins.sort_unstable_by(|a, b| b.total_cmp(a));
        let above = ((TAIL_FACTOR * expected) as usize).clamp(SHORTEST_TAIL, LONGEST_TAIL).min(margins.len());
        let base = margins.get(above).copied().unwrap_or(0.0);
        let scale =
            margins[..above].iter().map(|margin| f64::from(margin - base)).sum::<f64>() / above as f64;
        (f64::from(base) + scale * libm::log(above as f64 / expected)).max(0.0)
    }
}

/// A person's second id scores nearer to their `own` template than to the `next` person, or to the threshold.
fn is_second_id(score: f64, own: f64, next: f64) -> bool {
    own > next && score > own.midpoint(next)
}

/// The members' FMR against each other, and the margin that claims need if it is far above `target`.
pub(super) fn claims(
    cohort: &Members,
    matcher: &Matcher,
    people: &dyn Templates,
    size: ProbeSize,
    target: f64,
) -> (ImpliedFmr, f64) {
    let mut highest = HighestMargins::NONE;
    let members = cohort.sample.members;
    let (by_size, mut thresholds) = (thresholds(matcher, size, target), [0.0; MOST_MEMBERS]);
    for (member, threshold) in thresholds[..members].iter_mut().enumerate() {
        *threshold = by_size[matcher.size_of(people.template(cohort.sample.slot(member))).index()] as f32;
    }
    let (mut tally, mut trials, scores) = (Tally::default(), 0, &mut [0.0; MOST_MEMBERS]);
    for (member, attempts) in simulated_attempts(cohort, matcher, people, size, CLAIM_ATTEMPTS) {
        let mut matches = 0;
        for probe in attempts {
            let margins = cohort.score(matcher, &probe, scores);
            margins.iter_mut().zip(&thresholds).for_each(|(score, threshold)| *score -= threshold);
            let (own, mut best) = (std::mem::replace(&mut margins[member], f32::MIN), [f32::MIN; 2]);
            let mut count = |margin: f32| {
                if margin >= 0.0 {
                    highest.push(margin);
                    matches += 1;
                }
            };
            // The best match is counted last, and only if it is not the member under a second id.
            for &margin in margins.iter().filter(|&&margin| margin >= 0.0) {
                count(best[0].min(margin));
                best = [best[0].max(margin), best[1].max(best[0].min(margin))];
            }
            if !is_second_id(best[0].into(), own.into(), best[1].max(0.0).into()) {
                count(best[0]);
            }
            trials += members - 1;
        }
        tally.add(matches);
    }
    let expected = FAR_ABOVE * target * trials as f64;
    let is_far_above = trials > 0 && tally.exceeds(expected);
    let margin = if is_far_above { highest.beyond(expected) } else { 0.0 };
    (ImpliedFmr { fmr: (trials > 0).then(|| tally.sum / trials as f64), is_far_above }, margin)
}

/// The margin that searches need. It is 0 unless the members, each searched for among all the others, show that too
/// many strangers would be named.
pub(super) fn search_margin(
    cohort: &Members,
    matcher: &Matcher,
    people: &dyn Templates,
    size: ProbeSize,
    targets: &GalleryOptions,
    nearest: FindNearest,
) -> Result<f64> {
    let thresholds = thresholds(matcher, size, targets.fmr_among(people.count()));
    let threshold = |slot: usize| thresholds[matcher.size_of(people.template(slot)).index()];
    let lowest = thresholds.into_iter().fold(f64::MAX, f64::min);
    let (mut tally, mut searches, mut highest) = (Tally::default(), 0.0, HighestMargins::NONE);
    for (member, attempts) in simulated_attempts(cohort, matcher, people, size, SEARCH_ATTEMPTS) {
        let (owner, before) = (cohort.sample.slot(member), highest.len);
        for probe in attempts {
            let own = comparison::score(matcher, people.template(owner), &probe) - threshold(owner);
            let others = nearest(&probe, 3, lowest)?.into_iter().filter(|&(_, slot)| slot != owner);
            let mut others = others.map(|(score, slot)| (score - threshold(slot)).max(0.0));
            let [best, next] = [(); 2].map(|()| others.next().unwrap_or(0.0));
            let margin = if is_second_id(best, own, next) { next } else { best };
            if margin > 0.0 {
                highest.push(margin as f32);
            }
            searches += 1.0;
        }
        tally.add(highest.len - before);
    }
    let expected = targets.target_fpir * searches;
    Ok(if tally.exceeds(expected) { highest.beyond(expected) } else { 0.0 })
}

/// About `count` simulated attempts in all, by member.
fn simulated_attempts<'a>(
    cohort: &'a Members,
    matcher: &'a Matcher,
    people: &'a dyn Templates,
    size: ProbeSize,
    count: usize,
) -> impl Iterator<Item = (usize, impl Iterator<Item = Probe>)> {
    let (members, rows) = (cohort.sample.members, matcher.learnt.sizes.rows_of(size));
    let chosen = members.min(count);
    (0..chosen).map(move |turn| {
        let member = turn * members / chosen;
        let (template, mut random) =
            (people.template(cohort.sample.slot(member)), random::stream(0, &[turn as u64]));
        // The variance of a mean of so many of the enrolled rows, drawn without replacement.
        let share =
            (template.recent_rows / rows as f64 - 1.0).max(0.0) / (template.recent_rows - 1.0).max(1.0);
        let deviation = (share as f32 * template.variance).sqrt();
        let attempt = move |_| {
            let (mut point, mut points) = ([0.0; MAX_AXES], PointMoments::EMPTY);
            for (x, mean) in point.iter_mut().zip(&template.mean) {
                *x = mean + deviation.copysign(random.random::<i32>() as f32);
            }
            points.add_point(&point[..matcher.axis_count()]);
            Probe::of_size(&points, size, 1, 1.0)
        };
        (member, (0..(count / chosen).min(MOST_ATTEMPTS_EACH)).map(attempt))
    })
}

fn thresholds(matcher: &Matcher, size: ProbeSize, fmr: f64) -> [f64; TEMPLATE_SIZES] {
    std::array::from_fn(|template| matcher.threshold_at(fmr, TemplateSize::at(template), size).score)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exponential_margins_give_their_quantile() {
        let quantile = |place: f64| -3.0 * libm::log(place / 5000.0);
        for expected in [0.1, 50.0] {
            let mut highest = HighestMargins::NONE;
            (0..5000).for_each(|at| highest.push(quantile(f64::from(at * 7 % 5000) + 0.5) as f32));
            assert!((highest.beyond(expected) - quantile(expected)).abs() < 0.2);
        }
    }
}
