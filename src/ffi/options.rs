//! What all option handles share. Each exports these under its own name, in a function of one line that is
//! written out because cbindgen does not expand macros.

use std::ffi::c_char;
use std::fmt::Display;
use std::ops::{Deref, DerefMut};

use super::args::{required, text};
use super::error::{give, guard, rfms_error, rfms_status};
use super::record::{free, record};
use crate::Options;

/// One option.
#[repr(C)]
pub struct rfms_option {
    /// Its name, such as "n-trees": the command's flag without the dashes in front.
    pub key: *const c_char,
    /// Its value, as `_set` takes it.
    pub value: *const c_char,
    /// The form of a value, such as "N|auto" or "gini|entropy".
    pub syntax: *const c_char,
    /// The range of a number, such as "at least 1". Empty if there is none.
    pub range: *const c_char,
    /// What it does.
    pub help: *const c_char,
}

/// A record: every option of a handle, with its value at the time.
#[repr(C)]
pub struct rfms_option_list {
    pub count: usize,
    pub items: *const rfms_option,
}

/// The value of the option `key`, or NULL if there is no such option. It lasts as long as the list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_option_list_get(
    list: Option<&rfms_option_list>,
    key: *const c_char,
) -> *const c_char {
    let find = || {
        let (list, key) = (list?, text(key, "key").ok()?);
        let mut options = (0..list.count).map(|index| &*list.items.add(index));
        options.find(|option| text(option.key, "key").is_ok_and(|known| known == key))
    };
    find().map_or(std::ptr::null(), |option| option.value)
}

/// Frees the record.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rfms_option_list_free(list: *mut rfms_option_list) {
    free(list);
}

/// Lets the functions below reach the options inside a handle.
macro_rules! holds {
    ($handle:ty => $options:ty) => {
        impl std::ops::Deref for $handle {
            type Target = $options;
            fn deref(&self) -> &$options {
                &self.0
            }
        }

        impl std::ops::DerefMut for $handle {
            fn deref_mut(&mut self) -> &mut $options {
                &mut self.0
            }
        }
    };
}
pub(super) use holds;

pub(super) fn or_default<O: Options + Clone>(options: Option<&impl Deref<Target = O>>) -> O {
    options.map_or_else(O::default, |options| O::clone(options))
}

pub(super) unsafe fn set(
    options: Option<&mut impl DerefMut<Target: Options>>,
    key: *const c_char,
    value: *const c_char,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || required(options, "options")?.set(text(key, "key")?, text(value, "value")?))
}

/// A number's text is exact, so a typed setter gets the checks and messages of [`set`].
pub(super) unsafe fn set_number(
    options: Option<&mut impl DerefMut<Target: Options>>,
    key: &str,
    value: impl Display,
    error: *mut *mut rfms_error,
) -> rfms_status {
    guard(error, || required(options, "options")?.set(key, &value.to_string()))
}

pub(super) unsafe fn list<O: Options + Clone>(
    options: Option<&impl Deref<Target = O>>,
    list: *mut *mut rfms_option_list,
    error: *mut *mut rfms_error,
) -> rfms_status {
    give(list, error, || {
        let specs = or_default(options).specs();
        record(|parts| {
            let items = parts.nested(&specs, |parts, spec| {
                Ok(rfms_option {
                    key: parts.text(&spec.key)?,
                    value: parts.text(&spec.value)?,
                    syntax: parts.text(&spec.syntax)?,
                    range: parts.text(&spec.range)?,
                    help: parts.text(&spec.help)?,
                })
            })?;
            Ok(rfms_option_list { count: specs.len(), items })
        })
    })
}
