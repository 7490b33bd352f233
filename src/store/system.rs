//! The calls on files that the standard library gets wrong, or lacks, on some system.

use std::fs::File;
use std::io::{Error, Result};
use std::time::Duration;

/// Takes an exclusive lock on `file`, and says whether it did. Without `waits`, it gives up if another has one.
///
/// On Android, `File::lock` always fails before Rust 1.98.
#[cfg(unix)]
pub(super) fn lock(file: &File, waits: bool) -> Result<bool> {
    use rustix::fs::{FlockOperation, flock};
    let operation =
        if waits { FlockOperation::LockExclusive } else { FlockOperation::NonBlockingLockExclusive };
    match flock(file, operation) {
        Err(rustix::io::Errno::WOULDBLOCK) if !waits => Ok(false),
        outcome => Ok(outcome.map(|()| true)?),
    }
}

#[cfg(not(unix))]
pub(super) fn lock(file: &File, waits: bool) -> Result<bool> {
    if waits {
        return file.lock().map(|()| true);
    }
    match file.try_lock() {
        Err(std::fs::TryLockError::WouldBlock) => Ok(false),
        outcome => Ok(outcome.map(|()| true)?),
    }
}

/// Waits until `file` is on the disk.
pub(super) fn sync(file: &File) -> Result<()> {
    let outcome = file.sync_all();
    #[cfg(unix)]
    let outcome = outcome.or_else(|cause| sync_after(cause, file));
    outcome
}

/// On Apple's systems `sync_all` is `F_FULLFSYNC`, which network shares lack. Any other failure stands: a second
/// try could succeed though the data is lost.
#[cfg(unix)]
fn sync_after(cause: Error, file: &File) -> Result<()> {
    match cause.raw_os_error() {
        Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL) => Ok(rustix::fs::fsync(file)?),
        _ => Err(cause),
    }
}

/// Whether Windows refused a file because another process has it open.
pub(super) fn is_in_use(cause: &Error) -> bool {
    const SHARING_VIOLATION: i32 = 32;
    cfg!(windows) && cause.raw_os_error() == Some(SHARING_VIOLATION)
}

/// Repeats `call` for up to four seconds while its failure `may_pass`. A reader or a virus scanner seldom
/// holds a file for longer.
pub(super) fn retry<T>(may_pass: impl Fn(&Error) -> bool, mut call: impl FnMut() -> Result<T>) -> Result<T> {
    for doublings in 0..12 {
        match call() {
            Err(cause) if may_pass(&cause) => std::thread::sleep(Duration::from_millis(1 << doublings)),
            outcome => return outcome,
        }
    }
    call()
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind;

    use super::*;

    #[test]
    fn only_a_failure_that_may_pass_is_tried_again() {
        let mut failures =
            [ErrorKind::ResourceBusy, ErrorKind::ResourceBusy, ErrorKind::NotFound].into_iter();
        let call = || failures.next().map_or(Ok(()), |kind| Err(kind.into()));
        let outcome = retry(|cause| cause.kind() == ErrorKind::ResourceBusy, call);
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::NotFound);
    }

    #[cfg(unix)]
    #[test]
    fn a_share_without_a_full_sync_gets_a_plain_one() {
        let file = tempfile::tempfile().unwrap();
        assert!(sync_after(Error::from_raw_os_error(libc::ENOTSUP), &file).is_ok());
        assert!(sync_after(Error::from_raw_os_error(libc::EIO), &file).is_err());
    }
}
