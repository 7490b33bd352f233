//! Buffers that grow with the input. Running out of memory is an error here, never an abort.

use crate::{Error, Result};

/// Makes room for `extra` more items.
pub(crate) fn reserve<T>(buffer: &mut Vec<T>, extra: usize) -> Result<()> {
    let wanted = buffer.len().saturating_add(extra);
    buffer.try_reserve(extra).map_err(|_| out_of_memory(wanted.saturating_mul(size_of::<T>())))
}

#[cold]
pub(crate) fn out_of_memory(bytes: usize) -> Error {
    Error::Resources(format!("out of memory: cannot allocate {bytes} bytes"))
}

pub(crate) fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, capacity)?;
    prefer_huge_pages(&mut buffer);
    Ok(buffer)
}

/// Asks Linux for huge pages under a large buffer that is not yet written. They are mapped sooner, and random
/// reads wait less for their addresses.
#[inline]
pub(crate) fn prefer_huge_pages<T>(buffer: &mut Vec<T>) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let (start, bytes) = (buffer.as_mut_ptr().cast::<u8>(), buffer.capacity() * size_of::<T>());
        let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
        let length = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: the range is whole pages of the buffer, and the advice leaves their contents as they are.
            unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = buffer;
}

pub(crate) fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut buffer = with_capacity(len)?;
    buffer.resize(len, value);
    Ok(buffer)
}

/// A `rows` × `columns` table of default values.
pub(crate) fn table<T: Clone + Default>(rows: usize, columns: usize) -> Result<Vec<T>> {
    filled(T::default(), rows.saturating_mul(columns))
}

/// Lengthens `buffer` to at least `len`.
pub(crate) fn grow<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> Result<()> {
    if len > buffer.len() {
        reserve(buffer, len - buffer.len())?;
        buffer.resize(len, T::default());
    }
    Ok(())
}

#[inline]
pub(crate) fn push<T>(buffer: &mut Vec<T>, item: T) -> Result<()> {
    if buffer.len() == buffer.capacity() {
        reserve(buffer, 1)?;
    }
    buffer.push(item);
    Ok(())
}

pub(crate) fn collect<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let mut items = items.into_iter();
    let (at_least, at_most) = items.size_hint();
    let mut buffer = with_capacity(at_least)?;
    if at_most == Some(at_least) {
        buffer.extend(items);
    } else {
        items.try_for_each(|item| push(&mut buffer, item))?;
    }
    Ok(buffer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_impossible_size_is_an_error() {
        assert!(matches!(table::<f64>(usize::MAX / 2, 3), Err(Error::Resources(_))));
    }
}
