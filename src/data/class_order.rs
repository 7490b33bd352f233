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
        let mut starts = buffer::filled(0, classes.iter().max().map_or(0, |&last| last as usize + 1))?;
        classes.iter().for_each(|&class| starts[class as usize] += 1);
        let (mut ends, mut end) = (Vec::new(), 0);
        for (class, count) in (0..).zip(&mut starts).filter(|(_, count)| **count > 0) {
            end += std::mem::replace(count, end);
            buffer::push(&mut ends, (class, end))?;
        }
        let mut rows = buffer::filled(0, classes.len())?;
        for (row, &class) in classes.iter().enumerate() {
            rows[starts[class as usize]] = row;
            starts[class as usize] += 1;
        }
        Ok(Self { rows, ends })
    }

    /// Each class, with its positions.
    pub(crate) fn spans(&self) -> impl Iterator<Item = (u32, std::ops::Range<usize>)> + Clone {
        self.ends.iter().scan(0, |start, &(class, end)| Some((class, std::mem::replace(start, end)..end)))
    }
}
