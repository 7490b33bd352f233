//! Giving a new file the owner and the permissions of an old one.

use std::fs::File;
use std::io::Result;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

/// Only root can give a file away, so anybody else's copy keeps at most the group. File systems without
/// owners or permissions refuse these calls, and have nothing to keep.
pub(in crate::store) fn copy_access(old: &File, new: &File) -> Result<()> {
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
    #[cfg(target_os = "macos")]
    copy_access_list(old, new)?;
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

/// The entries that `chmod +a` or the Finder added. They name their users and groups, and leave the mode alone.
#[cfg(target_os = "macos")]
fn copy_access_list(old: &File, new: &File) -> Result<()> {
    use std::ffi::{c_int, c_void};
    use std::os::fd::AsRawFd;

    // The libc crate lacks these parts of <sys/acl.h>.
    const ACL_TYPE_EXTENDED: c_int = 0x100;
    unsafe extern "C" {
        safe fn acl_init(count: c_int) -> *mut c_void;
        safe fn acl_get_fd_np(file: c_int, kind: c_int) -> *mut c_void;
        fn acl_set_fd_np(file: c_int, list: *mut c_void, kind: c_int) -> c_int;
        fn acl_free(list: *mut c_void) -> c_int;
    }
    let give = |list: *mut c_void| {
        // SAFETY: the list comes from the system, which refuses a null one.
        let status = unsafe { acl_set_fd_np(new.as_raw_fd(), list, ACL_TYPE_EXTENDED) };
        let outcome = if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) };
        // SAFETY: nothing uses it afterwards.
        unsafe { acl_free(list) };
        outcome
    };
    let list = acl_get_fd_np(old.as_raw_fd(), ACL_TYPE_EXTENDED);
    if list.is_null() {
        // The old file has none, so neither may the new one inherit its folder's.
        let _ = give(acl_init(0));
        return Ok(());
    }
    give(list).or_else(|cause| if cause.raw_os_error() == Some(libc::ENOTSUP) { Ok(()) } else { Err(cause) })
}
