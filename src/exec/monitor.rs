//! How a caller watches and stops a job.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

/// A flag that stops the jobs that watch it. Any thread may set it.
#[derive(Debug, Default)]
pub struct Cancel(AtomicBool);

impl Cancel {
    /// A flag that is not set.
    pub const fn new() -> Self {
        Self(AtomicBool::new(false))
    }

    /// Makes every job that watches this flag return [`Error::Cancelled`](crate::Error::Cancelled).
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether the flag is set.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The part of a job that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Stage {
    /// Reading input.
    Reading,
    /// Generating data.
    Generating,
    /// The rounds of a screen.
    Screening,
    /// Ordering the finalists of a screen.
    Ordering,
    /// Fitting a model.
    Training,
    /// Scoring held-out rows.
    Validating,
    /// Predicting.
    Predicting,
    /// Writing output.
    Writing,
}

impl Stage {
    /// The stage in one lower-case word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reading => "reading",
            Self::Generating => "generating",
            Self::Screening => "screening",
            Self::Ordering => "ordering",
            Self::Training => "training",
            Self::Validating => "validating",
            Self::Predicting => "predicting",
            Self::Writing => "writing",
        }
    }
}

/// How far a stage has come. A job may pass through a stage more than once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Progress {
    /// What is under way.
    pub stage: Stage,
    /// Steps finished.
    pub done: u64,
    /// Steps in the stage, or 0 if that is not known.
    pub total: u64,
}

/// The caller's hold on a job. The default neither reports nor cancels.
#[derive(Clone, Copy, Default)]
pub struct Monitor<'a> {
    /// Called on the calling thread, when a stage starts and ends and about every 20 ms between.
    /// `Break` cancels the job.
    pub progress: Option<&'a (dyn Fn(Progress) -> ControlFlow<()> + Sync)>,
    /// Stops the job when set.
    pub cancel: Option<&'a Cancel>,
}
