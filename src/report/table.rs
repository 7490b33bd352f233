//! Small tables for people to read, in a terminal or a report.

use std::borrow::Cow;

/// Rows of texts.
#[derive(Default)]
pub struct Table {
    /// Empty for a list of facts, each a name and a value.
    pub header: Vec<String>,
    /// Each as long as the header, or a fact.
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// With these headings, and no rows yet.
    pub fn new(header: &[&str]) -> Self {
        Self { header: header.iter().map(|&name| name.into()).collect(), rows: Vec::new() }
    }

    /// Adds to a list of facts.
    pub fn fact(&mut self, name: &str, value: impl ToString) {
        self.rows.push(vec![name.into(), value.to_string()]);
    }

    /// Whether a column reads best aligned to the right.
    pub(super) fn is_numeric(&self, column: usize) -> bool {
        let is_number = |cell: &str| cell == "-" || cell.trim_end_matches('%').parse::<f64>().is_ok();
        !self.header.is_empty() && self.rows.iter().all(|row| is_number(&row[column]))
    }

    /// In aligned columns.
    pub fn text(&self) -> String {
        let lines = [&self.header].into_iter().chain(&self.rows).filter(|cells| !cells.is_empty());
        let lines: Vec<Vec<_>> =
            lines.map(|cells| cells.iter().map(|cell| printable(cell)).collect()).collect();
        let layout = |column: usize| {
            let widest = lines.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
            (widest.min(WIDEST), self.is_numeric(column))
        };
        let layouts: Vec<_> = (0..lines.first().map_or(0, Vec::len)).map(layout).collect();
        let mut text = String::new();
        for cells in &lines {
            let padded = cells.iter().zip(&layouts).map(|(cell, &(width, is_numeric))| {
                if is_numeric { format!("{cell:>width$}  ") } else { format!("{cell:width$}  ") }
            });
            text += padded.collect::<String>().trim_end();
            text.push('\n');
        }
        text
    }
}

/// A longer cell sticks out, rather than widen every line.
const WIDEST: usize = 60;

/// A share in per cent, with two significant digits at least.
pub fn percent(share: f64) -> String {
    let decimals = if share > 0.0 { (-1.0 - share.log10().floor()).max(2.0) } else { 2.0 };
    format!("{:.*}%", decimals as usize, 100.0 * share)
}

/// The same, or a dash.
pub fn percent_if_known(share: Option<f64>) -> String {
    share.map_or_else(|| "-".into(), percent)
}

/// `text` with its control characters spelt out, so that a terminal does not obey them.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let spell = |mark: char| if mark.is_control() { mark.escape_default().to_string() } else { mark.into() };
    text.chars().map(spell).collect::<String>().into()
}
