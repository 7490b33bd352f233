//! Results: CSV, JSON and text, on standard output or in a file.

use std::io::{BufWriter, IsTerminal, Write};
use std::path::Path;

use clap::ArgMatches;

use super::{console, flags, input};
use crate::io::csv_cell;
use crate::report::{self, Page, printable};
use crate::store::replace_atomically;
use crate::{Error, Result};

/// What an error calls standard output.
pub(super) const NAME: &str = "standard output";

/// A buffered destination of CSV lines or text.
pub(super) struct TextOutput<'a> {
    sink: BufWriter<&'a mut dyn Write>,
    path: &'a Path,
    is_terminal: bool,
    line: Vec<u8>,
}

pub(super) fn print(fill: impl FnOnce(&mut TextOutput) -> Result<()>) -> Result<()> {
    console::check()?;
    console::clear_progress();
    let stdout = std::io::stdout();
    TextOutput::fill(&mut stdout.lock(), Path::new(NAME), stdout.is_terminal(), fill)
}

pub(super) fn print_text(text: &str) -> Result<()> {
    print(|out| out.lines(text))
}

pub(super) fn print_json(value: &serde_json::Value) -> Result<()> {
    print_text(&format!("{value:#}"))
}

pub(super) fn save(path: &Path, fill: impl FnOnce(&mut TextOutput) -> Result<()>) -> Result<()> {
    console::writing(|| replace_atomically(path, |file| TextOutput::fill(file, path, false, fill)))
}

/// Writes the page about INPUT.
pub(super) fn save_page(path: &Path, page: &Page, matches: &ArgMatches, summary: &str) -> Result<()> {
    // The page may be passed on, so it does not say where the file lies.
    let name = input::name_of(Path::new(flags::path(matches, "INPUT").file_name().unwrap_or_default()));
    console::writing(|| report::save(&page.html(Some(&name), summary), path))?;
    console::say(&format!("wrote {}", path.display()));
    Ok(())
}

impl TextOutput<'_> {
    fn fill(
        sink: &mut dyn Write,
        path: &Path,
        is_terminal: bool,
        fill: impl FnOnce(&mut TextOutput) -> Result<()>,
    ) -> Result<()> {
        let mut output =
            TextOutput { sink: BufWriter::with_capacity(1 << 16, sink), path, is_terminal, line: Vec::new() };
        fill(&mut output)?;
        output.sink.flush().map_err(Error::io(path))
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.sink.write_all(bytes).map_err(Error::io(self.path))
    }

    fn lines(&mut self, text: &str) -> Result<()> {
        text.lines().try_for_each(|line| {
            let line = if self.is_terminal { printable(line) } else { line.into() };
            self.bytes(format!("{line}\n").as_bytes())
        })
    }

    /// Adds a cell of anybody's text. A file or a pipe gets it exactly, to be read back.
    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        let shown = if self.is_terminal { printable(text) } else { text.into() };
        self.cell(&csv_cell(&shown))
    }

    /// Adds a cell with the fewest digits that read back exactly.
    pub(super) fn number(&mut self, number: f64) -> &mut Self {
        self.cell(zmij::Buffer::new().format(number).trim_end_matches(".0"))
    }

    pub(super) fn count(&mut self, count: usize) -> &mut Self {
        self.number(count as f64)
    }

    /// Adds a cell, or several, that need no quoting.
    pub(super) fn cell(&mut self, cell: &str) -> &mut Self {
        self.line.extend_from_slice(cell.as_bytes());
        self.line.push(b',');
        self
    }

    /// Ends the line of cells.
    pub(super) fn end(&mut self) -> Result<()> {
        self.line.pop();
        self.line.push(b'\n');
        self.sink.write_all(&self.line).map_err(Error::io(self.path))?;
        self.line.clear();
        console::check()
    }
}
