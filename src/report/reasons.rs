//! A summary of SHAP values: the strongest columns, each with a dot for each row.

use maud::{Markup, Render, html};

use super::table::{Table, printable};
use crate::data::ColumnKind;
use crate::exec::buffer;
use crate::model::Explanation;
use crate::{Model, Result};

const DRAWN_COLUMNS: usize = 20;
const DRAWN_ROWS: usize = 400;
const NAME_LENGTH: usize = 26;
const WIDTH: f64 = 900.0;
const LEFT: f64 = 200.0;
const LINE: f64 = 26.0;

/// The SHAP values of rows that may come in parts.
pub struct Reasons<'a> {
    model: &'a Model,
    /// All the rows that will come, and those that have.
    expected: usize,
    rows: usize,
    /// For each column, the sum of its values' sizes.
    sums: Vec<f64>,
    /// For an even sample of the rows, each column's cell and value.
    sample: Vec<Vec<(f64, f64)>>,
}

impl<'a> Reasons<'a> {
    /// For so many `rows` in all.
    pub fn new(model: &'a Model, rows: usize) -> Result<Self> {
        let sums = buffer::filled(0.0, model.inputs().columns().len())?;
        Ok(Self { model, expected: rows, rows: 0, sums, sample: Vec::new() })
    }

    /// Adds the next rows, with their [needed cells](crate::model::Inputs::cells).
    pub fn add(&mut self, explanation: &Explanation, cells: &[f64]) -> Result<()> {
        for ((_, values, _), cells) in explanation.rows().zip(cells.chunks(self.sums.len())) {
            self.sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value.abs());
            if self.rows.is_multiple_of(self.expected.div_ceil(DRAWN_ROWS)) {
                let pairs = cells.iter().copied().zip(values.iter().copied());
                buffer::push(&mut self.sample, buffer::collect(pairs)?)?;
            }
            self.rows += 1;
        }
        Ok(())
    }

    fn strongest(&self, count: usize) -> Vec<usize> {
        let mut columns = Vec::from_iter(0..self.sums.len());
        columns.sort_by(|&a, &b| self.sums[b].total_cmp(&self.sums[a]));
        columns.truncate(count);
        columns
    }

    pub(super) fn table(&self, count: usize) -> Table {
        let mut table = Table::new(&["column", "mean size of its values"]);
        for column in self.strongest(count) {
            table.fact(
                &self.model.inputs().name(column),
                format!("{:.5}", self.sums[column] / self.rows.max(1) as f64),
            );
        }
        table
    }

    /// From blue for a column's lowest cell to red for its highest. Grey is for categories and missing values.
    fn colour(&self, column: usize, cell: f64) -> String {
        if cell.is_nan() || self.model.inputs().schema().kind(column) != ColumnKind::Number {
            return "fill:#8a93a0".into();
        }
        let cells = self.sample.iter().map(|row| row[column].0);
        let [below, above] =
            [cells.clone().filter(|&it| it < cell).count(), cells.filter(|&it| it > cell).count()];
        format!("fill:hsl({} 80% 52%)", 215 + 140 * below / (below + above).max(1))
    }
}

impl Render for Reasons<'_> {
    fn render(&self) -> Markup {
        let columns = self.strongest(DRAWN_COLUMNS);
        let values =
            columns.iter().flat_map(|&column| self.sample.iter().map(move |row| row[column].1.abs()));
        let reach = values.fold(1e-3, f64::max);
        let x = |value: f64| (LEFT + (WIDTH - LEFT - 30.0) * (1.0 + value / reach) / 2.0).round();
        let bottom = LINE * columns.len() as f64;
        html! {
            figure {
                svg role="img" aria-label="SHAP values" viewBox={ "0 0 " (WIDTH) " " (bottom + LINE) } {
                    @for tick in [-1.0, -0.5, 0.0, 0.5, 1.0].map(|share| share * reach) {
                        path.grid d={ "M" (x(tick)) " 0V" (bottom) } {}
                        text x=(x(tick)) y=(bottom + 18.0) { (format!("{tick:+.3}")) }
                    }
                    @for (line, &column) in columns.iter().enumerate() {
                        @let y = LINE * (line as f64 + 0.5);
                        @let name = self.model.inputs().name(column);
                        text.y x=(LEFT - 10.0) y=(y) { (printable(&name).chars().take(NAME_LENGTH).collect::<String>()) }
                        @for (place, row) in self.sample.iter().enumerate() {
                            @let (cell, value) = row[column];
                            circle.dot cx=(x(value)) cy=(y + (place * 7 % 17) as f64 - 8.0) r="2.2" style=(self.colour(column, cell)) {}
                        }
                    }
                }
                figcaption {
                    "Each dot is one of " (self.sample.len()) " rows, placed by what the column adds to its probability. "
                    "Low cells are blue, high ones red, and categories and missing values grey."
                }
            }
        }
    }
}
