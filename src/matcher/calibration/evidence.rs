//! A threshold, and how many people it rests on.

use serde::{Deserialize, Serialize};

/// A rate is measurable once this many false matches are expected among different people: the rule of three.
const FALSE_MATCHES_NEEDED: f64 = 3.0;
/// Fewer people than this may all happen to be unlike each other, so they measure no rate at all.
const FEWEST_PEOPLE: u64 = 20;

/// A decision threshold, and the evidence behind it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Threshold {
    /// Scores from this one up are accepted.
    pub score: f64,
    /// The false match rate (FMR) that it aims at. For a forgery threshold, the share of forgeries to pass.
    pub fmr: f64,
    /// The held-out people that it was estimated on.
    pub people: u64,
    /// The fewest people who can show a rate so low.
    pub people_needed: u64,
}

impl Threshold {
    /// False when there were too few people for the rate, so that the score rests on a model of the tail.
    pub fn is_measured(&self) -> bool {
        self.people >= self.people_needed
    }
}

/// How many independent non-mated trials the thresholds rest on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(in crate::matcher) enum Evidence {
    /// Each of so many people gave one.
    People(u64),
    /// This `share` of the unordered pairs among so many `people` each gave one.
    Pairs { people: u64, share: f64 },
}

impl Evidence {
    pub(in crate::matcher) fn people(self) -> u64 {
        let (Self::People(people) | Self::Pairs { people, .. }) = self;
        people
    }

    /// The least log likelihood ratio to accept for a rate. One below 0 favours a stranger. Below a rate of one pair in all
    /// that met, the odds must make up for the missing pairs, as far as tenfold.
    pub(in crate::matcher) fn least_ratio(self, fmr: f64) -> f64 {
        let trials = match self {
            Self::People(people) => people as f64,
            Self::Pairs { people, share } => share * people as f64 * people.saturating_sub(1) as f64 / 2.0,
        };
        libm::log((trials * fmr).recip().clamp(1.0, 10.0))
    }

    pub(in crate::matcher) fn threshold(self, score: f64, fmr: f64) -> Threshold {
        let trials = FALSE_MATCHES_NEEDED / fmr;
        let needed = match self {
            Self::People(_) => trials,
            Self::Pairs { share, .. } => 0.5 + (0.25 + 2.0 * trials / share).sqrt(),
        };
        Threshold {
            score,
            fmr,
            people: self.people(),
            people_needed: FEWEST_PEOPLE.max(needed.ceil() as u64),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_of_people_counts_once() {
        let threshold = |people| Evidence::Pairs { people, share: 1.0 }.threshold(0.0, 0.001);
        // 78 people make 3,003 pairs.
        assert!(threshold(78).is_measured() && !threshold(77).is_measured());
    }
}
