//! The one error type of the crate.

use std::path::{Path, PathBuf};

/// The result of every fallible call.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. Messages name the cause and its place.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The call itself is wrong: a length, an index or a missing part.
    #[error("{0}")]
    Argument(String),
    /// An option is unknown, malformed or out of range.
    #[error("{0}")]
    Option(String),
    /// The data cannot serve for the job.
    #[error("{0}")]
    Data(String),
    /// A file or buffer is damaged, or in a format that this release does not read.
    #[error("{0}")]
    Format(String),
    /// The system refused to read or write a file.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
    /// The job needs more memory or threads than it may have.
    #[error("{0}")]
    Resources(String),
    /// A caller's column source reported a failure.
    #[error("{0}")]
    Callback(String),
    /// Nobody is enrolled under this id.
    #[error("nobody is enrolled as '{0}'")]
    UnknownId(String),
    /// Somebody is enrolled under this id already.
    #[error("'{0}' is enrolled already")]
    IdInUse(String),
    /// The caller cancelled the job.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Attaches `path` to an I/O error, for use with `map_err`.
    pub fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}

/// Returns an error of the named kind, with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::$kind(format!($($message)+)))
    };
}

/// Fails unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            $crate::error::fail!($kind, $($message)+);
        }
    };
}

pub(crate) use {ensure, fail};
