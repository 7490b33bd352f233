//! Which columns spoke against a claim.

use super::probe::Attempt;
use super::quality::Unusual;
use super::rows::RowReader;
use super::template::Template;
use super::{Matcher, Reason};
use crate::exec::buffer;
use crate::matcher::embedding::{Quality, Scratch};
use crate::{Matrix, Result};

/// For each column of a full row, its log likelihood ratio given the others: what the score of `rows` against
/// `template` would lose without it. It is 0 for a column that is missing or not needed, and -∞ for one whose
/// value is impossible or made a row unusual.
pub(super) fn explain(matcher: &Matcher, template: &Template, rows: &Matrix) -> Result<Vec<f64>> {
    let (attempt, plda) = (Attempt::new(matcher, rows)?, &matcher.embedder().plda);
    let (likelihood, person) = (matcher.likelihood(attempt.probe.size), matcher.reference(template));
    let slope = f64::from(likelihood.lines[person.size.index()].slope);
    let ratio = |column: usize| {
        // For the mated density and the non-mated one: the slope and the curvature of minus its log.
        let mut sums = [[0.0, f64::MIN_POSITIVE]; 2];
        let axes = likelihood.axes(person.size).zip(plda.direction_of(column));
        for ((axis, weight), (&value, &mean)) in
            axes.zip(attempt.probe.as_slices().values.iter().zip(person.mean))
        {
            let (weight, value) = (f64::from(weight), f64::from(value));
            let mated = (axis.mated_precision / person.variance, value - axis.mean_weight * f64::from(mean));
            for (sums, (precision, offset)) in sums.iter_mut().zip([mated, (axis.non_mated_precision, value)])
            {
                sums[0] += weight * precision * offset;
                sums[1] += weight * precision * weight;
            }
        }
        let [mated, non_mated] = sums.map(|[slope, bend]| 0.5 * (libm::log(bend) - slope * slope / bend));
        slope * (mated - non_mated)
    };

    let (reader, limits) = (RowReader::new(matcher, rows)?, &matcher.embedder().limits);
    let (mut row, mut scratch) = (vec![0.0; matcher.columns()], Scratch::EMPTY);
    let mut ratios = vec![0.0; matcher.columns()];
    for index in 0..reader.rows() {
        reader.read(index, &mut row);
        let Quality { unusual, outlier, .. } = matcher.embedder().one(&row, &mut scratch).quality;
        // A few unusual rows among usual ones play no part.
        if unusual.is_some() && attempt.fault != Some(Reason::Unusual) {
            continue;
        }
        for (column, found) in ratios.iter_mut().enumerate() {
            let value = reader.cell(index, column);
            let is_to_blame = match unusual {
                Some(Unusual::Blank | Unusual::Short) => true,
                _ if value.is_nan() => unusual == Some(Unusual::Missing),
                Some(Unusual::Rare | Unusual::Long) => !limits.common.contains(column, value),
                _ => !limits.possible.contains(column, value),
            };
            if is_to_blame || outlier == Some(column as u16) {
                *found = f64::NEG_INFINITY;
            } else if !value.is_nan() && *found == 0.0 {
                *found = ratio(column);
            }
        }
    }
    let mut full = buffer::filled(0.0, matcher.layout.full_width)?;
    matcher.layout.places.iter().zip(ratios).for_each(|(&place, ratio)| full[place] = ratio);
    Ok(full)
}
