//! `copy_access` opens a new file to those who can use an old one, and to nobody else.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(super) use self::unix::copy_access;
#[cfg(windows)]
pub(super) use self::windows::copy_access;

#[cfg(not(any(unix, windows)))]
pub(super) fn copy_access(_old: &std::fs::File, _new: &std::fs::File) -> std::io::Result<()> {
    Ok(())
}
