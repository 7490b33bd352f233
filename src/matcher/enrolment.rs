//! From one person's rows to a template, and how well those rows agree.

use serde::{Deserialize, Serialize};

use super::Matcher;
use super::constants::{FEWEST_STUCK, ODD_FMR};
use super::embedding::{Embedding, Embeddings};
use super::likelihood::ProbeSize;
use super::limits::Unusual;
use super::template::Template;
use super::thresholds::TEMPLATE_ROWS;
use crate::data::Panel;
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::{Matrix, Result};

/// How well one person's rows agree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Agreement {
    /// The share of the rows that look like the same person: 1 if none is odd.
    pub share: f64,
    /// The variance of the rows, relative to a usual person's. `None` for one row, or if the matcher held
    /// nobody out.
    pub spread: Option<f64>,
    /// The rows, counted from 0, that look like somebody else's or like nobody's. Record those again.
    pub odd_rows: Vec<usize>,
}

/// One person's embedded rows, most of which are usual.
pub(super) struct EnrolmentRows<'a> {
    matcher: &'a Matcher,
    all: Embeddings,
    /// The columns that no row has a trustworthy value of.
    pub(super) lost_columns: Vec<usize>,
}

impl<'a> EnrolmentRows<'a> {
    pub(super) fn new(matcher: &'a Matcher, rows: &Matrix) -> Result<Self> {
        ensure!(rows.rows() > 0, Argument, "enrolment needs at least one row");
        matcher.embedder().plda.check_width(rows.columns())?;
        Self::of_panel(matcher, &Panel::whole(rows.clone())?)
    }

    /// There is at least one row, of the right width.
    pub(super) fn of_panel(matcher: &'a Matcher, rows: &Panel) -> Result<Self> {
        let (embedder, width) = (matcher.embedder(), rows.columns());
        let mut cells = buffer::table(rows.rows(), width)?;
        rows.read_rows(0..rows.rows(), &mut cells);
        let forget = |cells: &mut [f64], column: usize| {
            cells.iter_mut().skip(column).step_by(width).for_each(|cell| *cell = f64::NAN);
        };
        for column in embedder.limits.stuck_columns(&cells, &embedder.plda.transform().medians) {
            forget(&mut cells, column);
        }
        let mut all = embedder.few(&cells)?;
        // Too few rows show no repetition. A stuck column still breaks its correlations with the others.
        if rows.rows() < FEWEST_STUCK
            && let Some(column) = embedder.outlying_column(&all)
        {
            forget(&mut cells, column);
            all = embedder.few(&cells)?;
        }

        // Now and then a real row is just past a limit. It is left out, where a broken one is refused.
        let unusual = || all.iter().enumerate().filter_map(|(row, it)| Some((row, it.quality.unusual?)));
        let are_many = 2 * unusual().count() >= rows.rows();
        let is_mostly_missing = |row: usize| all.get(row).quality.reliability.powi(2) <= 0.5;
        let is_refused =
            |&(row, cause): &(usize, Unusual)| are_many || cause == Unusual::Blank || is_mostly_missing(row);
        if let Some((row, cause)) = unusual().find(is_refused) {
            fail!(Data, "row {} of {} is unlike the training rows: {cause}", row + 1, rows.rows());
        }
        Ok(Self { matcher, all, lost_columns: embedder.limits.lost_columns(&cells) })
    }

    pub(super) fn usual(&self) -> impl Iterator<Item = Embedding<'_>> + Clone {
        self.all.iter().filter(|row| row.quality.unusual.is_none())
    }

    pub(super) fn template(&self) -> Result<Template> {
        Template::of(self.usual(), self.matcher.checks_forgeries())
    }

    /// How the rows agree with the person's `known` template or, without one, with most of each other.
    pub(super) fn agreement(&self, known: Option<&Template>) -> Result<Agreement> {
        let majority = if known.is_none() { Some(self.majority()?) } else { None };
        let template = known.or(majority.as_ref());
        let is_odd = |row: Embedding| {
            row.quality.unusual.is_some() || template.is_some_and(|it| self.matcher.is_somebody_else(it, row))
        };
        let rows = self.all.iter().len();
        let odd_rows = buffer::collect((0..rows).filter(|&row| is_odd(self.all.get(row))))?;
        let spreads = Template::of(self.usual(), false)?.own_spread().zip(self.matcher.learnt.usual_spread);
        Ok(Agreement {
            share: 1.0 - odd_rows.len() as f64 / rows as f64,
            spread: spreads.map(|(own, usual)| own / usual),
            odd_rows,
        })
    }

    /// A template of the half of the rows that lie closest together. One of all rows would accept two people.
    fn majority(&self) -> Result<Template> {
        /// The rows that are tried as the centre.
        const CENTRES: usize = 16;
        let rows = buffer::collect(self.usual())?;
        let half = rows.len().div_ceil(2);
        let mut distances = buffer::filled((0.0, 0), rows.len())?;
        let mut closest = (f32::INFINITY, vec![0]);
        for centre in rows.iter().step_by(rows.len().div_ceil(CENTRES)) {
            for (place, (distance, row)) in distances.iter_mut().zip(&rows).enumerate() {
                *distance = (centre.point.iter().zip(row.point).map(|(a, b)| (a - b) * (a - b)).sum(), place);
            }
            let (_, &mut (radius, _), _) =
                distances.select_nth_unstable_by(half - 1, |a, b| a.0.total_cmp(&b.0));
            if radius < closest.0 {
                closest = (radius, buffer::collect(distances[..half].iter().map(|&(_, place)| place))?);
            }
        }
        Template::of(closest.1.iter().map(|&place| rows[place]), false)
    }
}

impl Matcher {
    /// Whether a row scores below nearly all mated scores, and below the threshold for [`ODD_FMR`] too.
    fn is_somebody_else(&self, template: &Template, row: Embedding) -> bool {
        let size = TEMPLATE_ROWS.partition_point(|&rows| rows <= template.size().rows()) - 1;
        let threshold = self.learnt.thresholds.at(ODD_FMR, template.size(), ProbeSize::ONE).score;
        self.score_row(template, row) < threshold.min(self.learnt.lowest_mated[size].into())
    }
}
