//! Rows and columns: where they are stored, what they mean, and their ranks.

mod arrays;
mod batches;
mod class_order;
pub(crate) mod copies;
mod dataset;
pub(crate) mod dependence;
mod filled;
mod findings;
mod folds;
mod hash;
mod labels;
mod matrix;
pub(crate) mod moment;
pub(crate) mod names;
mod on_demand;
mod panel;
pub(crate) mod people;
pub(crate) mod ranker;
pub(crate) mod ranks;
mod repeats;
mod schema;
pub(crate) mod shared_ranks;
mod sorter;
mod source;
mod sparse;
pub(crate) mod text;

pub(crate) use arrays::shaped;
pub(crate) use batches::{Batch, Batches, CELLS_A_FILLED, WholeRow};
pub(crate) use class_order::ClassOrder;
pub use dataset::Dataset;
pub(crate) use filled::SparseRows;
pub(crate) use findings::Derived;
pub(crate) use folds::Folds;
pub(crate) use hash::hash_of_row;
pub use labels::{Classes, Labels};
pub(crate) use matrix::with_element;
pub use matrix::{Element, Matrix, Order, Value};
#[cfg(feature = "io")]
pub(crate) use matrix::{check_shape, untouched_cells};
pub(crate) use on_demand::OnDemand;
pub(crate) use panel::Panel;
pub use schema::{ColumnKind, Schema};
pub use source::ColumnSource;
pub(crate) use source::Store;
pub use text::canonical_text;

/// The most rows that a dataset may have.
pub const MAX_ROWS: usize = 1_000_000_000;
/// The most columns that a dataset may have.
pub const MAX_COLUMNS: usize = 50_000_000;
/// The most classes, and the most categories of one column.
pub const MAX_CLASSES: usize = 16_000_000;
/// The most cells that are fetched from a file or a callback at a time.
const CELLS_A_LOAD: usize = 2_000_000;
