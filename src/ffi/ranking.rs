//! Screening, and its result.

use libc::c_char;

use super::args::required;
use super::dataset::rfms_dataset;
use super::error::{give, rfms_error, rfms_status};
use super::monitor::{rfms_monitor, watched};
use super::options::or_default;
use super::record::{Parts, free, page, record, rfms_indexes, rfms_strings};
use super::screen_options::rfms_screen_options;
use crate::screen::{CurvePoint, Round};
use crate::{Ranking, Result, screen};

/// One round of the tournament.
#[repr(C)]
pub struct rfms_round {
    /// The trees that it grew.
    pub trees: usize,
    /// The number of entrants.
    pub count: usize,
    /// The entrants, best first. Numbers past the dataset's last column are noise probes.
    pub columns: *const usize,
    pub scores: *const f64,
}

/// How well the first columns of a ranking classify rows that took no part in making it.
#[repr(C)]
pub struct rfms_curve_point {
    pub columns: usize,
    /// The mean of the classes' recalls.
    pub balanced_accuracy: f64,
    pub standard_error: f64,
}

/// A record: the columns worth computing, and the evidence for them.
#[repr(C)]
pub struct rfms_ranking {
    /// The number of kept columns, and the length of the next four arrays. 0 if nothing was found.
    pub count: usize,
    /// The kept columns, best first.
    pub columns: *const usize,
    /// For the paper's method, a column's score in the last round. For the adaptive one, what it adds to
    /// the columns before it.
    pub scores: *const f64,
    /// The share of resamples that chose a column, or one that it stands for. NULL without "stability".
    pub stability: *const f64,
    /// The dropped finalists that are near-copies of a column, closest first.
    pub stands_for: *const rfms_indexes,
    /// For each noise probe that ranks among the kept columns, how many of those rank above it.
    pub probes: rfms_indexes,
    pub round_count: usize,
    pub rounds: *const rfms_round,
    pub curve_count: usize,
    /// The validation curve, if the number of columns was chosen by it.
    pub curve: *const rfms_curve_point,
    /// Things that your user should know.
    pub notes: rfms_strings,
    /// A page with the figures and their curves, which needs no other file. NULL in the embedded build.
    pub html: *const c_char,
}

impl rfms_ranking {
    fn of(
        Ranking { kept, probes, rounds, curve, notes }: &Ranking,
        html: Option<&str>,
        parts: &mut Parts,
    ) -> Result<Self> {
        let round = |parts: &mut Parts, Round { trees, scores }: &Round| {
            Ok(rfms_round {
                trees: *trees,
                count: scores.len(),
                columns: parts.array(scores.iter().map(|&(column, _)| column))?,
                scores: parts.array(scores.iter().map(|&(_, score)| score))?,
            })
        };
        let point = |&CurvePoint { columns, balanced_accuracy, standard_error }| rfms_curve_point {
            columns,
            balanced_accuracy,
            standard_error,
        };
        Ok(Self {
            count: kept.len(),
            columns: parts.array(kept.iter().map(|kept| kept.column))?,
            scores: parts.array(kept.iter().map(|kept| kept.score))?,
            stability: parts.array(kept.iter().filter_map(|kept| kept.stability))?,
            stands_for: parts.nested(kept, |parts, kept| parts.indexes(&kept.stands_for))?,
            probes: parts.indexes(probes)?,
            round_count: rounds.len(),
            rounds: parts.nested(rounds, round)?,
            curve_count: curve.len(),
            curve: parts.array(curve.iter().map(point))?,
            notes: parts.strings(notes)?,
            html: parts.optional_text(html)?,
        })
    }
}

/// Picks the columns that tell the dataset's classes apart, best first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_screen(
    dataset: Option<&rfms_dataset>,
    options: Option<&rfms_screen_options>,
    monitor: Option<&rfms_monitor>,
    ranking: *mut *mut rfms_ranking,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(ranking, error, || {
        let (dataset, options) = (required(dataset, "dataset")?, or_default(options));
        let ranking = watched(monitor, |monitor| screen(&dataset.data, &options, monitor))?;
        let html = page!(dataset, of_screen(&ranking, dataset.data.schema(), &options));
        record(|parts| rfms_ranking::of(&ranking, html.as_deref(), parts))
    })
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_ranking_free(ranking: *mut rfms_ranking) {
    free(ranking);
}
