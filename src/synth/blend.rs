//! Visible features: a few hidden ones blended with each other, then with noise.

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::hidden::usefulness;
use super::{BlendingMode, SynthOptions};
use crate::Result;
use crate::exec::buffer;
use crate::exec::random::{Random, below};

/// Puts a hidden feature on the scale where blending is a sum.
pub(super) fn prepare(mode: BlendingMode, values: &mut [f32]) {
    if mode == BlendingMode::Logarithmic {
        values.iter_mut().for_each(|value| *value = log_magnitude(*value));
    }
}

fn log_magnitude(value: f32) -> f32 {
    libm::logf(value.abs().max(f32::MIN_POSITIVE))
}

/// Fills `column`, which holds zeros, from the prepared `hidden` features, and gives its usefulness.
pub(super) fn draw(
    options: &SynthOptions,
    hidden: &[f32],
    random: &mut Random,
    column: &mut [f32],
) -> Result<f64> {
    let most = options.max_count.min(options.ingredients());
    let count = options.min_count + below(random, most - options.min_count + 1);
    let ingredients = rand::seq::index::sample(random, options.ingredients(), count);
    // Exponential draws, scaled to a sum of 1, are Dirichlet(1).
    let weights: Vec<f64> = buffer::collect((0..count).map(|_| random.sample(Exp1)))?;
    let total: f64 = weights.iter().sum();
    let noise = options.min_noise + (options.max_noise - options.min_noise) * random.random::<f64>();

    let (rows, linear) = (column.len(), options.blending_mode == BlendingMode::Linear);
    let values = |feature: usize| &hidden[feature * rows..][..rows];
    let mut blended_usefulness = 0.0;
    for (ingredient, weight) in ingredients.into_iter().zip(weights) {
        let (first, second) = factors(ingredient, options.hidden_features());
        let share = (1.0 - noise) * weight / total;
        blended_usefulness += share * libm::sqrt(usefulness(options, first) * usefulness(options, second));
        let share = if linear && random.random() { -share } else { share } as f32;
        let cells = column.iter_mut().zip(values(first).iter().zip(values(second)));
        if first == second {
            cells.for_each(|(cell, (value, _))| *cell += share * value);
        } else if linear {
            cells.for_each(|(cell, (a, b))| *cell += share * (a * b).abs().sqrt().copysign(a * b));
        } else {
            cells.for_each(|(cell, (a, b))| *cell += share * 0.5 * (a + b));
        }
    }
    add_noise(column, noise as f32, linear, random);
    Ok(blended_usefulness)
}

/// The hidden features behind an ingredient: one twice over, or a pair.
fn factors(ingredient: usize, hidden: usize) -> (usize, usize) {
    let Some(pair) = ingredient.checked_sub(hidden) else { return (ingredient, ingredient) };
    let second = (8 * pair + 1).isqrt().div_ceil(2);
    (pair - second * (second - 1) / 2, second)
}

/// In separate short loops, so that the processor overlaps the work on neighbouring cells.
fn add_noise(column: &mut [f32], share: f32, linear: bool, random: &mut Random) {
    let mut noise = [0.0; 256];
    for cells in column.chunks_mut(noise.len()) {
        let noise = &mut noise[..cells.len()];
        noise.fill_with(|| random.sample(StandardNormal));
        if !linear {
            prepare(BlendingMode::Logarithmic, noise);
        }
        cells.iter_mut().zip(noise).for_each(|(cell, noise)| *cell += share * *noise);
        if !linear {
            cells.iter_mut().for_each(|cell| *cell = libm::expf(*cell));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ingredients_are_every_feature_and_then_every_pair() {
        let pairs = (0..9).flat_map(|second| (0..second).map(move |first| (first, second)));
        let expected: Vec<_> = (0..9).map(|feature| (feature, feature)).chain(pairs).collect();
        assert_eq!((0..45).map(|ingredient| factors(ingredient, 9)).collect::<Vec<_>>(), expected);
    }
}
