//! The matcher as a classifier of the people that it was trained on.

use serde::{Deserialize, Serialize};

use super::are_moderate;
use super::likelihood::{Likelihood, Lineup};
use crate::Result;
use crate::exec::buffer;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct KnownClasses {
    /// Each class's mean point.
    pub(super) means: Vec<f32>,
    pub(super) rows: Vec<u64>,
    /// Each class's weight, which is in proportion to its prior probability.
    pub(super) weights: Vec<f64>,
    /// What scores are divided by, so that probabilities are as confident as validation allows.
    pub(super) temperature: f64,
}

impl KnownClasses {
    pub(super) fn is_valid(&self, rank: usize) -> bool {
        self.means.len() == self.rows.len() * rank
            && are_moderate(&self.means)
            && self.weights.len() == self.rows.len()
            && self.weights.iter().all(|weight| weight.is_finite() && *weight >= 0.0)
            && self.weights.iter().any(|&weight| weight > 0.0)
            && (1e-3..=1e6).contains(&self.temperature)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Classifier {
    lineup: Lineup,
    log_priors: Vec<f64>,
    temperature: f64,
}

impl Classifier {
    pub(super) fn new(classes: &KnownClasses, likelihood: &Likelihood) -> Result<Self> {
        Ok(Self {
            lineup: Lineup::new(likelihood, &classes.means, &classes.rows)?,
            log_priors: buffer::collect(classes.weights.iter().map(|&weight| libm::log(weight)))?,
            temperature: classes.temperature,
        })
    }

    pub(super) fn classes(&self) -> usize {
        self.lineup.people()
    }

    pub(super) fn probabilities(&self, likelihood: &Likelihood, points: &[f32], out: &mut [f64]) {
        self.lineup.score(likelihood, points, out);
        out.chunks_mut(self.classes()).for_each(|out| posterior(out, &self.log_priors, self.temperature));
    }
}

/// Turns scores into probabilities, in place.
pub(super) fn posterior(scores: &mut [f64], log_priors: &[f64], temperature: f64) {
    /// A term this far below the largest is lost in rounding the sum, so it need not cost an `exp`.
    const NEGLIGIBLE: f64 = -40.0;
    let sharpness = temperature.recip();
    scores.iter_mut().zip(log_priors).for_each(|(score, prior)| *score = *score * sharpness + prior);
    let best = scores.iter().fold(f64::MIN, |best, &score| if score > best { score } else { best });
    let mut total = 0.0;
    for score in scores.iter_mut() {
        *score = if *score - best > NEGLIGIBLE { libm::exp(*score - best) } else { 0.0 };
        total += *score;
    }
    scores.iter_mut().for_each(|score| *score /= total);
}
