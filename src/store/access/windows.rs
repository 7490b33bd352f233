//! Giving a new file the access list (DACL) of an old one.

use std::fs::File;
use std::io::{Error, Result};
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{ERROR_SUCCESS, LocalFree};
use windows_sys::Win32::Security::Authorization::{GetSecurityInfo, SE_FILE_OBJECT, SetSecurityInfo};
use windows_sys::Win32::Security::{
    ACL, DACL_SECURITY_INFORMATION, GetSecurityDescriptorControl, PROTECTED_DACL_SECURITY_INFORMATION,
    PSECURITY_DESCRIPTOR, SE_DACL_PROTECTED, UNPROTECTED_DACL_SECURITY_INFORMATION,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, READ_CONTROL, ReOpenFile, WRITE_DAC,
};

/// Some file systems have no lists, and some shares let nobody set one. `new` then keeps its folder's, unless
/// `old` was shut off from that.
pub(in crate::store) fn copy_access(old: &File, new: &File) -> Result<()> {
    let Some(list) = AccessList::of(old) else { return Ok(()) };
    match list.give_to(new) {
        Err(cause) if list.is_protected() => Err(cause),
        _ => Ok(()),
    }
}

struct AccessList {
    descriptor: PSECURITY_DESCRIPTOR,
    /// Points into the descriptor.
    entries: *mut ACL,
}

impl AccessList {
    fn of(file: &File) -> Option<Self> {
        let (mut descriptor, mut entries) = (null_mut(), null_mut());
        // SAFETY: the handle is open, and the two results have room. The parts that are not asked for may be null.
        let status = unsafe {
            GetSecurityInfo(
                file.as_raw_handle(),
                SE_FILE_OBJECT,
                DACL_SECURITY_INFORMATION,
                null_mut(),
                null_mut(),
                &mut entries,
                null_mut(),
                &mut descriptor,
            )
        };
        (status == ERROR_SUCCESS).then(|| Self { descriptor, entries })
    }

    /// Whether it inherits nothing from its folder.
    fn is_protected(&self) -> bool {
        let (mut control, mut revision) = (0, 0);
        // SAFETY: the descriptor lives as long as `self`.
        unsafe { GetSecurityDescriptorControl(self.descriptor, &mut control, &mut revision) };
        control & SE_DACL_PROTECTED != 0
    }

    fn give_to(&self, file: &File) -> Result<()> {
        // The right to write a file does not include that to change its list.
        let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
        // SAFETY: the handle is open, and the result is a new one or the invalid one.
        let reopened = unsafe {
            HandleOrInvalid::from_raw_handle(ReOpenFile(
                file.as_raw_handle(),
                READ_CONTROL | WRITE_DAC,
                sharing,
                0,
            ))
        };
        let handle = OwnedHandle::try_from(reopened).map_err(|_| Error::last_os_error())?;
        let inheritance = match self.is_protected() {
            true => PROTECTED_DACL_SECURITY_INFORMATION,
            false => UNPROTECTED_DACL_SECURITY_INFORMATION,
        };
        // SAFETY: the handle is open, and the entries live as long as `self`.
        let status = unsafe {
            SetSecurityInfo(
                handle.as_raw_handle(),
                SE_FILE_OBJECT,
                DACL_SECURITY_INFORMATION | inheritance,
                null_mut(),
                null_mut(),
                self.entries,
                null_mut(),
            )
        };
        if status == ERROR_SUCCESS { Ok(()) } else { Err(Error::from_raw_os_error(status as i32)) }
    }
}

impl Drop for AccessList {
    fn drop(&mut self) {
        // SAFETY: `GetSecurityInfo` allocated it for this call to free.
        unsafe { LocalFree(self.descriptor) };
    }
}
