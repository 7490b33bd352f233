//! From a classifier's class shares to probabilities and a label.

use serde::{Deserialize, Serialize};

use crate::serve::{Shares, Votes};

/// A class, as an index into the model's classes, and its probability.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Guess {
    /// The class's index.
    pub class: u32,
    /// Its probability.
    pub probability: f64,
}

/// Makes each probability proportional to `(share + FLOOR)^power`, times `e^bias` for the positive class.
/// For two classes that is Platt scaling of the log-odds, and it never changes the order of rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ShareCalibration {
    pub(crate) power: f64,
    pub(crate) bias: f64,
}

impl ShareCalibration {
    /// A class that no tree voted for is rare, not impossible.
    pub(crate) const FLOOR: f64 = 0.002;
    pub(crate) const POWERS: std::ops::RangeInclusive<f64> = 0.01..=30.0;
    pub(crate) const BIASES: std::ops::RangeInclusive<f64> = -100.0..=100.0;

    pub(crate) fn log_share(share: f64) -> f64 {
        libm::log(share + Self::FLOOR)
    }

    /// Sets the probabilities of `classes`, which ascend, and include the positive one and all that have a share.
    fn apply(self, shares: &mut [f64], classes: impl Iterator<Item = usize> + Clone, positive: usize) {
        let raise = |share: f64| libm::exp(self.power * Self::log_share(share));
        let (unvoted, mut voted, mut all) = (raise(0.0), 0, 0.0);
        for class in classes.clone() {
            if shares[class] > 0.0 || class == positive {
                shares[class] =
                    raise(shares[class]) * if class == positive { libm::exp(self.bias) } else { 1.0 };
                (voted, all) = (voted + 1, all + shares[class]);
            } else {
                shares[class] = unvoted;
            }
        }
        all += (shares.len() - voted) as f64 * unvoted;
        classes.for_each(|class| shares[class] /= all);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DecisionRule {
    /// The class to detect.
    pub(crate) positive: usize,
    /// The positive class is the label where its probability is above this.
    pub(crate) threshold: Option<f64>,
    pub(crate) calibration: Option<ShareCalibration>,
}

impl DecisionRule {
    pub(super) fn is_valid(&self, classes: usize) -> bool {
        let is_sane = |it: ShareCalibration| {
            ShareCalibration::POWERS.contains(&it.power) && ShareCalibration::BIASES.contains(&it.bias)
        };
        self.positive < classes
            && self.threshold.is_none_or(f64::is_finite)
            && self.calibration.is_none_or(is_sane)
    }

    /// Turns shares into probabilities.
    #[inline]
    pub(crate) fn calibrate(&self, shares: &mut [f64]) {
        if let Some(calibration) = self.calibration {
            calibration.apply(shares, 0..shares.len(), self.positive);
        }
    }

    /// The same. If `votes` list their classes, only enough are set for the label, the positive class, and the `top`.
    #[inline]
    pub(crate) fn calibrate_votes(&self, votes: &mut Votes, top: usize) {
        let Some(calibration) = self.calibration else { return };
        // Classes without votes tie, and the first of them win.
        match votes.also_listing((0..=top).chain([self.positive])) {
            (shares, Some(listed)) => {
                calibration.apply(shares, listed.iter().map(|&class| class as usize), self.positive)
            }
            (shares, None) => self.calibrate(shares),
        }
    }

    /// Of equally probable classes, the first wins.
    #[inline]
    pub(crate) fn label(&self, probabilities: Shares) -> Guess {
        let guess = |class: usize| Guess { class: class as u32, probability: probabilities.all[class] };
        let excluded = match self.threshold {
            Some(threshold) if probabilities.all[self.positive] > threshold => return guess(self.positive),
            threshold => threshold.map(|_| self.positive),
        };
        guess(probabilities.most_probable(excluded).0)
    }

    /// Fills `top` with the label and then the most probable other classes.
    pub(crate) fn top(&self, probabilities: Shares, top: &mut [Guess]) {
        let Some((label, others)) = top.split_first_mut() else { return };
        *label = self.label(probabilities);
        let Some(last) = others.len().checked_sub(1) else { return };
        others.fill(Guess { class: 0, probability: -1.0 });
        for (class, probability) in probabilities.with_first(others.len() + 1) {
            let class = class as u32;
            if probability > others[last].probability && class != label.class {
                let place = others.partition_point(|other| other.probability >= probability);
                others.copy_within(place..last, place + 1);
                others[place] = Guess { class, probability };
            }
        }
    }
}
