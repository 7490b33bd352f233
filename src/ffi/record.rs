//! Results that C reads as plain structs, and the memory that their pointers lead to.

use std::any::Any;
use std::borrow::Cow;

use libc::c_char;

use crate::Result;
use crate::exec::buffer;

/// A list of texts inside a record.
#[repr(C)]
pub struct rfms_strings {
    pub count: usize,
    pub items: *const *const c_char,
}

/// A list of positions inside a record.
#[repr(C)]
pub struct rfms_indexes {
    pub count: usize,
    pub items: *const usize,
}

/// A record: the bytes of a model, a gallery or a template.
#[repr(C)]
pub struct rfms_bytes {
    pub size: usize,
    pub data: *const u8,
}

/// Overwrites the bytes, which may be about people, and frees them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_bytes_free(bytes: *mut rfms_bytes) {
    if let Some(&rfms_bytes { size, data }) = bytes.as_ref() {
        (0..size).for_each(|index| data.cast_mut().add(index).write_volatile(0));
    }
    free(bytes);
}

pub(super) fn bytes(bytes: Vec<u8>) -> Result<*mut rfms_bytes> {
    record(|parts| Ok(rfms_bytes { size: bytes.len(), data: parts.keep(bytes)? }))
}

/// C holds a pointer to `fields`, which is also one to the whole.
#[repr(C)]
struct Record<T> {
    fields: T,
    parts: Parts,
}

pub(super) fn record<T>(fill: impl FnOnce(&mut Parts) -> Result<T>) -> Result<*mut T> {
    let mut parts = Parts(Vec::new());
    Ok(Box::into_raw(Box::new(Record { fields: fill(&mut parts)?, parts })).cast())
}

/// `fields` is NULL, or came from [`record`].
pub(super) unsafe fn free<T>(fields: *mut T) {
    if !fields.is_null() {
        drop(Box::from_raw(fields.cast::<Record<T>>()));
    }
}

/// Owns the arrays of one record.
pub(super) struct Parts(Vec<Box<dyn Any>>);

impl Parts {
    pub(super) fn keep<T: 'static>(&mut self, mut items: Vec<T>) -> Result<*const T> {
        if items.is_empty() {
            return Ok(std::ptr::null());
        }
        let first = items.as_mut_ptr();
        buffer::push(&mut self.0, Box::new(items))?;
        Ok(first)
    }

    pub(super) fn array<T: 'static>(&mut self, items: impl IntoIterator<Item = T>) -> Result<*const T> {
        self.keep(buffer::collect(items)?)
    }

    /// An array whose items have parts of their own.
    pub(super) fn nested<S, T: 'static>(
        &mut self,
        sources: impl IntoIterator<Item = S>,
        convert: impl Fn(&mut Self, S) -> Result<T>,
    ) -> Result<*const T> {
        let mut items = Vec::new();
        for source in sources {
            buffer::push(&mut items, convert(self, source)?)?;
        }
        self.keep(items)
    }

    pub(super) fn indexes(&mut self, items: &[usize]) -> Result<rfms_indexes> {
        Ok(rfms_indexes { count: items.len(), items: self.array(items.iter().copied())? })
    }

    pub(super) fn text(&mut self, text: &str) -> Result<*const c_char> {
        Ok(self.array(without_nul(text).bytes().chain([0]))?.cast())
    }

    pub(super) fn optional_text(&mut self, text: Option<&str>) -> Result<*const c_char> {
        text.map_or(Ok(std::ptr::null()), |text| self.text(text))
    }

    pub(super) fn strings(&mut self, texts: impl IntoIterator<Item: AsRef<str>>) -> Result<rfms_strings> {
        let (mut joined, mut starts) = (Vec::new(), Vec::new());
        for text in texts {
            let text = without_nul(text.as_ref());
            buffer::push(&mut starts, joined.len())?;
            buffer::reserve(&mut joined, text.len() + 1)?;
            joined.extend(text.bytes().chain([0]));
        }
        let joined = self.keep(joined)?.cast::<c_char>();
        let items = self.array(starts.iter().map(|&start| joined.wrapping_add(start)))?;
        Ok(rfms_strings { count: starts.len(), items })
    }
}

/// C would take a NUL for the end of the text.
pub(super) fn without_nul(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}

pub(super) fn or_nan(figure: Option<f64>) -> f64 {
    figure.unwrap_or(f64::NAN)
}

/// The text of the page that `Page::$kind` makes about a dataset. The embedded build has no pages.
macro_rules! page {
    ($dataset:expr, $kind:ident($($argument:expr),+)) => {{
        #[cfg(feature = "io")]
        let html = Some($crate::ffi::report::html(&$crate::report::Page::$kind($($argument),+), $dataset));
        #[cfg(not(feature = "io"))]
        let html: Option<String> = None;
        html
    }};
}
pub(super) use page;
