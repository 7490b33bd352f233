//! The exact measure of a split. The vector search only estimates it.

use std::sync::LazyLock;

use crate::options::keywords;

keywords! {
    /// The impurity that splits reduce.
    pub enum Criterion {
        /// The chance that two draws differ in class.
        Gini = "gini",
        /// Shannon entropy, in nats.
        Entropy = "entropy",
    }
}

/// Entropy terms are integers in these steps per nat, so that their sums have no order.
const STEPS_PER_NAT: f64 = (1 << 28) as f64;

fn x_ln_x(x: u32) -> u64 {
    (f64::from(x) * libm::log(f64::from(x.max(1))) * STEPS_PER_NAT + 0.5) as u64
}

static SMALL_X_LN_X: LazyLock<Vec<u64>> = LazyLock::new(|| (0..4096).map(x_ln_x).collect());

/// The classes on one side of a cut: their draws, and the sum of their terms.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Side {
    pub(super) draws: u32,
    terms: u64,
}

impl Criterion {
    #[inline]
    fn term(self, draws: u32) -> u64 {
        match self {
            Self::Gini => u64::from(draws) * u64::from(draws),
            Self::Entropy => SMALL_X_LN_X.get(draws as usize).copied().unwrap_or_else(|| x_ln_x(draws)),
        }
    }

    /// The side that holds these draws of each class.
    #[inline]
    pub(super) fn side(self, classes: impl Iterator<Item = u32>) -> Side {
        let mut side = Side::default();
        classes.for_each(|draws| self.add(&mut side, draws));
        side
    }

    /// Gives `side` another class, of so many draws.
    #[inline]
    pub(super) fn add(self, side: &mut Side, draws: u32) {
        *side = Side { draws: side.draws + draws, terms: side.terms + self.term(draws) };
    }

    /// Changes one class of `side` from `before` draws to `after`.
    #[inline]
    pub(super) fn update(self, side: &mut Side, before: u32, after: u32) {
        side.draws = side.draws - before + after;
        side.terms = side.terms - self.term(before) + self.term(after);
    }

    /// Rises as draws × impurity falls. A split's gain is its sides' purity less its node's.
    #[inline]
    pub(super) fn purity(self, side: Side) -> f64 {
        match self {
            Self::Gini => side.terms as i64 as f64 / f64::from(side.draws),
            Self::Entropy => (side.terms as i64 - self.term(side.draws) as i64) as f64 / STEPS_PER_NAT,
        }
    }
}
