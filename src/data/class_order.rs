//! Rows sorted by class.

use crate::Result;
use crate::exec::buffer;

/// Trees keep this order in every node, so a class is always one run.
pub(crate) struct ClassOrder {
    /// The row at each position.
    pub(crate) rows: Vec<usize>,
    /// Each class that has rows, with the position after its last.
    pub(crate) ends: Vec<(u32, usize)>,
}

impl ClassOrder {
    pub(crate) fn new(classes: &[u32]) -> Result<Self> {
        let mut keyed =
            buffer::collect(classes.iter().zip(0_u64..).map(|(&class, row)| u64::from(class) << 32 | row))?;
        keyed.sort_unstable();
        let mut end = 0;
        let ends = buffer::collect(keyed.chunk_by(|a, b| a >> 32 == b >> 32).map(|run| {
            end += run.len();
            ((run[0] >> 32) as u32, end)
        }))?;
        Ok(Self { rows: buffer::collect(keyed.iter().map(|&item| item as u32 as usize))?, ends })
    }

    /// Each class, with its positions.
    pub(crate) fn spans(&self) -> impl Iterator<Item = (u32, std::ops::Range<usize>)> + Clone {
        self.ends.iter().scan(0, |start, &(class, end)| Some((class, std::mem::replace(start, end)..end)))
    }
}
