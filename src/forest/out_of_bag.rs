//! Scores of rows from the trees that did not see them.

use super::{Forest, Walker};
use crate::Result;
use crate::data::Panel;
use crate::exec::{Exec, Stage, buffer};
use crate::tree::ClassOrder;

/// The rows, in class order, that a tree saw or whose group it saw.
#[derive(Default)]
pub(super) struct Bag(Vec<u64>);

impl Bag {
    pub(super) fn new(draws: &[u32]) -> Result<Self> {
        let word =
            |draws: &[u32]| draws.iter().rev().fold(0, |word, &draws| word << 1 | u64::from(draws > 0));
        buffer::collect(draws.chunks(64).map(word)).map(Self)
    }

    #[inline]
    pub(super) fn lacks(&self, position: usize) -> bool {
        self.0[position / 64] >> (position % 64) & 1 == 0
    }
}

/// Class shares of rows from models that did not see them. Shares of next to nothing are not kept.
#[derive(Default)]
pub(crate) struct HeldOut {
    /// Each scored row, with the number of its shares.
    rows: Vec<(usize, usize)>,
    shares: Vec<(u32, f64)>,
}

impl HeldOut {
    pub(crate) fn push(&mut self, row: usize, shares: &[f64]) -> Result<()> {
        let start = self.shares.len();
        let negligible = if shares.len() > 16 { 1e-5 } else { 0.0 };
        for (class, &share) in shares.iter().enumerate().filter(|(_, share)| **share > negligible) {
            buffer::push(&mut self.shares, (class as u32, share))?;
        }
        buffer::push(&mut self.rows, (row, self.shares.len() - start))
    }

    pub(crate) fn append(&mut self, mut other: Self) -> Result<()> {
        buffer::reserve(&mut self.rows, other.rows.len())?;
        buffer::reserve(&mut self.shares, other.shares.len())?;
        self.rows.append(&mut other.rows);
        self.shares.append(&mut other.shares);
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    /// Each row, with its classes and their shares.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, &[(u32, f64)])> {
        self.rows.iter().scan(0, |end, &(row, len)| {
            *end += len;
            Some((row, &self.shares[*end - len..*end]))
        })
    }
}

/// Rows that every tree saw are left out. `panel` is in class order.
pub(super) fn out_of_bag(
    forest: &Forest,
    bags: &[Bag],
    panel: &Panel,
    order: &ClassOrder,
    exec: &Exec,
) -> Result<HeldOut> {
    let at_a_time = forest.rows_at_a_time();
    exec.stage(Stage::Validating, panel.rows())?;
    let parts = exec.map(
        panel.rows().div_ceil(at_a_time),
        || {
            Ok((
                Walker::new(forest, at_a_time)?,
                buffer::table(at_a_time, forest.columns)?,
                buffer::filled(0.0, forest.classes)?,
            ))
        },
        |(walker, cells, shares), part| {
            let positions = part * at_a_time..panel.rows().min((part + 1) * at_a_time);
            let cells = &mut cells[..positions.len() * forest.columns];
            panel.read_rows(positions.clone(), cells);
            let mut held_out = HeldOut::default();
            let unseen = |tree: usize, row: usize| bags[tree].lacks(positions.start + row);
            for (leaves, &row) in
                walker.find_leaves(forest, cells, unseen).zip(&order.rows[positions.clone()])
            {
                if forest.tally(leaves, shares) {
                    held_out.push(row, shares)?;
                }
            }
            exec.advance(positions.len())?;
            Ok(held_out)
        },
    )?;
    let mut all = HeldOut::default();
    parts.into_iter().try_for_each(|part| all.append(part))?;
    Ok(all)
}
