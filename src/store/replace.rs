//! Writing a file so that a crash or a full disk leaves the old one whole.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::draft::Draft;
use super::{Kind, system};
use crate::error::fail;
use crate::{Error, Result};

/// Has `write` fill a new file beside `path`, and moves that into place once it is on the disk.
///
/// An existing file keeps its permissions and, on Unix, its owner. A symbolic link keeps pointing at the result.
/// A model, a gallery or a template is replaced only by another of its kind.
/// A pipe, a device or an open descriptor such as `/dev/stdout` is written to directly.
pub fn replace_atomically(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    replace(path, false, write)
}

/// [`replace_atomically`] for biometric data: on Unix, only its owner can read a new file.
pub(crate) fn replace_privately(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    replace(path, true, write)
}

pub(crate) fn save_privately(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_privately(path, |file| file.write_all(bytes).map_err(Error::io(path)))
}

fn replace(path: &Path, is_private: bool, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let refused = Error::io(path);
    if links(path).any(|link| link.starts_with("/proc") || link.starts_with("/dev/fd")) {
        return write(&mut File::options().append(true).open(path).map_err(&refused)?);
    }
    // Opening for writing honours a read-only file, which a rename would not.
    let old = match system::retry(system::is_in_use, || File::options().write(true).open(path)) {
        Ok(old) if old.metadata().map_err(&refused)?.is_file() => Some(old),
        Ok(mut stream) => return write(&mut stream),
        Err(cause) if cause.kind() == ErrorKind::NotFound => None,
        Err(cause) => return Err(refused(cause)),
    };
    let target = links(path).last().unwrap_or_default();
    let mut draft = Draft::new(&target, old.as_ref(), is_private).map_err(&refused)?;
    drop(old);
    write(draft.file())?;
    draft.file().rewind().map_err(&refused)?;
    check_replaceable(path, kind_of(draft.file()))?;
    draft.commit().map_err(&refused)
}

/// Fails if the file at `path` is a model, a gallery or a template, and `new` is not the same kind.
///
/// Every save checks this. Call it first to spare a long job whose result could not be saved.
pub fn check_replaceable(path: &Path, new: Option<Kind>) -> Result<()> {
    // Opening a pipe would wait.
    let old = path.is_file().then(|| kind_of(&mut File::open(path).ok()?)).flatten();
    let Some(old) = old.filter(|&old| Some(old) != new) else { return Ok(()) };
    fail!(
        Argument,
        "{} is an rfms {}, and would be overwritten by {}; remove it first, or choose another name",
        path.display(),
        old.name(),
        new.map_or("another kind of file".into(), |new| format!("a {}", new.name()))
    )
}

/// Judged by the first bytes alone, so that a damaged file, or one from a later release, is kept too.
fn kind_of(file: &mut File) -> Option<Kind> {
    let mut start = [0; 6];
    file.read_exact(&mut start).ok()?;
    let code = start.strip_prefix(b"RFMS")?;
    [Kind::Model, Kind::Gallery, Kind::Template].into_iter().find(|&kind| (kind as u16).to_le_bytes() == code)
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

    #[test]
    fn a_path_may_be_long() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("a".repeat(150)).join("b".repeat(150));
        fs::create_dir_all(&folder).unwrap();
        ["old", "new"].into_iter().for_each(|text| save(&folder.join("model"), text).unwrap());
        assert_eq!(fs::read_to_string(folder.join("model")).unwrap(), "new");
    }

    #[cfg(target_os = "macos")]
    #[test]
    fn an_access_list_stays() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let run = |program, flags: &[&str]| {
            std::process::Command::new(program).args(flags).arg(file.path()).output().unwrap().stdout
        };
        run("/bin/chmod", &["+a", "everyone deny execute"]);
        save(file.path(), "new").unwrap();
        assert!(String::from_utf8_lossy(&run("/bin/ls", &["-le"])).contains("everyone deny execute"));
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

    #[test]
    fn a_stored_file_gives_way_only_to_its_own_kind() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("people");
        let stored = |kind, value: u8| crate::store::encode(kind, &value).unwrap();
        save(&path, "text").unwrap();
        save_privately(&path, &stored(Kind::Gallery, 1)).unwrap();
        save_privately(&path, &stored(Kind::Gallery, 2)).unwrap();
        for other in [stored(Kind::Model, 3), stored(Kind::Template, 3), b"a,b\n".into()] {
            let refusal = save_privately(&path, &other).unwrap_err().to_string();
            assert!(refusal.contains("people is an rfms gallery"), "{refusal}");
        }
        assert_eq!(fs::read(&path).unwrap(), stored(Kind::Gallery, 2));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn the_owner_stays_and_gets_the_lock() {
        use std::os::unix::fs::{MetadataExt, chown};
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("people");
        let owner = |path: &Path| fs::metadata(path).map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
        save_privately(&path, b"old").unwrap();
        // Only root can give a file away. For anybody else the owner is trivially kept.
        let _ = chown(&path, Some(1234), Some(5678));
        let before = owner(&path);
        let _lock = crate::store::Lock::acquire(&path, || {}).unwrap();
        save_privately(&path, b"new").unwrap();
        assert_eq!([owner(&path), owner(&path.with_extension("lock"))], [before; 2]);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn an_access_list_stays() {
        use rustix::fs::{XattrFlags, getxattr, setxattr};
        const NAME: &str = "system.posix_acl_access";
        // Version 2, then tag, rights and id: the owner and user 1234 read and write, and nobody else.
        let entries = [
            (0x01_u16, 6_u16, u32::MAX),
            (0x02, 6, 1234),
            (0x04, 0, u32::MAX),
            (0x10, 6, u32::MAX),
            (0x20, 0, u32::MAX),
        ];
        let mut list = 2_u32.to_le_bytes().to_vec();
        for (tag, rights, id) in entries {
            list.extend([&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        let stored = || {
            let mut bytes = [0; 64];
            getxattr(file.path(), NAME, &mut bytes[..]).ok().map(|length| bytes[..length].to_vec())
        };
        let is_supported = setxattr(file.path(), NAME, &list, XattrFlags::empty()).is_ok();
        save(file.path(), "new").unwrap();
        assert_eq!(stored(), is_supported.then_some(list));
    }
}
