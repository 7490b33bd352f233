//! From one person's rows to a template, and how well those rows agree.

use serde::{Deserialize, Serialize};

use super::embedding::{Embedding, Embeddings};
use super::points::PointMoments;
use super::probe::Probe;
use super::quality::{Unusual, spread_of};
use super::rows::{RowReader, Sessions};
use super::sizes::{ProbeSize, session_weight};
use super::template::{ColumnMoments, Template};
use super::{GalleryOptions, Matcher, Threshold, comparison, decision};
use crate::Result;
use crate::error::{ensure, fail};
use crate::exec::buffer;

/// How well one person's rows agree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Agreement {
    /// The share of the rows that look like the same person: 1 if none is odd.
    pub share: f64,
    /// The variance of the rows, relative to a usual person's. `None` for one row.
    pub spread: Option<f64>,
    /// The rows, counted from 0, that look like somebody else's or like nobody's. Record those again.
    pub odd_rows: Vec<usize>,
}

/// One person's embedded rows, most of which are usual.
pub(super) struct EnrolmentRows<'a> {
    matcher: &'a Matcher,
    all: Embeddings,
    /// The usual rows of each session. None is empty.
    sessions: Vec<Vec<usize>>,
    /// The columns that no row has a possible value of.
    pub(super) lost_columns: Vec<usize>,
}

impl<'a> EnrolmentRows<'a> {
    pub(super) fn new(matcher: &'a Matcher, given: Sessions) -> Result<Self> {
        let (embedder, count) = (matcher.embedder(), given.rows.rows());
        ensure!(count > 0, Argument, "enrolment needs at least one row");
        let (reader, mut sessions) = (RowReader::new(matcher, given.rows)?, given.members()?);
        let mut cells = buffer::table(count, matcher.columns())?;
        cells.chunks_mut(matcher.columns()).enumerate().for_each(|(row, out)| reader.read(row, out));
        let all = embedder.few(&cells)?;

        // Now and then a real row is just past a limit. It is left out, where a broken one is refused.
        let unusual = || all.iter().enumerate().filter_map(|(row, it)| Some((row, it.quality.unusual?)));
        let are_many = 2 * unusual().count() >= count;
        let is_refused = |&(row, cause): &(usize, Unusual)| {
            are_many || cause == Unusual::Blank || all.get(row).quality.completeness <= 0.5
        };
        if let Some((row, cause)) = unusual().find(is_refused) {
            fail!(Data, "row {} of {count} is unlike the training rows: {cause}", row + 1);
        }
        if let Some((column, value)) = embedder.limits.stuck_column(&cells) {
            let name = matcher.layout.name(column);
            fail!(Data, "{name} is stuck: it is {value} in all {count} rows");
        }
        sessions.iter_mut().for_each(|rows| rows.retain(|&row| all.get(row).quality.unusual.is_none()));
        sessions.retain(|rows| !rows.is_empty());
        Ok(Self { matcher, all, sessions, lost_columns: embedder.limits.lost_columns(&cells) })
    }

    pub(super) fn usual(&self) -> impl Iterator<Item = Embedding<'_>> + Clone {
        self.all.iter().filter(|row| row.quality.unusual.is_none())
    }

    pub(super) fn sessions(&self) -> impl Iterator<Item = impl Iterator<Item = Embedding<'_>> + Clone> {
        self.sessions.iter().map(|rows| rows.iter().map(|&row| self.all.get(row)))
    }

    /// Fails if the rows are of several people.
    fn check_spread(&self, has_forest: bool) -> Result<()> {
        let (matcher, points) = (self.matcher, PointMoments::of(self.usual()));
        let (test, size) = (&matcher.learnt.spread, matcher.learnt.sizes.probe(points.rows));
        let spread = points.spread(matcher.between());
        if if has_forest { test.is_mixed_for_forest(spread, size) } else { test.is_mixed(spread, size) } {
            fail!(
                Data,
                "the rows are not of one person: they vary {:.1} times as much as a usual person's",
                spread / test.usual
            );
        }
        Ok(())
    }

    /// The template, unless the rows are of several people.
    pub(super) fn template(&self, has_forest: bool) -> Result<Template> {
        self.check_spread(has_forest)?;
        let matcher = self.matcher;
        let mut sessions = self.sessions().map(|rows| template_of_session(matcher, rows));
        let Some(mut template) = sessions.next().transpose()? else { fail!(Data, "no row is usual") };
        for session in sessions {
            absorb(matcher, &mut template, &session?, f64::INFINITY, f64::INFINITY);
        }
        Ok(template)
    }

    /// Adds the rows to a person's `template`, once they have been [checked](Self::check_owner).
    ///
    /// A short session is worth nearly as much as a long one, but may be a stranger's lucky row. So an update counts for
    /// no more than its share of the rows, and less by up to one row the nearer it scores to the threshold for `fmr`.
    pub(super) fn update(&self, template: &mut Template, half_life: f64, fmr: f64) -> Result<()> {
        /// A score leaves no doubt at a hundred times the threshold's odds.
        const SURE_MARGIN: f64 = 4.6;
        const MOST_DOUBT: f64 = 0.9;
        let (matcher, mut newer) = (self.matcher, self.template(false)?);
        let probe = Probe::of_rows(matcher, self.usual());
        let margin = comparison::score(matcher, template, &probe)
            - comparison::threshold(matcher, template, &probe, fmr).score;
        newer.recent_rows -= (1.0 - margin / SURE_MARGIN).clamp(0.0, MOST_DOUBT);
        absorb(matcher, template, &newer, half_life, 1.0);
        Ok(())
    }

    /// Fails if the rows are mixed, or any session's are more likely somebody else's than those of the person with this
    /// `template`. `passes_cohort` says whether a score that has reached its threshold passes the gallery's bound.
    pub(super) fn check_owner(
        &self,
        template: &Template,
        targets: &GalleryOptions,
        passes_cohort: impl Fn(&Probe, (f64, Threshold)) -> bool,
    ) -> Result<()> {
        let matcher = self.matcher;
        self.check_spread(false)?;
        for (rows, places) in self.sessions().zip(&self.sessions) {
            let probe = Probe::of_rows(matcher, rows.clone());
            let (score, mut least) = (
                comparison::score(matcher, template, &probe),
                comparison::threshold(matcher, template, &probe, targets.target_fmr),
            );
            // The scores of earlier releases are no likelihood ratios, and their thresholds may lie far below 0.
            least.score = least.score.min(0.0);
            let mean =
                |score: &dyn Fn(Embedding) -> f64| rows.clone().map(score).sum::<f64>() / places.len() as f64;
            let cause = if score < least.score {
                format!("their score is {score:.1}")
            } else if decision::check_forgery_by(matcher, template, mean, targets.forgery_rate())
                .is_some_and(|it| !it.passes())
            {
                "they look forged".into()
            } else if !passes_cohort(&probe, (score, least)) {
                "other enrolled people fit them as well".into()
            } else {
                continue;
            };
            let session = if self.sessions.len() > 1 {
                format!(" of row {}'s session", places[0] + 1)
            } else {
                String::new()
            };
            fail!(
                Data,
                "the rows{session} are more likely somebody else's: {cause}. If the person has changed that much, enrol \
                 them again with replace"
            );
        }
        Ok(())
    }

    /// How the rows agree with the person's `known` template or, without one, with most of each other.
    pub(super) fn agreement(&self, known: Option<&Template>) -> Result<Agreement> {
        let matcher = self.matcher;
        let majority = if known.is_none() { Some(self.majority()?) } else { None };
        let template = known.or(majority.as_ref());
        let is_odd = |row: Embedding| {
            row.quality.unusual.is_some() || template.is_some_and(|it| is_odd(matcher, it, row))
        };
        let (rows, points) = (self.all.iter().len(), PointMoments::of(self.usual()));
        let odd_rows = buffer::collect((0..rows).filter(|&row| is_odd(self.all.get(row))))?;
        Ok(Agreement {
            share: 1.0 - odd_rows.len() as f64 / rows as f64,
            spread: (points.rows > 1)
                .then(|| (points.spread(matcher.between()) / matcher.learnt.spread.usual).into()),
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
        template_of_session(self.matcher, closest.1.iter().map(|&place| rows[place]))
    }
}

/// There is at least one row.
fn template_of_session<'a>(
    matcher: &Matcher,
    rows: impl Iterator<Item = Embedding<'a>> + Clone,
) -> Result<Template> {
    let points = PointMoments::of(rows.clone());
    let distinct = matcher.learnt.spread.distinct_rows(points.spread(matcher.between()), points.rows);
    let columns =
        if matcher.checks_forgeries() { ColumnMoments::of(rows)? } else { ColumnMoments::default() };
    Template::new(&points, session_weight(matcher.learnt.sizes.session_share, distinct), columns)
}

/// Adds `newer` to `template`. Rows that are given a second time add no weight.
fn absorb(matcher: &Matcher, template: &mut Template, newer: &Template, half_life: f64, leverage: f64) {
    let squares = template.mean.iter().zip(&newer.mean).map(|(a, b)| (a - b) * (a - b));
    let noise = (template.rows as f32).recip() + (newer.rows as f32).recip();
    let independence = matcher.learnt.spread.independence(spread_of(matcher.between(), squares) / noise);
    template.absorb(newer, half_life, independence, leverage);
}

/// Whether a row scores below nearly all mated scores, and would not be accepted by default either.
fn is_odd(matcher: &Matcher, template: &Template, row: Embedding) -> bool {
    let (size, measured) = (matcher.size_of(template), &matcher.learnt.calibration.measured);
    let lowest_mated =
        matcher.learnt.lowest_mated[measured.partition_point(|it| it.index() <= size.index()) - 1];
    let threshold = matcher.threshold_at(GalleryOptions::default().target_fmr, size, ProbeSize::ONE);
    comparison::score(matcher, template, &Probe::of_rows(matcher, [row]))
        < threshold.score.min(lowest_mated.into())
}
