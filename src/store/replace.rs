//! Writing a file so that a crash or a full disk leaves the old one whole.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Has `write` fill a new file beside `path`, and moves that into place once it is on the disk.
///
/// An existing file keeps its permissions, and a symbolic link keeps pointing at the result.
/// A pipe, a device or an open descriptor such as `/dev/stdout` is written to directly.
pub fn replace_atomically(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    replace(path, false, write)
}

/// [`replace_atomically`] for biometric data: on Unix, only its owner can read a new file.
pub(crate) fn save_privately(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, true, |file| file.write_all(bytes).map_err(Error::io(path)))
}

fn replace(path: &Path, is_private: bool, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let refused = Error::io(path);
    if links(path).any(|link| link.starts_with("/proc") || link.starts_with("/dev/fd")) {
        return write(&mut File::options().append(true).open(path).map_err(&refused)?);
    }
    // Opening for writing honours a read-only file, which a rename would not.
    let permissions = match File::options().write(true).open(path) {
        Ok(mut old) => match old.metadata().map_err(&refused)? {
            metadata if metadata.is_file() => Some(metadata.permissions()),
            _ => return write(&mut old),
        },
        Err(cause) if cause.kind() == ErrorKind::NotFound => None,
        Err(cause) => return Err(refused(cause)),
    };
    let target = links(path).last().unwrap_or_default();
    let folder = target.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut new = tempfile::Builder::new()
        .prefix(".rfms-")
        .make_in(folder, |name| create(name, is_private, permissions.as_ref()))
        .map_err(&refused)?;
    write(new.as_file_mut())?;
    new.as_file().sync_all().map_err(&refused)?;
    new.persist(&target).map_err(|failure| refused(failure.error))?;
    // Makes the rename last through a power cut, on the systems that can sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// A new file that is at no moment open to more readers than `permissions` allow.
fn create(path: &Path, is_private: bool, permissions: Option<&fs::Permissions>) -> std::io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create_new(true);
    if is_private || permissions.is_some() {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let file = options.open(path)?;
    if let Some(permissions) = permissions {
        // File systems without permissions refuse this, and have nothing to keep.
        let _ = file.set_permissions(permissions.clone());
    }
    Ok(file)
}

/// Where `path` really is or would be, with every link resolved.
pub fn resolved(path: &Path) -> std::io::Result<PathBuf> {
    let in_folder =
        |_| Ok(path.with_file_name(".").canonicalize()?.join(path.file_name().unwrap_or_default()));
    path.canonicalize().or_else(in_folder)
}

/// `path`, and each step of the chain of links that starts there, even if nothing is at its end yet.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    const LONGEST_CHAIN: usize = 64;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(LONGEST_CHAIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn save(path: &Path, text: &str) -> Result<()> {
        replace_atomically(path, |file| file.write_all(text.as_bytes()).map_err(Error::io(path)))
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        save(&path, "old").unwrap();
        let result = replace_atomically(&path, |file| {
            file.write_all(b"half").unwrap();
            Err(Error::Cancelled)
        });
        assert!(matches!(result, Err(Error::Cancelled)));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_redirected_stream_keeps_what_it_has() {
        let mut log = tempfile::NamedTempFile::new().unwrap();
        log.write_all(b"old ").unwrap();
        save(Path::new(&format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&log))), "new").unwrap();
        assert_eq!(fs::read_to_string(&log).unwrap(), "old new");
    }

    #[cfg(unix)]
    #[test]
    fn links_and_permissions_survive() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let [link, target, plain] = ["link", "target", "plain"].map(|name| folder.path().join(name));
        let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        symlink("target", &link).unwrap();
        save(&link, "first").unwrap();
        fs::write(&plain, "").unwrap();
        assert_eq!(mode(&target), mode(&plain));

        fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
        save(&link, "second").unwrap();
        assert!(link.is_symlink());
        assert_eq!((fs::read_to_string(&target).unwrap().as_str(), mode(&target)), ("second", 0o640));

        let private = folder.path().join("private");
        [&private, &target].into_iter().for_each(|path| save_privately(path, b"third").unwrap());
        assert_eq!((mode(&private), mode(&target)), (0o600, 0o640));
    }
}
