//! Results for people to read: as tables, and as HTML pages that need no other file, script or network.

mod chart;
mod curves;
pub mod facts;
mod page;
mod reasons;
mod table;

pub use page::{Page, save};
pub use reasons::Reasons;
pub use table::{Table, percent, percent_if_known, printable};
