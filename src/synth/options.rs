//! The generator's options, which keep BiometricBlender's names and defaults.

use crate::data::{MAX_CLASSES, MAX_COLUMNS, MAX_ROWS};
use crate::error::ensure;
use crate::options::{RunOptions, keywords, options, positive_to};
use crate::{Options, Result};

keywords! {
    /// How usefulness falls from the first true feature to the last.
    pub enum UsefulnessScheme {
        /// By equal steps.
        Linear = "linear",
        /// By equal factors.
        Exponential = "exponential",
        /// By equal steps of its root of degree `tail_power`.
        LongTailed = "longtailed",
    }
}

keywords! {
    /// A distribution of mean 0 and variance 1.
    pub enum Distribution {
        /// The normal one.
        Normal = "norm",
        /// The uniform one.
        Uniform = "uniform",
    }
}

keywords! {
    /// How hidden features and noise combine into a visible feature.
    pub enum BlendingMode {
        /// A weighted sum, with random signs.
        Linear = "linear",
        /// A weighted geometric mean of magnitudes.
        Logarithmic = "logarithmic",
    }
}

options! {
    /// The shape and the difficulty of generated data.
    pub struct SynthOptions {
        /// Classes, labelled from 0.
        n_classes: usize = 100, 1.0..=MAX_CLASSES as f64;
        /// Rows in each class.
        n_samples_per_class: usize = 16, 1.0..=MAX_ROWS as f64;
        /// Hidden features that depend on the class.
        n_true_features: usize = 40, ..=MAX_COLUMNS as f64;
        /// Hidden features that are only noise.
        n_fake_features: usize = 0, ..=MAX_COLUMNS as f64;
        /// The usefulness of the last true feature.
        min_usefulness: f64 = 0.5, 0.0..=1.0;
        /// The usefulness of the first true feature.
        max_usefulness: f64 = 0.95, 0.0..=1.0;
        /// How usefulness falls from the first true feature to the last.
        usefulness_scheme: UsefulnessScheme = UsefulnessScheme::Linear, ..;
        /// The power of the long-tailed scheme.
        tail_power: f64 = 1.5, positive_to(100.0);
        /// The distribution of the classes' locations.
        location_distribution: Distribution = Distribution::Normal, ..;
        /// The distribution of rows around their class's location.
        sampling_distribution: Distribution = Distribution::Normal, ..;
        /// The mean length of runs of classes whose locations ascend; 0 is none.
        location_ordering_extent: usize = 0, ..;
        /// The mean length of runs of classes that share a location; 0 is none.
        location_sharing_extent: usize = 0, ..;
        /// Also blend the signed square roots of the products of pairs of hidden features.
        polynomial: bool = false, ..;
        /// Visible features: the columns of the result.
        n_features_out: usize = 10_000, 1.0..=MAX_COLUMNS as f64;
        /// How hidden features and noise combine into a visible feature.
        blending_mode: BlendingMode = BlendingMode::Linear, ..;
        /// The fewest hidden features in a blend.
        min_count: usize = 5, 1.0..;
        /// The most hidden features in a blend.
        max_count: usize = 10, 1.0..;
        /// The least share of noise in a visible feature.
        min_noise: f64 = 0.0, 0.0..=1.0;
        /// The greatest share of noise in a visible feature.
        max_noise: f64 = 1.0, 0.0..=1.0;
    }
    include {
        /// Seed and threads.
        run: RunOptions;
    }
}

impl SynthOptions {
    /// The regime of the RFMS paper's benchmark: 6,400 rows of 100 classes, and 10,000 columns.
    pub fn paper() -> Self {
        Self {
            n_samples_per_class: 64,
            n_true_features: 100,
            n_fake_features: 300,
            max_usefulness: 1.0,
            location_ordering_extent: 20,
            location_sharing_extent: 50,
            blending_mode: BlendingMode::Logarithmic,
            min_count: 4,
            max_count: 8,
            ..Self::default()
        }
    }

    pub(super) fn rows(&self) -> usize {
        self.n_classes.saturating_mul(self.n_samples_per_class)
    }

    pub(super) fn hidden_features(&self) -> usize {
        self.n_true_features + self.n_fake_features
    }

    /// What a blend draws from: the hidden features, then their pairs.
    pub(super) fn ingredients(&self) -> usize {
        let hidden = self.hidden_features();
        if self.polynomial { hidden.saturating_mul(hidden + 1) / 2 } else { hidden }
    }

    /// Checks each option, and those that bound each other.
    pub(super) fn check(&self) -> Result<()> {
        self.validate()?;
        for (name, least, most) in [
            ("usefulness", self.min_usefulness, self.max_usefulness),
            ("count", self.min_count as f64, self.max_count as f64),
            ("noise", self.min_noise, self.max_noise),
        ] {
            ensure!(least <= most, Option, "min-{name} is {least}, above max-{name}, which is {most}");
        }
        let (count, ingredients, rows) = (self.min_count, self.ingredients(), self.rows());
        ensure!(
            count <= ingredients,
            Option,
            "min-count is {count}, but only {ingredients} features can be blended"
        );
        ensure!(rows <= MAX_ROWS, Option, "{rows} rows are more than the limit of {MAX_ROWS}");
        ensure!(
            self.usefulness_scheme != UsefulnessScheme::Exponential || self.min_usefulness > 0.0,
            Option,
            "the exponential usefulness-scheme needs a min-usefulness above 0"
        );
        Ok(())
    }
}
