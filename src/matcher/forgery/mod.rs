//! Telling a person from a skilled imitation of them.
//!
//! A forger gets right most of what tells people apart, and goes wrong in ways that all forgers share: they are
//! slower, say. So one forest serves everybody. It sees a probe's differences from the claimed template.

pub(super) mod train;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::calibration::Calibration;
use super::template::Template;
use super::voter::{MAX_INPUTS, Voter};
use crate::plda::are_moderate;

/// The weight, in rows, of the pooled within-class variance as a prior for a person's own. Five enrolment
/// rows then count for about a third.
const PRIOR_ROWS: f32 = 9.0;

/// The pooled within-class variance of each transformed column, over the training people who were forged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct UsualVariances(pub(super) Vec<f32>);

impl UsualVariances {
    /// Each column's difference from the template in standard deviations, and the log of their mean square.
    pub(super) fn differences<'a>(
        &self,
        template: &Template,
        columns: &[f32],
        scratch: &'a mut [f32; MAX_INPUTS],
    ) -> &'a [f32] {
        let rows = template.recent_rows as f32;
        let (differences, last) = scratch.split_at_mut(columns.len());
        let own = template.columns.means.iter().zip(&template.columns.variances);
        for (((difference, value), (mean, own)), usual) in
            differences.iter_mut().zip(columns).zip(own).zip(&self.0)
        {
            let variance = (rows * own + PRIOR_ROWS * usual) / (rows - 1.0 + PRIOR_ROWS) * (1.0 + 1.0 / rows);
            *difference = (value - mean) / variance.max(1e-12).sqrt();
        }
        last[0] = libm::logf(differences.iter().map(|it| it * it).sum::<f32>() / columns.len() as f32 + 1e-6);
        &scratch[..=columns.len()]
    }
}

/// The forest, and the scale of its inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ForgeryForest {
    pub(super) variances: UsualVariances,
    pub(super) voter: Arc<Voter>,
}

impl ForgeryForest {
    /// The log odds that a row of transformed `columns` is not a forgery of `template`.
    pub(super) fn vote(&self, template: &Template, columns: &[f32]) -> f64 {
        self.voter.vote(self.variances.differences(template, columns, &mut [0.0; MAX_INPUTS]))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ForgeryDetector {
    pub(super) forest: ForgeryForest,
    /// What the match score counts for beside the forest's vote.
    pub(super) match_weight: f32,
    /// For attempts of one row.
    pub(super) thresholds: Calibration,
}

impl ForgeryDetector {
    pub(super) fn is_valid(&self, columns: usize) -> bool {
        let ForgeryForest { variances, voter } = &self.forest;
        variances.0.len() == columns
            && are_moderate(&variances.0)
            && voter.takes(columns + 1)
            && are_moderate(&[self.match_weight])
            && self.thresholds.is_valid(1)
    }
}
