//! An advisory lock on a file that several processes read, change and save.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use super::access::copy_access;
use super::replace::resolved;
use super::system;
use crate::{Error, Result};

/// An exclusive lock on a file, which lasts until this is dropped or the process ends.
///
/// It excludes only others who take it too. The lock is on `NAME.lock`, since saving replaces the file
/// itself.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Waits for the lock on `path`, which need not exist. Calls `on_wait` first if somebody else has it.
    pub fn acquire(path: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let mut lock_path = resolved(path).map_err(Error::io(path))?;
        lock_path.as_mut_os_string().push(".lock");
        let refused = Error::io(&lock_path);
        let file = open(&lock_path, path).map_err(&refused)?;
        if !system::lock(&file, false).map_err(&refused)? {
            on_wait();
            system::lock(&file, true).map_err(&refused)?;
        }
        Ok(Self { _file: file })
    }
}

/// Windows cannot lock a file that is open only for appending, and NFS only one that is open for writing.
fn open(lock_path: &Path, guarded: &Path) -> std::io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true);
    match options.clone().create_new(true).open(lock_path) {
        Ok(new) => {
            // Whoever could change the file before must be able to take its lock afterwards.
            if guarded.is_file() {
                copy_access(&File::open(guarded)?, &new)?;
            }
            Ok(new)
        }
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => match options.open(lock_path) {
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => File::open(lock_path),
            opened => opened,
        },
        Err(cause) => Err(cause),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_holder_waits_for_the_first() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("gallery");
        let mut first = Some(Lock::acquire(&path, || panic!("nobody has the lock")).unwrap());
        Lock::acquire(&path, || first = None).unwrap();
        assert!(first.is_none());
    }
}
