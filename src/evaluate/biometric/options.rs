//! The options of a biometric evaluation.

use std::ops::Bound::Excluded;

use crate::matcher::GalleryOptions;
use crate::options::options;

options! {
    /// How people and their rows are divided for a biometric evaluation.
    pub struct ProtocolOptions {
        /// The share of the people who train the screen, the matcher and its thresholds.
        training_share: f64 = 0.5, (Excluded(0.0), Excluded(1.0));
        /// The share of the other people who are never enrolled, and probe as strangers.
        stranger_share: f64 = 0.25, 0.0..1.0;
        /// Enrol each person from this many of their first rows; auto is half. The rest are probes,
        /// except those that share a group with an enrolled row.
        enrol_rows: Option<usize> = None, 1.0..;
        /// The consecutive probe rows that get one decision.
        probe_rows: usize = 1, 1.0..=1e6;
        /// Also give the rates within each subgroup of the people that this column names, such as their device.
        /// It is then no feature.
        by: String = String::new(), ..;
    }
    include {
        /// The rates that the thresholds aim at.
        gallery: GalleryOptions;
    }
}
