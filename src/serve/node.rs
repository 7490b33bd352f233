//! A node, as prediction walks it and as a file stores it.
//!
//! A walk compares 32-bit *keys*: a number's key orders as the number does once it is rounded up to
//! an `f32`. Thresholds are `f32` values wherever one separates the two sides, and against those the
//! rounding changes nothing, so `f32` and `f64` rows take the same eight-byte nodes, exactly.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// In a forest of two classes a leaf is the second class's share, in steps of 1 / `WHOLE`.
pub(crate) const WHOLE: u32 = 1 << 24;
/// With more classes a leaf is its one class or, with this bit, an index into the tree's mixtures.
pub(super) const MIXED: u32 = 1 << 31;
/// A set of categories has a bit for each key that goes right. The first is for missing values, and the
/// last stands for all later keys too. Its node's test is `distance to the set << WORD_COUNT_BITS | words - 1`.
pub(super) const WORD_COUNT_BITS: u32 = 4;
/// Categories below this fit such a set.
pub(super) const IN_A_SET: u32 = (u64::BITS << WORD_COUNT_BITS) - 2;

/// Where a set's bit for `key` is: the distance to its word, and its place in that.
#[inline(always)]
pub(super) fn bit_of(test: u32, key: u32) -> (usize, u32) {
    let key = key.min(test % (1 << WORD_COUNT_BITS) * u64::BITS + (u64::BITS - 1));
    (((test >> WORD_COUNT_BITS) + key / u64::BITS) as usize, key % u64::BITS)
}

/// The key of a number that is not NaN. It is neither 0 nor `u32::MAX`, which stand for missing values.
#[inline(always)]
pub(super) fn key_of(value: f64) -> u32 {
    let nearest = value as f32 + 0.0;
    let bits = nearest.to_bits();
    (bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)) + u32::from(f64::from(nearest) < value)
}

/// The `f32` that has this key.
#[inline(always)]
pub(super) fn value_of(key: u32) -> f32 {
    f32::from_bits(key ^ ((!key as i32 >> 31) as u32 | 1 << 31))
}

/// A leaf has no link, so it is its own left child, and it reads cell 0, whose key is always 0 and
/// above nothing. A walk may therefore run past a leaf without a test for it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub(super) struct FlatNode {
    /// A leaf's value, the key above which a row goes right, or what the link's flags say.
    pub(super) test: u32,
    /// See [`Fields`].
    pub(super) link: u32,
}

impl FlatNode {
    /// The set that is kept in this place.
    #[inline(always)]
    pub(super) fn word(self) -> u64 {
        u64::from(self.link) << 32 | u64::from(self.test)
    }
}

/// In a link: the test is an index into the tree's slow tests.
pub(super) const SLOW_TEST: u32 = 1 << 30;
/// In a link: the test leads to a set of categories.
pub(super) const IN_SET: u32 = 1 << 31;

/// The parts of a link below those flags, from its low bits up: the cell (the column plus 1), where missing
/// values go, and the distance to the left child, which the right child follows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fields {
    cell_bits: u32,
}

impl Fields {
    #[inline]
    pub(super) fn new(columns: usize) -> Self {
        Self { cell_bits: usize::BITS - columns.leading_zeros() }
    }

    #[inline]
    pub(super) fn missing_right(self) -> u32 {
        1 << self.cell_bits
    }

    pub(super) fn distance_shift(self) -> u32 {
        self.cell_bits + 1
    }

    /// To the left child.
    #[inline(always)]
    pub(super) fn distance(self, link: u32) -> u32 {
        (link & !(SLOW_TEST | IN_SET)) >> self.distance_shift()
    }

    pub(super) fn column(self, node: FlatNode) -> u32 {
        (node.link & (self.missing_right() - 1)) - 1
    }
}

/// A node that says what it tests. Stored nodes come level by level, which makes links needless.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Stored<'a> {
    Leaf(u32),
    Mixture(Cow<'a, [(u32, f32)]>),
    Threshold { column: u32, missing_left: bool, at: f32 },
    FineThreshold { column: u32, missing_left: bool, at: f64 },
    Categories { column: u32, missing_left: bool, listed_left: bool, listed: Cow<'a, [u32]> },
}

impl Stored<'_> {
    /// Whether a value that is not missing goes right at a slow test.
    pub(super) fn passes_right(&self, value: f64) -> bool {
        match self {
            Self::Threshold { at, .. } => value > f64::from(*at),
            Self::FineThreshold { at, .. } => value > *at,
            Self::Categories { listed_left, listed, .. } => {
                listed.binary_search(&(value as u32)).is_ok() != *listed_left
            }
            _ => unreachable!("a leaf has no test"),
        }
    }
}
