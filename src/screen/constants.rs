//! The constants that shape the adaptive method's result. docs/benchmarks.md shows what each rule is worth.

// The rows

/// The most rows that take part. So many measure a column's correlations to within 0.01.
pub(super) const MOST_ROWS: usize = 24_000;
/// A class keeps this many rows, or all that it has, before whole classes are left out. Fewer would say
/// little of the spread within it.
pub(super) const FEWEST_ROWS_PER_CLASS: usize = 12;

// The trees

/// About the most draws in a tree, which bounds its cost: those of the RFMS paper's trees.
pub(super) const DRAWS: f64 = 3400.0;
/// The share of a typical class that a tree draws from each class, as in the paper.
pub(super) const SAMPLING: f64 = 0.7;
/// A class gets this many draws before classes are left out of a tree. A class with one draw is trivially separable.
pub(super) const FEWEST_DRAWS_PER_CLASS: f64 = 8.0;
/// Trees stop at about this many leaves. Smaller nodes cost as much and say little.
pub(super) const LEAVES: f64 = 64.0;
/// In a node of fewer draws, nearly every candidate has a perfect cut.
pub(super) const FEWEST_DRAWS_TO_SPLIT: f64 = 6.0;
/// Twice the depth that those leaves need. Sparse columns would otherwise peel off a few rows a level.
pub(super) const DEPTH: usize = 12;
/// The columns that a node draws: the paper's 100, in whole strips.
pub(super) const COLUMNS_PER_NODE: usize = 96;
/// About how often a column is a candidate in one batch of trees. Its mean score is then known to a tenth of
/// one node's spread.
pub(super) const TRIES_PER_BATCH: f64 = 130.0;
/// The fewest trees in a batch, which keep many cores busy, and the most, which bound a small table's cost.
pub(super) const TREES_PER_BATCH: (f64, f64) = (48.0, 256.0);

// The rounds

/// The columns that are new in a round. More would save rounds, and take memory in proportion.
pub(super) const STEP_SIZE: usize = 2000;
/// The last round narrows down to this many times the columns that are asked for, so that the ordering has a choice.
pub(super) const SHORTLIST_FACTOR: f64 = 1.5;
/// It does so as if at least this many were, so that a smaller size gives the start of the same ranking.
pub(super) const SMALLEST_SIZE: usize = 500;
/// The fewest columns that go on from a round. Those beyond the shortlist make up for its near-copies.
pub(super) const FEWEST_SURVIVORS: usize = 1300;
/// A round ends once a batch changes no more than this share of the columns that go on.
pub(super) const SETTLED: f64 = 0.03;

// Noise

/// The fewest and the most shadows of one kind. They measure the spread of noise to within 18% and 9%.
pub(super) const SHADOWS: (usize, usize) = (16, 64);
/// The noise level is this many standard deviations above the shadows' mean. Few in 1,000 noise columns pass it.
pub(super) const NOISE_DEVIATIONS: f64 = 3.0;
/// The best of many noise columns has about this score.
pub(super) const NOISE_CEILING: f64 = 0.5;

// The ordering

/// The most finalists that are compared with each other, in memory that grows with their square.
pub(super) const MOST_COMPARED: usize = 1500;
/// Standard deviations at which values are clipped, so that an outlier cannot pass for a class.
pub(super) const CLIP: f64 = 4.0;
/// Added to the variance of every standardised column, so that a covariance from few rows is not trusted in its
/// faintest directions.
pub(super) const RIDGE: f64 = 0.25;
/// A gain is significant this many standard deviations beyond the largest that noise would give among all the columns.
pub(super) const SIGNIFICANCE_MARGIN: f64 = 0.75;
/// The forests' score at which an insignificant gain gets a weight of ½. It is below the noise ceiling, since the
/// gain is evidence too.
pub(super) const HALF_WEIGHT_SCORE: f64 = 0.2;
/// Class means explain a score of up to this many times the usual one for their gain. The two are only loosely
/// related, even where means are all that differs.
pub(super) const EXPLAINED_FACTOR: f64 = 4.0;
/// How much separation counts beside the linear gain.
pub(super) const SEPARATION_WEIGHT: f64 = 0.5;
/// A dropped column is a near-copy of a kept one from this correlation on: they share 81% of their variance.
pub(super) const NEAR_COPY: f64 = 0.9;

// The number of columns

/// The most columns that are kept unasked, which is about what the RFMS paper keeps.
pub(super) const MOST_KEPT: usize = 512;
/// The knee is the fewest columns within this much of the best balanced accuracy: about the curve's standard error.
pub(super) const KNEE_TOLERANCE: f64 = 0.01;
/// The most columns that are kept beyond the knee.
pub(super) const MOST_SPARE: usize = 100;
/// Standard errors by which the curve's best point must beat guessing. Noise does so about once in 200.
pub(super) const CHANCE_DEVIATIONS: f64 = 3.2;
