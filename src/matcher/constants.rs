//! The constants that shape a matcher's results. Limits of size are in `sizes.rs`.

// Transforming columns

/// The most rows that the columns' quantiles are taken from. The standard error of a rank is then under 1%.
pub(super) const MARGINAL_ROWS: usize = 4096;
/// The share of a column's values that lie beyond each of its extremes, so that one wild training value does not
/// make wild values usual.
pub(super) const RAREST_VALUES: f64 = 0.002;
/// The share of the squashed value that a normal score keeps, so that the tails stay in order for trees.
pub(super) const TAIL_SLOPE: f32 = 0.3;

// The covariances

/// The most axes whose between-class variance is estimated one by one; the rest share their mean. It is also
/// the classifier's highest automatic rank. On real people, a model of 256 axes lost nothing, and one of 64 a
/// third in EER.
pub(super) const LEADING_AXES: usize = 256;
/// A column is standardised by a within-class variance of at least this share of its between-class variance.
/// One that never varies within a person would decide every match alone.
pub(super) const LEAST_WITHIN_SHARE: f64 = 1e-3;
/// Added to the within-class variance that normal scores are standardised by, so that a rare value cannot
/// outweigh a whole row.
pub(super) const NORMAL_SCORE_VARIANCE_FLOOR: f64 = 1e-2;
/// Added to the diagonal of the standardised within-class covariance, which collinear columns make singular.
pub(super) const RIDGE: f64 = 1e-2;
/// An axis with less between-class variance than this adds next to nothing, and is dropped. If the best axis
/// has less than 1, this is a share of that.
pub(super) const LEAST_BETWEEN: f64 = 0.05;
/// The axes that are kept in any case. They cost little, and even idle ones hold the correlations that missing
/// values are imputed by.
pub(super) const FEWEST_AXES: usize = 128;
/// Each axis of the classifier gets this much more between-class variance, times columns / (columns +
/// people), so that an estimate from few people cannot switch it off.
pub(super) const UNSEEN_VARIANCE: f64 = 0.6;

// The settings for new people

/// The default within-class shrinkage: the first with endless rows, plus the second with none. This and the
/// next two were fitted to the ten sets of real people in docs/benchmarks.md.
pub(super) const WITHIN_SHRINKAGE: (f64, f64) = (0.1, 0.6);
/// With this many rows to a column, beyond each person's first, half of that rise applies.
pub(super) const ROWS_A_COLUMN: f64 = 3.0;
/// The default between-class shrinkage where people are far fewer than columns. It halves where they are as
/// many.
pub(super) const BETWEEN_SHRINKAGE: f64 = 0.55;
/// The search tries a shrinkage this many times smaller. Error rates change too slowly for finer steps to show.
pub(super) const SHRINKAGE_STEP: f64 = 4.0;
/// The search stops lowering the within-class shrinkage once it is below the first, which is negligible
/// beside [`RIDGE`]. It raises either shrinkage half way to the second.
pub(super) const SHRINKAGE_RANGE: (f64, f64) = (0.002, 0.8);
/// Scaling a point to one length takes a degree of freedom, which fewer columns than this cannot spare.
pub(super) const FEWEST_COLUMNS_TO_NORMALISE: usize = 24;
/// Pairs of (standard errors, share of the loss). A change must lower the loss by both parts of either pair:
/// a small gain that is certain, or a large one that is likely.
pub(super) const CLEAR_GAINS: [(f64, f64); 2] = [(3.0, 0.02), (2.0, 0.25)];
/// Enough to go further in a direction that has shown a clear gain.
pub(super) const ANY_GAIN: [(f64, f64); 1] = [(0.0, 0.02)];
/// The most held-out people of each fold that settings are tried on. The cost grows with their square.
pub(super) const SEARCH_PEOPLE: usize = 400;
/// The most rows of theirs: two each to enrol, and four to probe.
pub(super) const SEARCH_ROWS: usize = 2_400;
/// Small templates make more errors, and so tell settings apart sooner.
pub(super) const SEARCH_TEMPLATE_ROWS: usize = 2;

// The classifier of the training people

/// The shrinkages that are tried, the usual best first. Generated data with many weak columns wants the last.
pub(super) const SHRINKAGES: [f64; 5] = [0.3, 0.02, 0.1, 0.6, 0.9];
/// The softmax temperatures that are tried. Likelihood ratios from many axes are very overconfident, so they
/// reach high.
pub(super) const TEMPERATURES: [f64; 12] = [1.0, 0.8, 1.2, 1.5, 2.0, 3.0, 5.0, 10.0, 30.0, 100.0, 1e3, 1e4];
/// People often have only four rows, and each fold then holds out one.
pub(super) const CLASSIFIER_FOLDS: usize = 4;
/// Folds are scored until they have given this many probes, and none gives more. They measure an accuracy to one
/// point.
pub(super) const CLASSIFIER_PROBES: usize = 2_000;
/// The wrong classes of a probe that its loss takes into account. The others have next to no probability.
pub(super) const RIVALS: usize = 7;

// Held-out people

/// More held-out people than this cost more than they add. When all are in one fold, their pairs measure an
/// FPIR of 1% in a gallery of 10,000.
pub(super) const AUTO_PEOPLE: usize = 2_000;
/// With this many people left to learn from, the held-out ones would add nothing. They then stay out, and the
/// thresholds are measured on the very model that they serve.
pub(super) const AMPLE_PEOPLE: usize = 3_000;
/// About the most held-out rows in a fold, unless that leaves a person too few for the largest template. It
/// is eight for each of [`AUTO_PEOPLE`].
pub(super) const HELD_OUT_ROWS: usize = 16_000;
/// About the most comparisons for each size of template: with probes of one row, and of each larger size. The
/// first measure an FMR of 1 in 100,000.
pub(super) const COMPARISONS: [usize; 2] = [12_000_000, 1_000_000];
/// A quantile is kept while this many comparisons lie beyond it, which measure its rate to a tenth.
pub(super) const FEWEST_BEYOND: f64 = 100.0;
/// Or this share of the comparisons that one pair of people gives, if that is fewer.
pub(super) const FEWEST_PAIRS_BEYOND: f64 = 0.1;
/// The rows that a person's spread is measured on: as many as an enrolment usually has.
pub(super) const SPREAD_ROWS: usize = 5;

// Thresholds

/// A rate is measurable once this many false matches are expected among different people: the rule of three.
pub(super) const FALSE_MATCHES_NEEDED: f64 = 3.0;
/// Fewer people than this may all happen to be unlike each other, so they measure no rate at all.
pub(super) const FEWEST_PEOPLE: u64 = 20;
/// Fewer people than this do not show the shape of the non-mated tail beyond the rates that they measure, and
/// one pair of them can dominate it.
pub(super) const FEW_PEOPLE: u64 = 100;
/// A threshold rises half way into the gap below the mated scores while no more false matches than this are
/// expected among the held-out pairs. Without that, 20 training people gave over ten times the FMR asked for.
pub(super) const FEW_FALSE_MATCHES: f64 = 10.0;
/// The target FMR is divided by 1 + this / (1 + the false matches expected among the held-out pairs). It
/// holds the FMR on the real sets to 2.5 times the target.
pub(super) const RATE_CAUTION: f64 = 1.3;
/// For personal forests and version 1 matchers, the most that a target rate is divided by for want of people.
/// More would reject nearly everyone.
pub(super) const MOST_RATE_DIVISOR: f64 = 8.0;
/// Before its margin, a threshold is at most the one that the other pairs give, without the closest pair of
/// people, for the target FMR divided by this.
pub(super) const CLOSEST_PAIR_RATE_DIVISOR: f64 = 4.0;
/// The quantile of the mated scores at which the gap ends: the FNMR if a threshold's margin took the whole
/// gap.
pub(super) const MARGIN_FNMR: f64 = 0.02;

// Unusual rows

/// A value is impossible if it is beyond a column's extreme by (first + second / people) times the distance
/// from the median to that extreme. The first is where a normal tail has one value in millions.
pub(super) const TAIL_STRETCH: (f64, f64) = (0.8, 40.0);
/// The share of training rows that may lack more values than is taken for usual, so that a few broken rows set no
/// limit.
pub(super) const INCOMPLETE_ROW_RATE: f64 = 0.002;
/// A row may lack this share of the values that the least complete training rows have, and still be usual.
pub(super) const MOST_LOST: f32 = 0.25;
/// A row whose values are all equal is blank if it has at least this many. Fewer can be equal by chance.
pub(super) const FEWEST_BLANK: usize = 4;
/// Fewer equal rows than this do not show that a column is stuck.
pub(super) const FEWEST_STUCK: usize = 3;
/// Rows that agree in this share of their columns are copies of one row, and show nothing stuck.
pub(super) const DUPLICATE_ROW_SHARE: f32 = 0.9;
/// Values within this share of a column's middle range count as equal, which includes those in far smaller
/// units.
pub(super) const TIE_TOLERANCE: f64 = 0.005;
/// The share of the people in whom a column may repeat for longer than is taken for usual.
pub(super) const REPEATING_PEOPLE: f64 = 0.02;
/// The share of held-out rows that lie beyond each limit on length or on rare values, before its margin.
pub(super) const OUTLYING_ROW_RATE: f64 = 0.002;
/// The limits of length are widened by this factor, plus the second over the root of the number of people. Real
/// rows have lengths of 0.9 to 1.5, and a blank one of 0.05 to 0.16.
pub(super) const LENGTH_MARGIN: (f64, f64) = (1.3, 3.0);
/// Added to the largest share of rare values that held-out rows had. A new person is rare in several columns
/// at once.
pub(super) const RARE_MARGIN: f64 = 0.15;
/// And at least so many columns more, for narrow tables.
pub(super) const FEWEST_RARE_MARGIN: f64 = 3.0;
/// In an enrolment of fewer than [`FEWEST_STUCK`] rows, the worst column counts as missing if it is this many
/// standard deviations from its conditional mean. One normal value in 16,000 is so far out. The limit is
/// scaled by the length of the rest of the point, but by no less than 0.75.
pub(super) const OUTLYING_RESIDUAL: f32 = 4.0;

// Templates

/// The weight of a person's own within-class variance beside the pooled one, approached as their rows grow
/// many. Enrolment rows are often of one session, and say little of later ones. A larger share did worse.
pub(super) const OWN_SPREAD_WEIGHT: f64 = 0.2;
/// The bounds on the ratio of those two, which keep careless enrolment from making a template lenient.
pub(super) const SPREAD_RATIOS: (f64, f64) = (0.5, 2.0);
/// The share of a person's own rows that enrolment may call odd.
pub(super) const ODD_RATE: f64 = 0.005;
/// An odd row must also score below the threshold for this FMR, the default one, so that it would not be accepted
/// either.
pub(super) const ODD_FMR: f64 = 0.001;

// Forgeries and personal forests

/// Each forged person is enrolled from so many rows in turn, to make the forest's examples. They span the usual
/// enrolments.
pub(super) const EXAMPLE_TEMPLATES: [usize; 4] = [5, 3, 8, 1];
/// About the most genuine rows, and the most forged ones, that are used. They bound the size of the forest.
pub(super) const FORGERY_ROWS: usize = 3_000;
/// No fewer of each kind are taken of a person who has them. So at most [`FORGERY_ROWS`] / this people are
/// used.
pub(super) const FORGERY_ROWS_A_PERSON: usize = 10;
/// The trees that spot forgeries. With 100, the EER on one set of signatures was 0.2 points higher.
pub(super) const FORGERY_TREES: usize = 300;
/// The most that the match score counts beside the vote, in standard deviations of each. Few forgers could
/// otherwise make it all that counts.
pub(super) const MOST_MATCH_WEIGHT: f64 = 3.0;
/// The weight, in rows, of the pooled within-class variance as a prior for a person's own. Five enrolment
/// rows then count for about a third.
pub(super) const PRIOR_ROWS: f32 = 9.0;
/// The trees of a person's forest. Its threshold lies far out in the votes, which takes many. With 200, the EER
/// on typing was 1% higher.
pub(super) const PERSONAL_TREES: usize = 400;
/// Added to both shares of the vote, so that a unanimous one has finite odds.
pub(super) const VOTE_SMOOTHING: f64 = 0.01;
/// The weight of a personal forest's log odds beside the template's log likelihood ratio. Votes span a far
/// narrower range.
pub(super) const VOTE_WEIGHT: f64 = 10.0;
