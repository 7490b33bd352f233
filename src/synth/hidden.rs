//! Hidden features: a location for each class, and rows scattered around it.

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use super::{Distribution, SynthOptions, UsefulnessScheme};
use crate::Result;
use crate::exec::buffer;
use crate::exec::random::Random;

fn sample(distribution: Distribution, random: &mut Random) -> f64 {
    match distribution {
        Distribution::Normal => random.sample(StandardNormal),
        Distribution::Uniform => (random.random::<f64>() - 0.5) * libm::sqrt(12.0),
    }
}

/// The true features come first, best first.
pub(super) fn usefulness(options: &SynthOptions, feature: usize) -> f64 {
    if feature >= options.n_true_features {
        return 0.0;
    }
    let fallen = feature as f64 / (options.n_true_features - 1).max(1) as f64;
    let between = |scale: &dyn Fn(f64) -> f64| {
        scale(options.max_usefulness) * (1.0 - fallen) + scale(options.min_usefulness) * fallen
    };
    match options.usefulness_scheme {
        UsefulnessScheme::Linear => between(&|usefulness| usefulness),
        UsefulnessScheme::Exponential => libm::exp(between(&libm::log)),
        UsefulnessScheme::LongTailed => libm::pow(
            between(&|usefulness| libm::pow(usefulness, 1.0 / options.tail_power)),
            options.tail_power,
        ),
    }
}

/// Fills `values`, one a row, class after class.
pub(super) fn draw(
    options: &SynthOptions,
    feature: usize,
    random: &mut Random,
    values: &mut [f32],
) -> Result<()> {
    let is_fake = feature >= options.n_true_features;
    let sharing = if is_fake { options.n_classes } else { options.location_sharing_extent };
    let width = libm::pow(10.0, 1.0 - 2.0 * usefulness(options, feature));
    let spread = libm::sqrt(1.0 + width * width);
    let mut scale = 1.0;
    let classes = values.chunks_exact_mut(options.n_samples_per_class);
    for (rows, location) in classes.zip(locations(options, sharing, random)?) {
        if !is_fake {
            scale = 0.5 + random.random::<f64>();
        }
        rows.fill_with(|| {
            ((location + width * scale * sample(options.sampling_distribution, random)) / spread) as f32
        });
    }
    Ok(())
}

fn locations(options: &SynthOptions, sharing: usize, random: &mut Random) -> Result<Vec<f64>> {
    let (classes, mut location) = (options.n_classes, 0.0);
    let mut locations = buffer::collect((0..classes).map(|class| {
        if class == 0 || run_ends(random, sharing, classes) {
            location = sample(options.location_distribution, random);
        }
        location
    }))?;
    locations.sort_unstable_by(f64::total_cmp);
    let mut runs = buffer::collect(
        locations.chunk_by(|_, _| !run_ends(random, options.location_ordering_extent, classes)),
    )?;
    runs.shuffle(random);
    buffer::collect(runs.into_iter().flatten().copied())
}

/// Whether a run ends between two classes. On average `classes / length` runs result, and so a length
/// of `classes` always gives one.
fn run_ends(random: &mut Random, length: usize, classes: usize) -> bool {
    let runs = classes as f64 / length.max(1) as f64;
    random.random::<f64>() * ((classes - 1) as f64) < runs - 1.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_have_the_mean_length_that_was_asked_for() {
        let (options, mut random) = (SynthOptions::default(), crate::exec::random::stream(1, &[]));
        for (sharing, expected) in [(0, 100.0), (20, 5.0), (50, 2.0), (100, 1.0)] {
            let distinct = (0..1000).map(|_| {
                let mut locations = locations(&options, sharing, &mut random).unwrap();
                locations.sort_unstable_by(f64::total_cmp);
                locations.chunk_by(|a, b| a == b).count() as f64
            });
            assert!((distinct.sum::<f64>() / 1000.0 - expected).abs() < 0.2);
        }
    }

    #[test]
    fn each_scheme_has_its_own_midpoint() {
        use UsefulnessScheme::{Exponential, Linear, LongTailed};
        for (usefulness_scheme, middle) in [(Linear, 0.52), (Exponential, 0.2), (LongTailed, 0.36)] {
            let options = SynthOptions {
                n_true_features: 3,
                min_usefulness: 0.04,
                max_usefulness: 1.0,
                tail_power: 2.0,
                usefulness_scheme,
                ..SynthOptions::default()
            };
            for (feature, expected) in [1.0, middle, 0.04, 0.0].into_iter().enumerate() {
                assert!((usefulness(&options, feature) - expected).abs() < 1e-12);
            }
        }
    }
}
