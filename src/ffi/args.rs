//! From the pointers of a C call to references, or to an error that names the argument.

#![deny(unsafe_op_in_unsafe_fn)]

use std::ffi::CStr;
use std::path::Path;

use libc::c_char;

use crate::error::ensure;
use crate::exec::buffer;
use crate::{Error, Result};

#[cold]
pub(super) fn null(name: &str) -> Error {
    Error::Argument(format!("{name} is NULL"))
}

#[inline]
pub(super) fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| null(name))
}

/// Checks what can be checked of an array of `len` items, and gives its start.
#[inline]
fn start<T>(items: *const T, len: usize, name: &str) -> Result<*mut T> {
    if len == 0 {
        return Ok(std::ptr::dangling_mut());
    }
    required((!items.is_null()).then_some(()), name)?;
    ensure!(items.is_aligned(), Argument, "{name} is not aligned for its type");
    ensure!(len <= isize::MAX as usize / size_of::<T>(), Argument, "{name} cannot have {len} items");
    Ok(items.cast_mut())
}

/// # Safety
/// `items` is NULL, or `len` items that stay unchanged during `'a`.
#[inline]
pub(super) unsafe fn array<'a, T>(items: *const T, len: usize, name: &str) -> Result<&'a [T]> {
    let items = start(items, len, name)?;
    // SAFETY: `start` checked the pointer and the size, and the caller vouches for the rest.
    Ok(unsafe { std::slice::from_raw_parts(items, len) })
}

/// # Safety
/// `text` is NULL, or ends with a NUL and stays unchanged during `'a`.
#[inline]
pub(super) unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    required((!text.is_null()).then_some(()), name)?;
    // SAFETY: it is not NULL, and the caller vouches for the rest.
    unsafe { CStr::from_ptr(text) }.to_str().map_err(|cause| Error::Argument(format!("{name}: {cause}")))
}

/// # Safety
/// As for [`text`].
pub(super) unsafe fn path<'a>(path: *const c_char) -> Result<&'a Path> {
    // SAFETY: the contract is the same.
    unsafe { text(path, "path") }.map(Path::new)
}

/// # Safety
/// As for [`array`], and for [`text`] on each item.
pub(super) unsafe fn texts<'a>(items: *const *const c_char, len: usize, name: &str) -> Result<Vec<&'a str>> {
    // SAFETY: the contract is the same.
    let items = unsafe { array(items, len, name) }?;
    let mut texts = buffer::with_capacity(len)?;
    for (index, &item) in items.iter().enumerate() {
        // SAFETY: the contract is the same.
        let item = unsafe { text(item, "text") };
        texts.push(item.map_err(|cause| Error::Argument(format!("{name}[{index}]: {cause}")))?);
    }
    Ok(texts)
}

/// A caller's array, checked before the job and written only after it has succeeded.
pub(super) struct Output<T> {
    items: *mut T,
    len: usize,
}

impl<T: Copy> Output<T> {
    /// # Safety
    /// `items` is NULL, or room for `len` items that nothing else touches while the result lives.
    #[inline]
    pub(super) unsafe fn new(items: *mut T, len: usize, needed: usize, name: &str) -> Result<Self> {
        ensure!(len == needed, Argument, "{name} has room for {len} items, but the result has {needed}");
        Ok(Self { items: start(items, len, name)?, len })
    }

    #[inline]
    pub(super) fn write(self, result: &[T]) {
        let result = &result[..self.len];
        // SAFETY: `new` has the caller's word for the room, which cannot overlap the library's own memory.
        unsafe { self.items.copy_from_nonoverlapping(result.as_ptr(), self.len) }
    }

    /// The array itself, for a result that can no longer fail.
    #[inline]
    pub(super) fn filled(&mut self, value: T) -> &mut [T] {
        // SAFETY: `new` has the caller's word for the room, and every item is written before it is lent.
        unsafe {
            (0..self.len).for_each(|index| self.items.add(index).write(value));
            std::slice::from_raw_parts_mut(self.items, self.len)
        }
    }
}
