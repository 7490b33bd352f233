//! Giving a new file the owner and the permissions of an old one.

use std::fs::File;
use std::io::Result;

/// Opens `new` to those who can use `old`, and to nobody else.
///
/// Only root can give a file away, so anybody else's copy keeps at most the group. File systems without
/// owners or permissions refuse these calls, and have nothing to keep.
#[cfg(unix)]
pub(super) fn copy_access(old: &File, new: &File) -> Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    let metadata = old.metadata()?;
    let (owner, group): (libc::uid_t, libc::gid_t) = (metadata.uid(), metadata.gid());
    let _ = fchown(new, Some(owner), Some(group)).or_else(|_| fchown(new, None, Some(group)));
    let mut mode = metadata.mode() & 0o777;
    if new.metadata()?.gid() == group {
        #[cfg(target_os = "linux")]
        copy_access_list(old, new)?;
    } else {
        // The rights were meant for another group. This one gets what everybody has.
        mode = mode & !0o070 | (mode & 0o007) << 3;
    }
    let _ = new.set_permissions(PermissionsExt::from_mode(mode));
    Ok(())
}

/// Elsewhere a new file inherits its permissions from its folder.
#[cfg(not(unix))]
pub(super) fn copy_access(_old: &File, _new: &File) -> Result<()> {
    Ok(())
}

/// The users and groups that `setfacl` added. Without the list, its mask would become the group's rights.
#[cfg(target_os = "linux")]
fn copy_access_list(old: &File, new: &File) -> Result<()> {
    use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr};

    const NAME: &str = "system.posix_acl_access";
    const XATTR_SIZE_MAX: usize = 65_536;
    let mut list = vec![0; XATTR_SIZE_MAX];
    match fgetxattr(old, NAME, &mut list[..]) {
        Ok(length) => fsetxattr(new, NAME, &list[..length], XattrFlags::empty())?,
        // The old file has none, so neither may the new one inherit its folder's.
        Err(_) => _ = fremovexattr(new, NAME),
    }
    Ok(())
}
