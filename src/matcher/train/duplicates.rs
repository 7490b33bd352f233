//! Training people who have two labels. Their claims to be each other would pass for false matches, and raise every
//! threshold to where true claims lie.

use super::trials::{Claim, Trials};
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::matcher::calibration::{NonMated, SURPRISAL_STEP, Tail};
use crate::matcher::quality::quantile;
use crate::matcher::sizes::{Design, SizeGrid};
use crate::plda::Likelihood;

/// The expected number of pairs of different people who are taken for one, if the tail of their scores is normal.
const FALSE_PAIRS: f64 = 0.05;
/// Real tails are heavier, so a pair must also score this far from the look-alikes toward a usual mated claim.
const TOWARD_MATED: f64 = 0.6;
/// The look-alikes are so many closest pairs for each person. Duplicates are taken to be far fewer.
const LOOK_ALIKES: f64 = 0.3;
/// Fewer people show no tail.
const FEWEST_PEOPLE: usize = 15;
/// The tail's slope is taken over so many steps of surprisal.
const STEPS_OF_SLOPE: usize = 6;

/// The pairs of classes that look like one person, ascending. `between` has the variances of the points' axes.
pub(super) fn find(
    trials: &Trials,
    between: &[f32],
    sizes: &SizeGrid,
    exec: &Exec,
) -> Result<Vec<[usize; 2]>> {
    let (design, people) = (Design::rows(16), trials.people.len());
    let weight = sizes.weight(design);
    let likelihood = Likelihood::new(between, &sizes.template_weights, weight)?;
    let (templates, probes) = (trials.means(design, 1, 0)?, trials.means(design, 1, 1)?);
    let place = |low: usize, high: usize| high * (high - 1) / 2 + low;
    let (mut pairs, mut mated) = (buffer::filled(0.0, people * people.saturating_sub(1) / 2)?, Vec::new());
    trials.compare(&likelihood, (&templates, sizes.template(weight)), &probes, exec, |claim, score| {
        match claim {
            Claim::Mated(_) => buffer::push(&mut mated, score)?,
            Claim::NonMated([a, b]) => pairs[place(a.min(b), a.max(b))] += score as f32 / 2.0,
        }
        Ok(())
    })?;
    let Some(usual_mated) = quantile(&mut mated, 0.5).filter(|_| people >= FEWEST_PEOPLE) else {
        return Ok(Vec::new());
    };

    let mut scores = NonMated::default();
    pairs.iter().try_for_each(|&score| scores.push(score.into(), [0; 2]))?;
    let ranked = scores.ranked()?;
    let rarest = LOOK_ALIKES * people as f64 / pairs.len() as f64;
    let rates = (0..).map(|step| libm::exp(-SURPRISAL_STEP * f64::from(step)));
    let quantiles =
        Vec::from_iter(rates.take_while(|&rate| rate >= rarest).map(|rate| ranked.quantile(rate)));
    let by_chance = Tail(&quantiles).score(libm::log(pairs.len() as f64 / FALSE_PAIRS), STEPS_OF_SLOPE);
    let look_alikes = f64::from(ranked.quantile(rarest));
    let least = by_chance.max(look_alikes + TOWARD_MATED * (usual_mated - look_alikes));

    let all = (0..people).flat_map(|high| (0..high).map(move |low| [low, high]));
    let found = all.zip(&pairs).filter(|&(_, &score)| f64::from(score) > least);
    let mut found = buffer::collect(found.map(|(pair, _)| pair.map(|person| trials.people[person].class)))?;
    found.iter_mut().for_each(|pair| pair.sort_unstable());
    found.sort_unstable();
    Ok(found)
}
