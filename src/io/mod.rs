//! Datasets in files: CSV and TSV, NumPy and HDF5. `docs/data-files.md` has the rules.

mod array;
mod expected;
mod input;
mod labels;
mod options;
mod read;
mod roles;
mod text;
mod write;

pub use expected::Expected;
pub use options::{Decimal, ReadOptions, Separator};
pub use read::{Loaded, read, read_for};
pub use text::{csv_cell, read_records, unguard};
pub use write::{check_output, labels_path, write};

/// The most bytes in one row of a text table.
pub const MAX_LINE_BYTES: usize = 256 << 20;
