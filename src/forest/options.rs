//! The options of a forest.

use crate::Result;
use crate::data::Labels;
use crate::error::ensure;
use crate::options::{OptionValue, keywords, options, positive_to};
use crate::tree::GrowthOptions;

options! {
    /// How a forest is grown.
    pub struct ForestOptions {
        /// The share of the columns in a tree's own subset. The rest are its reserve.
        tree_features: f64 = 1.0, positive_to(1.0);
        /// The rarest class's share of a node above which it grows past the limits, with the reserve.
        /// auto is the square root of that class's share of the rows, and off for more than two classes.
        imbalance_threshold: ImbalanceThreshold = ImbalanceThreshold::Auto, 0.0..=1.0;
        /// How each tree's rows are drawn. auto is a bootstrap, except that extra trees take every
        /// row unless weights, partial-sampling or out-of-bag scores are called for.
        sampling: Option<Sampling> = None, ..;
        /// Multiplies the chance that a class's rows are drawn. balanced gives each class the same
        /// share; a class that a list leaves out has the weight 1.
        class_weights: ClassWeights = ClassWeights::None, ..;
        /// For two classes: divides each step from a node's class share to its child's by
        /// 1 + X / (the node's draws). auto is 0 unless a decision threshold or calibration is fitted. Then it is 1
        /// if the forest chooses its leaf size, and else 64 times a tree's splits per draw of its rarer class.
        smoothing: Option<f64> = None, 0.0..;
        /// Also measure how much each column's values matter to out-of-bag rows.
        permutation_importance: bool = false, ..;
    }
    include {
        /// The shape of the trees.
        growth: GrowthOptions;
    }
}

impl ForestOptions {
    /// Refuses an option that would do nothing for these labels, or beside another.
    pub(crate) fn check_for(&self, labels: &Labels) -> Result<()> {
        let classes = labels.classes().count();
        ensure!(
            classes <= 2 || self.smoothing.is_none_or(|smoothing| smoothing == 0.0),
            Option,
            "smoothing is for two classes, and there are {classes}"
        );
        ensure!(
            self.sampling != Some(Sampling::Balanced)
                || !matches!(self.class_weights, ClassWeights::Given(_)),
            Option,
            "class-weights cannot act with sampling 'balanced', which draws equally from each class"
        );
        Ok(())
    }
}

keywords! {
    /// How each tree's rows are drawn.
    pub enum Sampling {
        /// With replacement, from all rows.
        Bootstrap = "bootstrap",
        /// With replacement, as many from each class as the rarest class has rows.
        Balanced = "balanced",
        /// Every row, once.
        All = "all",
    }
}

/// When the imbalance rule acts.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ImbalanceThreshold {
    /// Above √B for two classes, where B is the minority's share; never for more classes.
    Auto,
    /// Never.
    Off,
    /// Where the rarest class's share of a node is above this.
    Above(f64),
}

impl OptionValue for ImbalanceThreshold {
    fn syntax() -> String {
        "X|auto|off".into()
    }
    fn parse(text: &str) -> Option<Self> {
        if text.eq_ignore_ascii_case("off") {
            return Some(Self::Off);
        }
        Some(<Option<f64>>::parse(text)?.map_or(Self::Auto, Self::Above))
    }
    fn show(&self) -> String {
        if *self == Self::Off { "off".into() } else { self.number().show() }
    }
    fn number(&self) -> Option<f64> {
        if let Self::Above(share) = self { Some(*share) } else { None }
    }
}

/// How much each class counts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ClassWeights {
    /// As much as its rows do.
    None,
    /// As much as every other.
    Balanced,
    /// Its rows' weights are multiplied by the number beside its label, or else by 1.
    Given(Vec<(String, f64)>),
}

/// The entries of `LABEL=X,...`. A comma ends one only after its weight, so labels may hold commas.
fn weight_list(text: &str) -> Option<Vec<(String, f64)>> {
    let (mut entries, mut start) = (Vec::new(), 0);
    for end in text.match_indices(',').map(|(place, _)| place).chain([text.len()]) {
        let entry = text[start..end].rsplit_once('=');
        if let Some((label, Some(weight))) = entry.map(|(label, weight)| (label, f64::parse(weight.trim()))) {
            entries.push((label.trim().to_owned(), weight));
            start = end + 1;
        }
    }
    (start > text.len()).then_some(entries)
}

impl OptionValue for ClassWeights {
    fn syntax() -> String {
        "none|balanced|LABEL=X,...".into()
    }
    fn parse(text: &str) -> Option<Self> {
        match text.to_ascii_lowercase().as_str() {
            "none" => Some(Self::None),
            "balanced" => Some(Self::Balanced),
            _ => weight_list(text).map(Self::Given),
        }
    }
    fn show(&self) -> String {
        match self {
            Self::None => "none".into(),
            Self::Balanced => "balanced".into(),
            Self::Given(weights) => weights
                .iter()
                .map(|(label, weight)| format!("{label}={weight}"))
                .collect::<Vec<_>>()
                .join(","),
        }
    }
}
