//! The result of a screen.

/// The columns worth computing, and the evidence for them.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Ranking {
    /// The kept columns, best first. Empty if nothing was found.
    pub kept: Vec<Kept>,
    /// For each noise probe that ranks among the kept columns, how many of those rank above it.
    pub probes: Vec<usize>,
    /// Each round's scores.
    pub rounds: Vec<Round>,
    /// The validation curve, if the number of columns was chosen by it or it was asked for.
    pub curve: Vec<CurvePoint>,
    /// Things that the user should know, each a sentence.
    pub notes: Vec<String>,
}

impl Ranking {
    /// The kept columns' numbers, best first.
    pub fn columns(&self) -> Vec<usize> {
        self.kept.iter().map(|kept| kept.column).collect()
    }
}

/// One kept column.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Kept {
    /// Its number in the dataset.
    pub column: usize,
    /// For the paper's method, its score in the last round. For the adaptive one, what it adds to the
    /// columns before it, in nats, capped so that scores never rise.
    pub score: f64,
    /// The share of resamples that chose it, or a column that it stands for. Present if it was asked for.
    pub stability: Option<f64>,
    /// The dropped finalists that are near-copies of it, closest first. The paper's method lists none.
    pub stands_for: Vec<usize>,
}

impl Kept {
    pub(super) fn new(column: usize, score: f64) -> Self {
        Self { column, score, stability: None, stands_for: Vec::new() }
    }
}

/// One round of the tournament.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Round {
    /// The trees that it grew.
    pub trees: usize,
    /// Each candidate with its score, best first. Numbers past the dataset's last column are noise probes.
    pub scores: Vec<(usize, f64)>,
}

/// How well the first columns of a ranking classify rows that took no part in making it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct CurvePoint {
    /// The number of columns.
    pub columns: usize,
    /// The mean of the classes' recalls.
    pub balanced_accuracy: f64,
    /// The standard error of that.
    pub standard_error: f64,
}
