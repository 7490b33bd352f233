//! What training found out, kept with the model.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::data::{Classes, Dataset};
use crate::forest::{Importance, TreeKind};
use crate::matcher::Trained;
use crate::metrics::Classification;

/// What training found out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The rows trained on.
    pub rows: usize,
    /// The options, by name, as they were given.
    pub options: Vec<(String, String)>,
    /// How the model does on rows that it did not see, where that could be measured honestly.
    pub estimate: Option<Estimate>,
    /// For a forest, how much it relies on each column.
    pub importance: Option<Importance>,
    /// Splits that only the imbalance rule allowed.
    pub extended_nodes: usize,
    /// Things that the user should know, each a sentence.
    pub notes: Vec<String>,
    /// So many of the first notes name people, and are not stored.
    #[serde(skip)]
    pub(crate) personal_notes: usize,
    /// The kinds of tree that a forest chose for a decision threshold or calibration. Empty if it had no choice.
    // Format version 1 lacks it, so it is stored after the classifier.
    #[serde(skip)]
    pub tree_kinds: Vec<TreeKind>,
    /// The share of positive rows that a threshold for a precision or a cost assumes. The estimate's precisions
    /// and accuracy assume it too.
    #[serde(skip)]
    pub prevalence: Option<f64>,
}

/// Rates on rows that a model did not see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The number of folds, each of which screened and fitted anew; `None` for out-of-bag rows.
    pub folds: Option<usize>,
    /// Rows left out because every tree saw them, because the estimate had enough, or because they came first in time.
    pub unscored_rows: usize,
    /// Accuracy and each class's rates, at the model's decision threshold.
    pub rates: Classification,
}

impl Report {
    pub(crate) fn add_matcher_notes(&mut self, trained: &Trained, data: &Dataset, classes: &Classes) {
        const LISTED: usize = 100;
        if trained.matcher.held_out_rates().is_empty() {
            self.notes.push("Nobody was held out, so the scores are not calibrated, and the thresholds rest on the model alone.".into());
        }
        if data.groups().is_none() && !trained.matcher.held_out_rates().is_empty() {
            self.notes.push(
                "No sessions were given as groups, so the rates are those of rows like these. Rows of later days \
                 may be rejected more often."
                    .into(),
            );
        }
        if data.groups().is_some() && !trained.has_sessions {
            self.notes.push(
            "Too few people have several sessions of several rows, so the trials are across rows, and the share of a \
             session is assumed."
                .into(),
        );
        }
        let pairs = trained
            .duplicates
            .iter()
            .map(|&[a, b]| format!("'{}' and '{}'", classes.name(a), classes.name(b)));
        let (count, pairs) = (pairs.len(), Vec::from_iter(pairs.take(LISTED)).join("; "));
        if count > 0 {
            let more =
                if count > LISTED { format!("; and {} more pairs", count - LISTED) } else { String::new() };
            let note = format!(
                "These labels look like one person's, and were not counted as impostors: {pairs}{more}."
            );
            self.notes.insert(0, note);
            self.personal_notes = 1;
        }
    }

    pub(super) fn without_personal_notes(&self) -> Cow<'_, Self> {
        match self.personal_notes {
            0 => Cow::Borrowed(self),
            count => Cow::Owned(Self { notes: self.notes[count..].to_vec(), ..self.clone() }),
        }
    }

    pub(super) fn is_valid(&self, columns: usize, classes: usize) -> bool {
        let covers_columns = |it: &Importance| {
            [it.splits.len(), it.gain.len(), it.permutation.as_ref().map_or(columns, Vec::len)]
                == [columns; 3]
        };
        self.importance.as_ref().is_none_or(covers_columns)
            && self.prevalence.is_none_or(|share| (0.0..=1.0).contains(&share))
            && self.estimate.as_ref().is_none_or(|estimate| estimate.rates.classes.len() == classes)
    }
}
