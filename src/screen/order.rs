//! Ordering the finalists so that every prefix is a good set.
//!
//! Columns are taken one at a time, by what they add to those already taken:
//! - the fall in Wilks' lambda, which a near-copy of a taken column does not get, counted only as far
//!   as the forests or its own size vouch that it is not chance;
//! - plus the part of the forests' score that class means cannot explain, which is where interactions,
//!   categories and differences in spread show, as far as the column is new;
//! - plus, once the first columns are in, how far it spreads the class means in directions that are
//!   still faint. Wilks' lambda alone would go on to columns that only cancel noise, which serve a
//!   discriminant and mislead every classifier that goes by distance.

use super::Kept;
use super::job::places_for;
use super::linear::{Elimination, Moments, RIDGE};
use super::loader::Candidate;
use super::noise::NOISE_CEILING;
use crate::Result;
use crate::data::{ClassOrder, Dataset};
use crate::exec::{Exec, Stage, buffer, sort_by};

/// The most finalists that are compared with each other. Any after them keep the forests' order.
const MOST_COMPARED: usize = 1500;
/// The forests' best so many are always eligible. Others need a gain that is clearly not chance.
pub(super) const TRUSTED: usize = 500;
/// The columns that are taken before spread counts: so many, and at least one a class.
const FIRST: usize = 100;
/// A dropped column is a near-copy of a kept one from this correlation on.
const NEAR_COPY: f64 = 0.9;

/// The memory that ordering takes, besides the finalists themselves.
pub(super) fn memory(finalists: usize, classes: usize) -> usize {
    let compared = finalists.min(MOST_COMPARED);
    classes * compared * size_of::<f32>() + 7 * compared * compared * size_of::<f64>()
}

/// The first `size` real columns of the ordering, with the probes among them. `candidates` is best first,
/// and `data` is in class order.
pub(super) fn order(
    candidates: Vec<Candidate>,
    size: usize,
    data: &Dataset,
    classes: &ClassOrder,
    exec: &Exec,
) -> Result<Vec<Kept>> {
    let compared = &candidates[..candidates.len().min(MOST_COMPARED)];
    exec.stage(Stage::Ordering, size.min(compared.len()))?;
    let values = buffer::collect(compared.iter().map(|candidate| candidate.values.as_slice()))?;
    let moments = Moments::of(&values, data.weights(), classes, exec)?;
    let total = moments.balanced_total(exec)?;
    let trusted =
        places_for(size.max(TRUSTED), candidates.iter().map(|candidate| candidate.column), data.columns());
    let between = buffer::collect(total.iter().zip(&moments.within).map(|(total, within)| total - within))?;
    let chance = Chance::new(classes, data.columns());
    let mut selection = Selection::new(compared, [&moments.within, &between, &total], trusted, chance)?;

    let (mut taken, mut real, mut cap) = (Vec::new(), 0, f64::INFINITY);
    let mut uncompared = (compared.len()..candidates.len()).map(|place| (place, 0.0));
    while real < size {
        let Some((place, value)) =
            selection.take_best(real >= FIRST.max(classes.ends.len()))?.or_else(|| uncompared.next())
        else {
            break;
        };
        cap = if candidates[place].is_forced { f64::INFINITY } else { cap.min(value) };
        buffer::push(&mut taken, (place, Kept::new(candidates[place].column, value.min(cap))))?;
        real += usize::from(candidates[place].column < data.columns());
        exec.advance(1)?;
    }

    let dropped = (0..compared.len())
        .filter(|&place| !selection.is_taken[place] && candidates[place].column < data.columns());
    let correlation = |a: usize, b: usize| {
        let cell = |a: usize, b: usize| total[a * compared.len() + b];
        cell(a, b).abs() / libm::sqrt(cell(a, a) * cell(b, b))
    };
    let mut copies = Vec::new();
    for place in dropped {
        let kept = taken.iter().enumerate().filter(|(_, kept)| kept.0 < compared.len());
        let near =
            kept.map(|(rank, kept)| (correlation(place, kept.0), rank)).filter(|near| near.0 >= NEAR_COPY);
        copies.extend(
            near.reduce(|a, b| if b.0 > a.0 { b } else { a }).map(|near| (near, candidates[place].column)),
        );
    }
    sort_by(&mut copies, |a, b| b.0.0.total_cmp(&a.0.0))?;
    copies.into_iter().for_each(|((_, rank), column)| taken[rank].1.stands_for.push(column));
    buffer::collect(taken.into_iter().map(|(_, kept)| kept))
}

/// What a column of noise gains, as a share of its unexplained variance.
#[derive(Clone, Copy)]
struct Chance {
    mean: f64,
    /// What the luckiest of all the columns is unlikely to reach.
    ceiling: f64,
}

impl Chance {
    fn new(classes: &ClassOrder, columns: usize) -> Self {
        let count = classes.ends.len() as f64;
        let freedom = (count - 1.0).max(1.0);
        let mean =
            classes.spans().map(|(_, span)| 1.0 / span.len() as f64).sum::<f64>() * freedom / (count * count);
        // The gain is about χ², whose cube root is about normal (Wilson and Hilferty, 1931).
        let (variance, deviations) =
            (2.0 / (9.0 * freedom), libm::sqrt(2.0 * libm::log(columns as f64 + 20.0)) + 0.75);
        let root = 1.0 - variance + deviations * libm::sqrt(variance);
        Self { mean, ceiling: mean * root * root * root }
    }
}

struct Selection<'a> {
    candidates: &'a [Candidate],
    within: Elimination<'a>,
    between: Elimination<'a>,
    total: Elimination<'a>,
    trusted: usize,
    chance: Chance,
    /// Each column's score beyond what its class means explain, in the units of gain.
    unexplained: Vec<f64>,
    is_taken: Vec<bool>,
}

impl<'a> Selection<'a> {
    fn new(
        candidates: &'a [Candidate],
        [within, between, total]: [&'a [f64]; 3],
        trusted: usize,
        chance: Chance,
    ) -> Result<Self> {
        /// A score counts as unexplained once it is this many times what is usual for the column's gain.
        const USUAL: f64 = 4.0;
        let (within, total) = (Elimination::new(within)?, Elimination::new(total)?);
        let alone =
            |place: usize| libm::log(total.variances[place] / within.variances[place]).max(chance.mean);
        let scoring = candidates.iter().enumerate().filter(|(_, candidate)| candidate.score > 0.0);
        let mut rates = buffer::collect(scoring.map(|(place, candidate)| alone(place) / candidate.score))?;
        sort_by(&mut rates, f64::total_cmp)?;
        let gain_a_point = rates.get(rates.len() / 2).copied().unwrap_or(0.0);
        let unexplained = candidates.iter().enumerate().map(|(place, candidate)| {
            ((candidate.score - NOISE_CEILING) * gain_a_point - USUAL * alone(place)).max(0.0)
        });
        let (unexplained, is_taken) =
            (buffer::collect(unexplained)?, buffer::filled(false, candidates.len())?);
        Ok(Self {
            candidates,
            within,
            between: Elimination::new(between)?,
            total,
            trusted,
            chance,
            unexplained,
            is_taken,
        })
    }

    /// The place of the column that adds most, and what it adds.
    fn take_best(&mut self, with_spread: bool) -> Result<Option<(usize, f64)>> {
        let mut left = (0..self.candidates.len())
            .filter(|&place| !self.is_taken[place])
            .map(|place| (place, self.value(place, with_spread)));
        let best = left.next().map(|first| match self.candidates[first.0].is_forced {
            true => first,
            false => left.fold(first, |best, other| if other.1 > best.1 { other } else { best }),
        });
        if let Some((place, _)) = best {
            self.is_taken[place] = true;
            self.within.eliminate(place)?;
            self.between.eliminate(place)?;
            self.total.eliminate(place)?;
        }
        Ok(best)
    }

    fn value(&self, place: usize, with_spread: bool) -> f64 {
        /// The score at which a gain that could be chance counts half.
        const HALF_BELIEVED: f64 = 0.2;
        /// Such a gain counts up to this many times what chance gives on average.
        const MOST_ON_TRUST: f64 = 3.0;
        /// How much spread counts beside gain.
        const SPREAD: f64 = 0.5;
        let (within, total, Candidate { score, ranked, .. }) =
            (self.within.variances[place], self.total.variances[place], &self.candidates[place]);
        let gain = libm::log(total / within).max(0.0);
        // Without a linear view, nothing taken can stand for the column.
        let novelty = if ranked.categorical { 1.0 } else { (total - RIDGE).min(1.0) };
        let unexplained = self.unexplained[place] * novelty * novelty;
        let spread =
            if with_spread { SPREAD * libm::log(self.between.variances[place] / RIDGE) } else { 0.0 };
        if total - within > self.chance.ceiling * (within - RIDGE) && gain > self.chance.mean {
            return gain + self.chance.mean + spread + unexplained;
        }
        let clearness = score.max(0.0) / HALF_BELIEVED;
        let odds = clearness * clearness * clearness;
        // The last term orders the columns that nothing vouches for by their scores.
        let belief = odds / (1.0 + odds) + 1e-4 * (1.0 + score.min(0.0));
        // Between-class variance is rarely high by chance, so lower-ranked candidates qualify too.
        if place < self.trusted || (with_spread && place / 3 < self.trusted / 2) {
            belief * (gain.min(MOST_ON_TRUST * self.chance.mean) + self.chance.mean + spread) + unexplained
        } else {
            0.0
        }
    }
}
