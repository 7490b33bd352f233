//! Screening: a tournament of forests that picks the few original columns worth computing.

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
