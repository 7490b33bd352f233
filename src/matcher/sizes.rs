//! What a number of rows is worth.
//!
//! The rows of one session share a part of their variance, which no averaging removes. If that is the share s, the
//! mean of n of them has the *weight* of 1 / (s + (1 - s) / n) independent rows. The weights of sessions add up.

use serde::{Deserialize, Serialize};

use crate::plda::{TEMPLATE_SIZES, TemplateSize};

/// The numbers of rows that an attempt can count as. Each has its own calibration and thresholds.
const PROBE_ROWS: [u32; 7] = [1, 2, 3, 4, 6, 8, 16];
/// The enrolments that are measured, lightest first. Others are interpolated, and heavier ones count as the last.
const MEASURED: [Design; 6] = [
    Design::rows(1),
    Design::rows(2),
    Design::rows(5),
    Design::rows(16),
    Design::of(2, 16),
    Design::of(4, 16),
];

/// So many sessions of so many rows each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Design {
    pub(super) sessions: usize,
    pub(super) rows: usize,
}

impl Design {
    const fn of(sessions: usize, rows: usize) -> Self {
        Self { sessions, rows }
    }

    pub(super) const fn rows(rows: usize) -> Self {
        Self::of(1, rows)
    }
}

/// The weight of one session's `rows`.
pub(super) fn session_weight(session_share: f64, rows: f64) -> f64 {
    rows / (1.0 + session_share * (rows - 1.0))
}

/// An attempt's place among [`SizeGrid::probe_rows`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct ProbeSize(pub(super) usize);

impl ProbeSize {
    pub(super) const ONE: Self = Self(0);
}

/// The sizes that a matcher scores templates and attempts as.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SizeGrid {
    pub(super) session_share: f64,
    /// Rising from 1.
    pub(super) template_weights: [f32; TEMPLATE_SIZES],
    /// Rising from 1.
    pub(super) probe_rows: Vec<u32>,
}

impl SizeGrid {
    /// The most sizes of attempt that a matcher has.
    pub(super) const MOST_PROBES: usize = PROBE_ROWS.len();

    pub(super) fn new(session_share: f64) -> Self {
        let mut sizes =
            Self { session_share, template_weights: TemplateSize::WHOLE_ROWS, probe_rows: PROBE_ROWS.into() };
        let heaviest = sizes.weight(MEASURED[MEASURED.len() - 1]);
        let step = |index: usize| libm::pow(heaviest, index as f64 / (TEMPLATE_SIZES - 1) as f64) as f32;
        sizes.template_weights = std::array::from_fn(step);
        sizes
    }

    pub(super) fn is_valid(&self) -> bool {
        let Self { session_share, template_weights: weights, probe_rows: rows } = self;
        (0.0..1.0).contains(session_share)
            && weights.is_sorted_by(|a, b| a < b)
            && (weights[0], weights[TEMPLATE_SIZES - 1] <= 1e3) == (1.0, true)
            && rows.is_sorted_by(|a, b| a < b)
            && (rows.first(), rows.len() <= Self::MOST_PROBES) == (Some(&1), true)
    }

    pub(super) fn weight(&self, design: Design) -> f64 {
        design.sessions as f64 * session_weight(self.session_share, design.rows as f64)
    }

    /// The enrolments to measure, each with a size of its own.
    pub(super) fn measured(&self) -> Vec<(TemplateSize, Design)> {
        let mut measured = Vec::from(MEASURED.map(|design| (self.template(self.weight(design)), design)));
        measured.dedup_by_key(|(size, _)| *size);
        measured
    }

    /// The size whose weight is nearest.
    pub(super) fn template(&self, weight: f64) -> TemplateSize {
        let passed =
            self.template_weights.windows(2).filter(|pair| weight as f32 >= pair[0].midpoint(pair[1]));
        TemplateSize::at(passed.count())
    }

    /// The largest size that `rows` fill.
    pub(super) fn probe(&self, rows: usize) -> ProbeSize {
        ProbeSize(self.probe_rows.partition_point(|&size| size as usize <= rows).saturating_sub(1))
    }

    pub(super) fn probes(&self) -> impl ExactSizeIterator<Item = ProbeSize> + use<> {
        (0..self.probe_rows.len()).map(ProbeSize)
    }

    pub(super) fn rows_of(&self, size: ProbeSize) -> usize {
        self.probe_rows[size.0] as usize
    }

    pub(super) fn probe_weight(&self, size: ProbeSize) -> f64 {
        self.weight(Design::rows(self.rows_of(size)))
    }
}
