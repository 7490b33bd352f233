//! Datasets in files: CSV and TSV, ARFF, Parquet and Arrow, NumPy and HDF5. `docs/data-files.md` has the rules.
//!
//! A message or a note names an option in backticks, with any value after an equals sign: `` `header=off` ``.

// What the formats share. Each imports only from those above it.
mod foreign;

mod expected;
mod input;
mod labels;
mod output;

mod options;

mod roles;

mod table;

// The formats.
mod array;
mod text;

mod columnar;

// What chooses among them.
mod join;
mod side_file;

mod read;
mod write;

pub use array::npy::labels_path;
pub use expected::Expected;
pub use options::{Decimal, ReadOptions, Separator};
pub use output::Headings;
pub use read::{read, read_for};
pub use table::Loaded;
pub use text::{MAX_LINE_BYTES, TextColumn, csv_cell, find_ids, read_column, read_records, unguard};
pub use write::{check_holds, check_output, write, write_with};
