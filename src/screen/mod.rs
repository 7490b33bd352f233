//! Screening: a tournament of forests that picks the few original columns worth computing.
//!
//! `run` takes a sample of the `rows` and, unless the number of columns is given, chooses its `size` from a
//! validation `curve`. Either `method` then goes through the columns in rounds: the `loader` brings new ones, the
//! `scorer` grows trees on those and the survivors so far, and the best survive.
//!
//! The `paper`'s method counts splits. The `adaptive` one measures each column against shuffled copies (`noise`),
//! drops hopeless ones early (`halving`), and puts the finalists in `order` by forward selection on an `objective`.

mod adaptive;
mod constants;
mod curve;
mod halving;
mod job;
mod linear;
mod loader;
mod method;
mod noise;
mod objective;
mod options;
mod order;
mod paper;
mod ranking;
mod rows;
mod run;
mod scorer;
mod size;
mod stability;

pub use options::{Method, Score, ScreenOptions, ScreenSetup};
pub use ranking::{CurvePoint, Kept, Ranking, Round};
pub use run::screen;
pub(crate) use run::{screen_within, share_ranks, work};
