//! The new contents of a file, until they are whole and take its place.
//!
//! A draft of a gallery holds templates, so none may outlive a process that is killed. On Linux it has no
//! name until it is whole. On every Unix its name follows from its target's, so the next save finds a draft
//! that was abandoned, and removes it.

use std::fs::File;
use std::io::{Error, ErrorKind, Result, Seek};
use std::path::Path;

use tempfile::TempPath;

use super::access::copy_access;
use super::system;

const PREFIX: &str = ".rfms-";

pub(super) struct Draft<'a> {
    file: File,
    /// Removes the file when dropped.
    name: Option<TempPath>,
    target: &'a Path,
}

impl<'a> Draft<'a> {
    /// An empty draft that is at no moment open to more readers than `old` is or, if there is no old file
    /// and it is private, to anybody but its owner.
    pub(super) fn new(target: &'a Path, old: Option<&File>, is_private: bool) -> Result<Self> {
        #[cfg(unix)]
        let _ = unix::remove_if_abandoned(target);
        let is_private = is_private || old.is_some();
        let draft = match nameless(folder_of(target), is_private) {
            Some(file) => Self { file, name: None, target },
            None => Self::named(target, is_private)?,
        };
        if let Some(old) = old {
            copy_access(old, &draft.file)?;
        }
        Ok(draft)
    }

    fn named(target: &'a Path, is_private: bool) -> Result<Self> {
        let create = |path: &Path| options(is_private).create_new(true).open(path);
        let (file, name) = claim_name(target, create)?;
        Ok(Self { file, name: Some(name), target })
    }

    pub(super) fn file(&mut self) -> &mut File {
        &mut self.file
    }

    /// Moves it into place once it is on the disk.
    pub(super) fn commit(mut self) -> Result<()> {
        system::sync(&self.file)?;
        let name = match self.name.take() {
            Some(name) => name,
            None => match claim_name(self.target, |path| link(&self.file, path)) {
                Ok((_, name)) => name,
                // Some security policies forbid links.
                Err(_) => return self.named_copy()?.commit(),
            },
        };
        // Readers are shut out for as long as it is open.
        #[cfg(windows)]
        drop(self.file);
        rename(name, self.target)?;
        // Makes the rename last through a power cut, on the systems that can sync a folder.
        let _ = File::open(folder_of(self.target)).and_then(|folder| system::sync(&folder));
        Ok(())
    }

    fn named_copy(mut self) -> Result<Self> {
        let mut copy = Self::named(self.target, true)?;
        copy_access(&self.file, &copy.file)?;
        self.file.rewind()?;
        std::io::copy(&mut self.file, &mut copy.file)?;
        Ok(copy)
    }
}

/// `TempPath::persist` would fail for a path of 260 characters on Windows.
fn rename(mut draft: TempPath, target: &Path) -> Result<()> {
    // Windows reports a target that is open as one that may not be replaced.
    let is_in_use = |cause: &Error| {
        system::is_in_use(cause) || cfg!(windows) && cause.kind() == ErrorKind::PermissionDenied
    };
    system::retry(is_in_use, || std::fs::rename(&draft, target))?;
    draft.disable_cleanup(true);
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

fn options(is_private: bool) -> std::fs::OpenOptions {
    let mut options = File::options();
    options.read(true).write(true);
    if is_private {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        // Nobody can open it before it has its own access list.
        #[cfg(windows)]
        std::os::windows::fs::OpenOptionsExt::share_mode(
            &mut options,
            windows_sys::Win32::Storage::FileSystem::FILE_SHARE_DELETE,
        );
    }
    options
}

/// Has `create` make a file under the usual name for a draft of `target` or, while another save has that
/// name, under a random one.
fn claim_name(target: &Path, create: impl Fn(&Path) -> Result<File>) -> Result<(File, TempPath)> {
    #[cfg(unix)]
    {
        let path = unix::usual_name(target);
        if let Ok(file) = create(&path) {
            // Where nobody can lock, nobody takes the draft for abandoned either.
            if unix::lock(&file, &path).unwrap_or(true) {
                return Ok((file, TempPath::try_from_path(path)?));
            }
        }
    }
    Ok(tempfile::Builder::new().prefix(PREFIX).make_in(folder_of(target), create)?.into_parts())
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, File};
    use std::io::Result;
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
    use std::path::{Path, PathBuf};

    use super::system;

    /// Made from a checksum, as the target's own name may leave no room for a prefix.
    pub(super) fn usual_name(target: &Path) -> PathBuf {
        let checksum = crc32fast::hash(target.file_name().unwrap_or_default().as_encoded_bytes());
        target.with_file_name(format!("{}{checksum:08x}", super::PREFIX))
    }

    /// Whether `file` could be locked, and is still at `path`. Only then may it be moved or removed.
    pub(super) fn lock(file: &File, path: &Path) -> Result<bool> {
        if !system::lock(file, false)? {
            return Ok(false);
        }
        let held = file.metadata()?;
        Ok(fs::symlink_metadata(path)
            .is_ok_and(|named| (named.dev(), named.ino()) == (held.dev(), held.ino())))
    }

    /// A lock ends with its process, so a draft without one has no writer.
    pub(super) fn remove_if_abandoned(target: &Path) -> Result<()> {
        let path = usual_name(target);
        let draft = super::options(false).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(&path)?;
        if lock(&draft, &path)? { fs::remove_file(&path) } else { Ok(()) }
    }
}

/// `None` unless the file system has nameless files, and [`link`] has the means to name one.
#[cfg(target_os = "linux")]
fn nameless(folder: &Path, is_private: bool) -> Option<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let file = options(is_private).custom_flags(libc::O_TMPFILE).open(folder).ok()?;
    descriptor_path(&file).exists().then_some(file)
}

/// Names a nameless file, as open(2) describes under `O_TMPFILE`. The result shares its lock with `file`.
#[cfg(target_os = "linux")]
fn link(file: &File, path: &Path) -> Result<File> {
    use rustix::fs::{AtFlags, CWD, linkat};
    let duplicate = file.try_clone()?;
    // Locked before it has a name, so that it never looks abandoned.
    let _ = system::lock(file, false);
    linkat(CWD, descriptor_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?;
    Ok(duplicate)
}

#[cfg(target_os = "linux")]
fn descriptor_path(file: &File) -> std::path::PathBuf {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)).into()
}

#[cfg(not(target_os = "linux"))]
fn nameless(_folder: &Path, _is_private: bool) -> Option<File> {
    None
}

#[cfg(not(target_os = "linux"))]
fn link(_file: &File, _path: &Path) -> Result<File> {
    Err(std::io::ErrorKind::Unsupported.into())
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    #[test]
    fn the_next_save_removes_an_abandoned_draft() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("gallery");
        fs::write(unix::usual_name(&target), "templates").unwrap();
        Draft::new(&target, None, true).unwrap().commit().unwrap();
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn saves_that_overlap_both_finish() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("gallery");
        let mut slow = Draft::named(&target, true).unwrap();
        slow.file().write_all(b"slow").unwrap();
        let mut quick = Draft::new(&target, None, true).unwrap();
        quick.file().write_all(b"quick").unwrap();
        quick.named_copy().unwrap().commit().unwrap();
        assert_eq!(fs::read(&target).unwrap(), b"quick");
        slow.commit().unwrap();
        assert_eq!((fs::read(&target).unwrap(), fs::read_dir(&folder).unwrap().count()), (b"slow".into(), 1));
    }
}
