//! The rows that a caller gives: of full or needed width, and in sessions.

use super::Matcher;
use crate::data::names::match_names;
use crate::error::ensure;
use crate::exec::buffer;
use crate::{Dataset, Error, Labels, Matrix, Result};

/// One person's rows to enrol. A plain `&Matrix` is one session.
#[derive(Clone, Copy)]
pub struct Sessions<'a> {
    pub(super) rows: &'a Matrix<'a>,
    groups: Option<&'a Labels>,
}

impl<'a> Sessions<'a> {
    /// Rows with equal `groups` were recorded in one session.
    pub fn new(rows: &'a Matrix<'a>, groups: Option<&'a Labels>) -> Self {
        Self { rows, groups }
    }

    /// The rows of each session, in the order of their first ones.
    pub(super) fn members(&self) -> Result<Vec<Vec<usize>>> {
        let rows = self.rows.rows();
        let Some(groups) = self.groups else { return Ok(vec![buffer::collect(0..rows)?]) };
        ensure!(
            groups.indexes().len() == rows,
            Argument,
            "{} groups for {rows} rows",
            groups.indexes().len()
        );
        let mut members = groups.members()?;
        members.retain(|rows| !rows.is_empty());
        members.sort_unstable_by_key(|rows| rows[0]);
        Ok(members)
    }
}

impl<'a, 'cells: 'a> From<&'a Matrix<'cells>> for Sessions<'a> {
    fn from(rows: &'a Matrix<'cells>) -> Self {
        Self::new(rows, None)
    }
}

/// Where a matcher's columns are in the training data, and what they are called.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub(crate) full_width: usize,
    pub(crate) places: Vec<usize>,
    pub(crate) names: Option<Vec<String>>,
}

impl Layout {
    /// Of a matcher that takes every one of so many columns.
    pub(super) fn whole(columns: usize) -> Self {
        Self { full_width: columns, places: (0..columns).collect(), names: None }
    }

    /// The needed columns of `data`: by name if both have names, or else by their places in a full row.
    pub(super) fn select<'a>(&self, data: &Dataset<'a>) -> Result<Dataset<'a>> {
        let Some((needed, given)) = self.names.as_ref().zip(data.schema().names()) else {
            let (width, full) = (data.columns(), self.full_width);
            ensure!(
                width == full,
                Data,
                "the rows have {width} columns, but a matcher was trained on {full}"
            );
            return data.select_columns(&self.places);
        };
        let place = |(place, name): (Option<usize>, &String)| {
            place.ok_or_else(|| {
                Error::Data(format!("the rows lack the column '{name}', which a matcher needs"))
            })
        };
        data.select_columns(
            &match_names(needed, given)?.into_iter().zip(needed).map(place).collect::<Result<Vec<_>>>()?,
        )
    }

    /// For each needed column, its place among those that `other` needs.
    pub(super) fn places_in(&self, other: &Self) -> Result<Vec<Option<usize>>> {
        match self.names.as_ref().zip(other.names.as_ref()) {
            Some((own, others)) => match_names(own, others),
            None => {
                Ok(self.places.iter().map(|place| other.places.iter().position(|it| it == place)).collect())
            }
        }
    }

    /// A needed column, as a message names it.
    pub(super) fn name(&self, column: usize) -> String {
        match &self.names {
            Some(names) => format!("column '{}'", names[column]),
            None => format!("column {} (counted from 0)", self.places[column]),
        }
    }
}

/// Reads the needed columns of one person's rows, without allocating.
pub(super) struct RowReader<'a> {
    matcher: &'a Matcher,
    rows: &'a Matrix<'a>,
    /// For each dependable column, its mean in the rows that have it, or NaN.
    means: [f64; u64::BITS as usize],
}

impl<'a> RowReader<'a> {
    pub(super) fn new(matcher: &'a Matcher, rows: &'a Matrix<'a>) -> Result<Self> {
        matcher.check_width(rows.columns())?;
        let mut reader = Self { matcher, rows, means: [f64::NAN; u64::BITS as usize] };
        let limits = &matcher.embedder().limits;
        if rows.rows() > 1 && limits.dependable != 0 {
            for column in 0..matcher.columns() {
                let values = (0..rows.rows()).map(|row| reader.cell(row, column));
                let possible = values.filter(|&value| limits.possible.contains(column, value));
                let (sum, count) =
                    possible.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
                reader.means[column] = sum / count;
            }
        }
        Ok(reader)
    }

    pub(super) fn rows(&self) -> usize {
        self.rows.rows()
    }

    /// A few gaps in dependable columns are filled from the other rows, which say more than the other columns do.
    pub(super) fn read(&self, row: usize, out: &mut [f64]) {
        if self.rows.columns() == out.len() {
            self.rows.read_row(row, out);
        } else {
            out.iter_mut().enumerate().for_each(|(column, value)| *value = self.cell(row, column));
        }
        if self.rows() > 1 {
            self.matcher.embedder().limits.fill_gaps(out, &self.means);
        }
    }

    /// Rows of both widths are needed ones.
    pub(super) fn cell(&self, row: usize, column: usize) -> f64 {
        let is_needed = self.rows.columns() == self.matcher.columns();
        self.rows.get(row, if is_needed { column } else { self.matcher.layout.places[column] })
    }
}
