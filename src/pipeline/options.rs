//! The options of training.

use std::ops::Bound::{Excluded, Unbounded};

use crate::Result;
use crate::error::{ensure, fail};
use crate::forest::ForestOptions;
use crate::matcher::MatcherOptions;
#[cfg(feature = "cli")]
use crate::model::EngineKind;
use crate::model::Target;
use crate::options::{Count, Options, RunOptions, keywords, options};
use crate::screen::{ScreenOptions, ScreenSetup};

keywords! {
    /// The kind of model.
    pub enum Classifier {
        /// A random forest.
        Forest = "forest",
        /// A forest whose cuts are drawn at random.
        ExtraTrees = "extra-trees",
        /// A linear classifier (LDA), which suits many classes of few rows.
        Lda = "lda",
        /// A model that enrols, verifies and identifies people whom it never saw. It does not predict.
        Matcher = "matcher",
    }
}

impl Classifier {
    pub(crate) fn is_forest(self) -> bool {
        matches!(self, Self::Forest | Self::ExtraTrees)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn engine(self) -> EngineKind {
        match self {
            Self::Forest | Self::ExtraTrees => EngineKind::Forest,
            Self::Lda => EngineKind::Lda,
            Self::Matcher => EngineKind::Matcher,
        }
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
        /// Set the decision threshold so that this share of the flagged rows is positive.
        target_precision: Option<f64> = None, (Excluded(0.0), Excluded(1.0));
        /// Set the decision threshold for the least cost, where a missed positive costs this many false alarms.
        cost_ratio: Option<f64> = None, (Excluded(0.0), Unbounded);
        /// The share of new rows that are positive, for target-precision and cost-ratio. auto is that of the
        /// training rows.
        prevalence: Option<f64> = None, (Excluded(0.0), Excluded(1.0));
        /// Flag the rows whose probability of the positive class is above this.
        threshold: Option<f64> = None, 0.0..=1.0;
        /// Calibrate the probabilities on held-out rows.
        calibrate: bool = false, ..;
        /// Measure each class's rates on held-out rows. Where out-of-bag rows cannot serve, as with screen or
        /// lda, that trains up to five more times. auto is true, except for a forest whose trees take every
        /// row, and stops once it has rows enough. A matcher always reports its own rates, at no cost.
        estimate: Option<bool> = None, ..;
    }
    include {
        /// How a forest grows.
        forest: ForestOptions;
        /// How a matcher or a linear classifier is trained.
        matcher: MatcherOptions;
        /// How `screen` screens.
        screening: ScreenSetup;
        /// Seed and threads.
        run: RunOptions;
    }
}

impl TrainOptions {
    /// What the decision threshold aims at, if there is to be one.
    pub fn target(&self) -> Result<Option<Target>> {
        let prevalence = self.prevalence;
        let target = Target::only([
            self.target_tnr.map(Target::Tnr),
            self.target_tpr.map(Target::Tpr),
            self.balanced_accuracy.then_some(Target::Balanced),
            self.target_precision.map(|precision| Target::Precision { precision, prevalence }),
            self.cost_ratio.map(|ratio| Target::Cost { ratio, prevalence }),
            self.threshold.map(Target::Threshold),
        ])?;
        let is_used = prevalence.is_none() || target.and_then(Target::prevalence).is_some();
        ensure!(is_used, Option, "prevalence needs target-precision or cost-ratio");
        Ok(target)
    }

    /// The target of options that set one, and nothing else.
    pub(crate) fn target_alone(&self) -> Result<Target> {
        if let Some(key) = self.given().into_iter().find(|key| !Target::KEYS.contains(&key.as_str())) {
            fail!(Option, "{key} is for training, and only the threshold can be moved");
        }
        let Some(target) = self.target()? else {
            fail!(Option, "give one of {}", Target::KEYS[..6].join(", "))
        };
        Ok(target)
    }

    /// The screen that training runs, if it runs one. The options of trees shape a forest, and so
    /// reach the screen only where none is trained.
    pub fn screen_options(&self) -> Option<ScreenOptions> {
        let reduced_size = match self.screen {
            Count::Off => return None,
            Count::Auto => None,
            Count::Exactly(size) => Some(size),
        };
        Some(ScreenOptions {
            reduced_size,
            setup: self.screening.clone(),
            growth: if self.classifier.is_forest() { Default::default() } else { self.forest.growth.clone() },
            run: self.run.clone(),
            ..ScreenOptions::default()
        })
    }
}
