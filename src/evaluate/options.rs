//! The options of training and evaluation.

use std::ops::Bound::Excluded;

use crate::forest::ForestOptions;
use crate::options::{Count, RunOptions, keywords, options};
use crate::screen::ScreenSetup;

keywords! {
    /// The kind of model.
    pub enum Classifier {
        /// A random forest.
        Forest = "forest",
        /// A forest whose cuts are drawn at random.
        ExtraTrees = "extra-trees",
    }
}

options! {
    /// How a model is trained.
    pub struct TrainOptions {
        /// The kind of model.
        classifier: Classifier = Classifier::Forest, ..;
        /// Screen the columns first, and keep this many.
        screen: Count = Count::Off, 1.0..;
        /// The label of the class to detect. By default it is the rarest.
        positive: String = String::new(), ..;
        /// Set the decision threshold so that this share of the other classes' rows is not flagged.
        target_tnr: Option<f64> = None, (Excluded(0.0), Excluded(1.0));
        /// Set the decision threshold so that this share of the positive rows is flagged.
        target_tpr: Option<f64> = None, (Excluded(0.0), Excluded(1.0));
        /// Set the decision threshold for the best mean of those two rates.
        balanced_accuracy: bool = false, ..;
        /// Fit the probabilities to how often the held-out rows bear them out.
        calibrate: bool = false, ..;
        /// Measure each class's rates on held-out rows. With screen, that takes five more screens.
        estimate: bool = true, ..;
    }
    include {
        /// How a forest grows.
        forest: ForestOptions;
        /// How `screen` screens.
        screening: ScreenSetup;
        /// Seed and threads.
        run: RunOptions;
    }
}

options! {
    /// How a way of training is evaluated.
    pub struct EvaluateOptions {
        /// The number of folds. They keep the classes' shares, and never divide a group.
        folds: usize = 5, 2.0..=1e6;
    }
    include {
        /// What each fold trains.
        train: TrainOptions;
    }
}
