//! Ordering the finalists so that every prefix is a good set: greedy forward selection, which takes the
//! column with the highest [`Objective`] value given those before it.

use std::ops::Range;

use super::Kept;
use super::constants::{MOST_COMPARED, NEAR_COPY};
use super::linear::{Covariances, Moments, PartialVariances};
use super::loader::Entrant;
use super::objective::{NullDistribution, Objective, Variances};
use crate::Result;
use crate::data::{ClassOrder, Dataset};
use crate::exec::{Exec, Stage, buffer};

/// The finalists that one task updates.
const CHUNK: usize = 256;

/// The memory that ordering takes, besides the finalists themselves.
pub(super) fn memory(finalists: usize, classes: usize) -> usize {
    let compared = finalists.min(MOST_COMPARED);
    classes * compared * size_of::<f32>() + 6 * compared * compared * size_of::<f64>()
}

/// The first `size` real columns of the ordering, with the probes among them. `finalists` is best first,
/// and `data` is in class order.
pub(super) fn order(
    finalists: &[Entrant],
    size: usize,
    data: &Dataset,
    classes: &ClassOrder,
    exec: &Exec,
) -> Result<Vec<Kept>> {
    let is_real = |place: usize| finalists[place].column < data.columns();
    let compared = &finalists[..finalists.len().min(MOST_COMPARED)];
    exec.stage(Stage::Ordering, size.min(compared.len()))?;
    let values = buffer::collect(compared.iter().map(|finalist| finalist.values.as_slice()))?;
    let covariances = Moments::of(&values, data.weights(), classes, exec)?.into_covariances(exec)?;
    let null = NullDistribution::new(classes, data.columns());
    let mut selection = ForwardSelection::new(compared, &covariances, null)?;

    // The finalists that are not compared follow in the forests' order.
    let mut uncompared = (compared.len()..finalists.len()).map(|place| Choice { place, value: 0.0 });
    let (mut kept, mut places) = (Vec::new(), Vec::new());
    let (mut real, mut ceiling) = (0, f64::INFINITY);
    while real < size {
        // Class means span fewer directions than there are classes. Until then, Wilks' lambda finds new ones.
        let with_separation = real >= classes.ends.len();
        let choice = selection.choose(with_separation, exec)?.or_else(|| uncompared.next());
        let Some(Choice { place, value }) = choice else { break };
        // A column can add more than the one before it did, but the scores of a ranking never rise.
        ceiling = if finalists[place].is_forced { f64::INFINITY } else { ceiling.min(value) };
        buffer::push(&mut kept, Kept::new(finalists[place].column, value.min(ceiling)))?;
        buffer::push(&mut places, place)?;
        real += usize::from(is_real(place));
        exec.advance(1)?;
    }

    let dropped = (0..compared.len()).filter(|&place| !selection.is_chosen[place] && is_real(place));
    let chosen = &places[..places.len().min(compared.len())];
    for copy in near_copies(&buffer::collect(dropped)?, chosen, &covariances.total, exec)? {
        kept[copy.of].stands_for.push(finalists[copy.place].column);
    }
    Ok(kept)
}

#[derive(Clone, Copy)]
struct Choice {
    /// Among the finalists.
    place: usize,
    value: f64,
}

struct ForwardSelection<'a> {
    finalists: &'a [Entrant],
    objective: Objective<'a>,
    chunks: Vec<Chunk<'a>>,
    is_chosen: Vec<bool>,
    /// The latest choice, which is yet to be regressed out of the others.
    latest: Option<usize>,
}

/// Some finalists' variances, and the best of them.
struct Chunk<'a> {
    places: Range<usize>,
    /// Within classes, between them, and in total.
    partial: [PartialVariances<'a>; 3],
    best: Option<Choice>,
}

impl Chunk<'_> {
    fn variances(&self, place: usize) -> Variances {
        let [within, between, total] = self.partial.each_ref().map(|partial| partial.of(place));
        Variances { within, between, total }
    }
}

impl<'a> ForwardSelection<'a> {
    fn new(
        finalists: &'a [Entrant],
        Covariances { within, between, total }: &'a Covariances,
        null: NullDistribution,
    ) -> Result<Self> {
        let mut chunks = Vec::new();
        for first in (0..finalists.len()).step_by(CHUNK) {
            let places = first..finalists.len().min(first + CHUNK);
            let of = |covariance: &'a [f64]| PartialVariances::new(covariance, places.clone());
            chunks.push(Chunk { partial: [of(within)?, of(between)?, of(total)?], places, best: None });
        }
        let objective = Objective::new(finalists, |place| chunks[place / CHUNK].variances(place), null)?;
        let is_chosen = buffer::filled(false, finalists.len())?;
        Ok(Self { finalists, objective, chunks, is_chosen, latest: None })
    }

    /// The next forced finalist, or else the first of those that add most.
    fn choose(&mut self, with_separation: bool, exec: &Exec) -> Result<Option<Choice>> {
        let Self { finalists, objective, chunks, is_chosen, latest } = self;
        let mut pivots = Vec::new();
        if let Some(place) = latest.take() {
            for partial in &chunks[place / CHUNK].partial {
                pivots.push(partial.pivot(place)?);
            }
        }
        let better = |first: Choice, later: Choice| {
            if later.value > first.value && !finalists[first.place].is_forced { later } else { first }
        };
        exec.for_each(
            chunks.iter_mut(),
            || Ok(()),
            |(), chunk| {
                for (partial, pivot) in chunk.partial.iter_mut().zip(&pivots) {
                    partial.eliminate(pivot)?;
                }
                let open = chunk.places.clone().filter(|&place| !is_chosen[place]);
                let choices = open.map(|place| Choice {
                    place,
                    value: objective.value(place, chunk.variances(place), with_separation),
                });
                chunk.best = choices.reduce(better);
                Ok(())
            },
        )?;
        let best = chunks.iter().filter_map(|chunk| chunk.best).reduce(better);
        if let Some(Choice { place, .. }) = best {
            is_chosen[place] = true;
            *latest = Some(place);
        }
        Ok(best)
    }
}

struct NearCopy {
    /// Among the finalists.
    place: usize,
    /// The rank of the chosen column that it is most like.
    of: usize,
    correlation: f64,
}

/// Those of the `dropped` finalists that are near-copies of a `chosen` one, closest first.
fn near_copies(
    dropped: &[usize],
    chosen: &[usize],
    covariance: &[f64],
    exec: &Exec,
) -> Result<Vec<NearCopy>> {
    let width = covariance.len().isqrt();
    let spreads =
        buffer::collect(covariance.iter().step_by(width + 1).map(|&variance| libm::sqrt(variance)))?;
    let closest = |(): &mut (), index: usize| {
        let place = dropped[index];
        let pairs = chosen.iter().enumerate().map(|(of, &other)| {
            let correlation = covariance[place * width + other].abs() / (spreads[place] * spreads[other]);
            NearCopy { place, of, correlation }
        });
        let near = pairs.filter(|pair| pair.correlation >= NEAR_COPY);
        Ok(near.reduce(|a, b| if b.correlation > a.correlation { b } else { a }))
    };
    let mut copies = buffer::collect(exec.map(dropped.len(), || Ok(()), closest)?.into_iter().flatten())?;
    copies.sort_unstable_by(|a, b| b.correlation.total_cmp(&a.correlation).then(a.place.cmp(&b.place)));
    Ok(copies)
}

#[cfg(test)]
mod tests {
    use faer::Mat;
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::Monitor;
    use crate::exec::random::stream;
    use crate::screen::constants::RIDGE;

    /// With a score so high that every gain has its full weight, and the same for all, the objective is the gain alone.
    #[test]
    fn strong_columns_come_in_the_order_that_lowers_wilks_lambda_most() {
        let (classes, rows, width) = (12, 360, CHUNK + 14);
        let random = &mut stream(1, &[]);
        let mut normal = || random.sample::<f32, _>(StandardNormal);
        let traits: Vec<[f32; 6]> = (0..classes).map(|_| std::array::from_fn(|_| normal())).collect();
        let shared: Vec<f32> = (0..rows).map(|_| normal()).collect();
        let mut finalist = |column: usize| {
            let cell = |row: usize| 0.5 * (traits[row / 30][column % 6] + 0.5 * shared[row] + normal());
            Entrant::for_test(column, 100.0, (0..rows).map(cell).collect())
        };
        let finalists: Vec<Entrant> = (0..width).map(&mut finalist).collect();
        let order = ClassOrder::new(&(0..rows as u32).map(|row| row / 30).collect::<Vec<_>>()).unwrap();

        Exec::run(3, usize::MAX, &Monitor::default(), |exec| {
            let values: Vec<&[f32]> = finalists.iter().map(|finalist| &finalist.values[..]).collect();
            let covariances = Moments::of(&values, None, &order, exec)?.into_covariances(exec)?;
            let Covariances { within, total, .. } = &covariances;
            let lambda = |set: &[usize]| {
                let determinant = |covariance: &[f64]| {
                    let cell = |i, j| covariance[set[i] * width + set[j]] + if i == j { RIDGE } else { 0.0 };
                    Mat::from_fn(set.len(), set.len(), cell).determinant()
                };
                determinant(within) / determinant(total)
            };
            let mut selection =
                ForwardSelection::new(&finalists, &covariances, NullDistribution::new(&order, width))?;
            let mut chosen = Vec::new();
            for _ in 0..10 {
                let with = |place: usize| lambda(&[&chosen[..], &[place]].concat());
                let open = (0..width).filter(|place| !chosen.contains(place));
                let best = open.min_by(|&a, &b| with(a).total_cmp(&with(b))).unwrap();
                assert_eq!(selection.choose(false, exec)?.unwrap().place, best, "after {chosen:?}");
                chosen.push(best);
            }
            Ok(())
        })
        .unwrap();
    }
}
