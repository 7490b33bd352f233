//! Rows that one or two others of their class give far more exactly than chance would.
//!
//! Independent rows have neighbours at every distance. A copy with noise has some, and then a gap. A rounded copy
//! has one with the same leading digits. An interpolated row lies on the line between two.

use rand::seq::SliceRandom;

use super::Derived;
use super::neighbours::{Nearest, PROBES_AT_A_TIME, nearest};
use super::sketch::{FINEST, Sketch};
use crate::Result;
use crate::data::Labels;
use crate::exec::{Exec, buffer, random};

const MOST_CLASSES: usize = 32;
const MOST_PROBES: usize = 512;
const PROBES_A_CLASS: usize = 64;
/// The shares of the probes that make a finding: interpolated, all but equal to a row, and close to one. Each is
/// about twice the most that independent rows give, in real tables or in one dimension.
const SHARES: [f64; 3] = [0.1, 0.25, 0.6];
const FEWEST_PROBES: usize = 8;
/// The gap in distance after a row that is close: from the first where distances differ little, as in many
/// dimensions, to the second along a line.
const CLOSE: [f32; 2] = [2.0, 4.0];
/// The same after a row that is all but equal.
const ALL_BUT_EQUAL: f32 = 50.0;
/// How much distances differ is seen from a gap to so many times as many neighbours.
const BEYOND: usize = 8;
/// The odds against chance that a gap must have, column by column. Values on a coarse grid give none.
const GAP_ODDS: f32 = 30.0;
/// The same for a line, of which each probe tries hundreds.
const LINE_ODDS: f32 = 100.0;
/// A line must be long enough to show that it is no arc with a radius of so many standard deviations.
const BEND: f32 = 100.0;
/// The neighbours in standard deviations that may be a line's ends, beside those in the columns' units.
const SCALED_ENDS: usize = 12;

#[derive(Default)]
struct RowFinding {
    /// The direction of the line that the probe lies on.
    line: Option<Vec<f32>>,
    is_all_but_equal: bool,
    is_close: bool,
}

/// Probes the rows from `first` on. Rows of one of `units` are never held out from each other, so they do not count.
pub(super) fn find(
    sketch: &Sketch,
    units: Option<&Labels>,
    first: usize,
    exec: &Exec,
) -> Result<Option<Derived>> {
    let (members, random) = (&sketch.members, &mut random::stream(0, &[]));
    let mut classes = buffer::collect((0..members.len()).filter(|&class| members[class].len() > 2))?;
    let classes = classes.partial_shuffle(random, MOST_CLASSES).0;
    let quota = (MOST_PROBES / classes.len().max(1)).min(PROBES_A_CLASS);
    let mut tasks = Vec::new();
    for &class in &*classes {
        let mut rows = buffer::collect(members[class].iter().copied().filter(|&row| row >= first))?;
        tasks.extend(
            rows.partial_shuffle(random, quota).0.chunks(PROBES_AT_A_TIME).map(|it| (class, it.to_vec())),
        );
    }
    let outcomes = exec.map(
        tasks.len(),
        || Ok(()),
        |(), task| {
            let (class, rows) = &tasks[task];
            let found = rows.iter().zip(nearest(sketch, rows, &members[*class], exec)?);
            Ok(Vec::from_iter(
                found.map(|(&row, nearest)| SampledRow { sketch, units, row }.outcome(&nearest)),
            ))
        },
    )?;

    let of_class = |class: Option<usize>| {
        let own = tasks.iter().zip(&outcomes).filter(|(task, _)| class.is_none_or(|class| task.0 == class));
        let (share, are_interpolated) = finding(&Vec::from_iter(own.flat_map(|(_, outcomes)| outcomes)))?;
        Some(Derived {
            class: class.map(|class| sketch.labels.classes().name(class).into()),
            share,
            are_interpolated,
        })
    };
    // Among very many classes, one that is odd changes little.
    let singly = if members.len() <= MOST_CLASSES { &*classes } else { &[] };
    let found = singly.iter().filter_map(|&class| of_class(Some(class)));
    Ok(found.max_by(|a, b| a.share.total_cmp(&b.share)).or_else(|| of_class(None)))
}

/// The share of the probes that were made from others, and whether by interpolation.
fn finding(outcomes: &[&RowFinding]) -> Option<(f64, bool)> {
    // Columns that are functions of each other put many rows on lines of one direction.
    let mut lines: Vec<&[f32]> = Vec::new();
    for line in outcomes.iter().filter_map(|outcome| outcome.line.as_deref()) {
        let cosine = |other: &[f32]| line.iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
        if lines.iter().all(|other| cosine(other).abs() < 0.9999) {
            lines.push(line);
        }
    }
    let count = |holds: fn(&RowFinding) -> bool| outcomes.iter().filter(|outcome| holds(outcome)).count();
    let counts = [lines.len(), count(|it| it.is_all_but_equal), count(|it| it.is_close)];
    let share = |count: usize| count as f64 / outcomes.len() as f64;
    let kind = (0..counts.len())
        .find(|&kind| counts[kind] >= FEWEST_PROBES && share(counts[kind]) >= SHARES[kind])?;
    Some((share(if kind == 0 { count(|it| it.line.is_some()) } else { counts[2] }), kind == 0))
}

struct SampledRow<'a> {
    sketch: &'a Sketch,
    units: Option<&'a Labels>,
    row: usize,
}

impl SampledRow<'_> {
    fn outcome(&self, [scaled, plain]: &[Nearest; 2]) -> RowFinding {
        let mut near = Vec::from_iter(scaled.rows().take(SCALED_ENDS).chain(plain.rows()));
        near.sort_unstable();
        near.dedup();
        let digits = Vec::from_iter(self.sketch.row(self.row).iter().map(|&cell| last_digit(cell)));
        let is_all_but_equal = [scaled, plain].iter().any(|nearest| self.has_gap(nearest, ALL_BUT_EQUAL))
            || near.iter().any(|&other| self.is_apart(other) && self.is_rounded(other, &digits));
        let is_close = is_all_but_equal || self.has_gap(scaled, CLOSE[0]);
        RowFinding { line: self.line(&near, &digits), is_all_but_equal, is_close }
    }

    fn is_apart(&self, other: usize) -> bool {
        self.units.is_none_or(|units| units.indexes()[other] != units.indexes()[self.row])
    }

    /// From the probe to `other`, in each column.
    fn offsets(&self, other: usize) -> impl Iterator<Item = f32> {
        let cells = self.sketch.row(other).iter().zip(self.sketch.row(self.row));
        cells
            .zip(&self.sketch.columns)
            .map(|((to, from), column)| if column.is_idle { 0.0 } else { to - from })
    }

    /// Whether some neighbours are `ratio` times nearer than the next. Many of them may be a cluster, so they
    /// must be nearer still.
    fn has_gap(&self, nearest: &Nearest, ratio: f32) -> bool {
        let Some(first_apart) = nearest.rows().position(|other| self.is_apart(other)) else { return false };
        (first_apart + 1..=nearest.len() / 2).any(|count| {
            let ((inner, last), (outer, next)) = (nearest.at(count - 1), nearest.at(count));
            let beyond = nearest.at((BEYOND * count).min(nearest.len() - 1)).0;
            let close =
                (beyond / outer.max(f32::MIN_POSITIVE)).clamp(CLOSE[0] * CLOSE[0], CLOSE[1] * CLOSE[1]);
            let columns = self.offsets(last).zip(self.offsets(next)).zip(&self.sketch.columns);
            let odds =
                columns.map(|((near, far), column)| (far.abs() / near.abs().max(column.step)).max(1.0));
            outer > inner * (ratio * ratio).max(close * libm::sqrtf(count as f32))
                && odds.product::<f32>() > GAP_ODDS
        })
    }

    /// Whether the two agree to the shorter's last digit, and two columns have lost two digits or more.
    fn is_rounded(&self, other: usize, digits: &[f32]) -> bool {
        let (own, others) = (self.sketch.row(self.row), self.sketch.row(other));
        let mut shortened = 0;
        for (column, offset) in self.offsets(other).enumerate().filter(|&(_, offset)| offset != 0.0) {
            let (a, b) = (digits[column], last_digit(others[column]));
            if offset.abs() > 0.501 * a.max(b) {
                return false;
            }
            shortened += usize::from(a.max(b) > 99.0 * a.min(b) && own[column] * others[column] != 0.0);
        }
        shortened >= 2
    }

    /// The direction of a line between two of `near` that the probe lies on, as far as its digits show.
    fn line(&self, near: &[usize], digits: &[f32]) -> Option<Vec<f32>> {
        let columns = self.sketch.columns.iter().zip(self.sketch.row(self.row)).zip(digits);
        let tolerances = Vec::from_iter(columns.map(|((column, cell), digit)| {
            match column.is_category || column.is_idle {
                true => f32::MAX,
                false => digit + 4.0 * f32::EPSILON * cell.abs() + FINEST * column.deviation,
            }
        }));
        // For each neighbour, a bit for each column in which it is below the probe, and the same for above.
        let sides = Vec::from_iter(near.iter().map(|&other| {
            self.offsets(other).zip(&tolerances).fold([0_u128; 2], |[below, above], (offset, &tolerance)| {
                [below << 1 | u128::from(offset < -tolerance), above << 1 | u128::from(offset > tolerance)]
            })
        }));
        (0..near.len()).flat_map(|a| (0..a).map(move |b| (a, b))).find_map(|(a, b)| {
            let ([below_a, above_a], [below_b, above_b]) = (sides[a], sides[b]);
            let is_between = below_a & below_b | above_a & above_b == 0
                && (below_a & above_b | above_a & below_b).count_ones() >= 2;
            let counts = is_between && (self.is_apart(near[a]) || self.is_apart(near[b]));
            counts.then(|| self.line_between(near[a], near[b], &tolerances))?
        })
    }

    fn line_between(&self, start: usize, end: usize, tolerances: &[f32]) -> Option<Vec<f32>> {
        let spans = || {
            self.offsets(start)
                .zip(self.offsets(end))
                .zip(tolerances)
                .map(|((a, b), &tolerance)| (a, b - a, tolerance))
        };
        // The finest column says how far along the line the probe is. The others must agree.
        let fineness = |&(_, span, tolerance): &(f32, f32, f32)| span.abs() / tolerance;
        let finest = spans().max_by(|a, b| fineness(a).total_cmp(&fineness(b)))?;
        let (along, slack) = (-finest.0 / finest.1, fineness(&finest).recip());
        if !spans()
            .all(|(offset, span, tolerance)| (offset + along * span).abs() <= tolerance + slack * span.abs())
        {
            return None;
        }
        let (mut odds, mut best, mut direction) = (1.0, 1.0_f32, Vec::new());
        for ((_, span, tolerance), column) in spans().zip(&self.sketch.columns) {
            let own = span.abs() * along.min(1.0 - along) / (2.0 * tolerance.max(column.step));
            (odds, best) = (odds * own.max(1.0), best.max(own));
            direction.push(if own > 1.0 { span / column.deviation } else { 0.0 });
        }
        let square: f32 = direction.iter().map(|part| part * part).sum();
        // Any curve is straight over a short stretch.
        let is_long = square * along * (1.0 - along) > 2.0 * BEND * FINEST;
        let length = libm::sqrtf(square);
        (odds / best > LINE_ODDS && is_long).then(|| direction.iter().map(|part| part / length).collect())
    }
}

/// The worth of a number's last decimal, or 0 if it has as many as an `f32` holds.
fn last_digit(value: f32) -> f32 {
    let is_whole = |scale: &f64| {
        let scaled = f64::from(value.abs()) * scale;
        (scaled - libm::round(scaled)).abs() <= scaled * f64::from(f32::EPSILON)
            && (scaled < 1e5 || value.fract() == 0.0)
    };
    [1.0, 1e1, 1e2, 1e3, 1e4, 1e5].into_iter().find(is_whole).map_or(0.0, |scale| scale.recip() as f32)
}
