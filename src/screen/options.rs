//! The options of a screen.

use crate::options::{Bytes, RunOptions, keywords, options};
use crate::tree::GrowthOptions;

keywords! {
    /// How the tournament is run.
    pub enum Method {
        /// Spends trees where they decide something, and orders the finalists so that they add to each other.
        Adaptive = "adaptive",
        /// RFMS as published.
        Paper = "paper",
    }
}

keywords! {
    /// How a column scores in a tree.
    pub enum Score {
        /// One point for each split that uses it.
        Splits = "splits",
        /// In the paper's method, the fall in impurity of the splits that use it. In the adaptive one,
        /// how far its fall stands out among each node's candidates, whether or not it wins.
        Gain = "gain",
    }
}

options! {
    /// The options of a screen that also apply to one inside training.
    pub struct ScreenSetup {
        /// The screening method.
        method: Method = Method::Adaptive, ..;
        /// New columns in each round. auto is 2000, or 1000 for the paper's method.
        step_size: Option<usize> = None, 1.0..;
        /// How a column scores in a tree. auto is gain, or splits for the paper's method.
        score: Option<Score> = None, ..;
        /// Columns that are always kept, by name, by number, or as feature:N. They come first and count toward the size.
        keep: Vec<String> = Vec::new(), ..;
        /// Columns to leave out, given likewise. Training obeys this with or without a screen.
        exclude: Vec<String> = Vec::new(), ..;
        /// The most memory that a screen may allocate. More means fewer passes over a row-major file;
        /// the result is the same.
        max_memory: Bytes = Bytes(1_000_000_000), ..;
    }
}

options! {
    /// How columns are screened.
    pub struct ScreenOptions {
        /// The number of columns to keep. auto chooses it on held-out rows, or is 500 for the paper's method.
        reduced_size: Option<usize> = None, 1.0..;
        /// Columns of pure noise to enter as probes. Where they rank shows where the ranking stops meaning anything.
        random_features: usize = 0, ..=1e6;
        /// Measure the validation curve even if reduced-size is given.
        curve: bool = false, ..;
        /// Screen this many random halves of the rows too, and report how often each kept column is chosen.
        stability: usize = 0, ..=1000.0;
    }
    include {
        /// The method, and the columns that take part.
        setup: ScreenSetup;
        /// The shape of the trees.
        growth: GrowthOptions;
        /// Seed and threads.
        run: RunOptions;
    }
}
