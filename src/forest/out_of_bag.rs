//! Scores of rows from the trees that did not see them.

use crate::Result;
use crate::data::{Batches, ClassOrder, Panel};
use crate::exec::{Exec, Stage, buffer};
use crate::serve::{self, Forest, Shares, Votes, Walker};
use crate::tree::Sampler;

/// What a forest knows about the rows that its trees left out.
pub(crate) enum OutOfBag {
    NotWanted,
    /// Each tree took every row.
    EveryRowTaken,
    /// Weights put some class's rows into too many of the trees.
    TooFew,
    Scores(HeldOutShares),
}

/// How well the trees' draws leave each class out of bag.
#[derive(Clone, Copy)]
pub(super) enum Coverage {
    Ample,
    /// The scores of some class would rest on few trees, or on its lighter rows.
    Thin,
    /// A tree is not expected to leave out any row of this class.
    Lacks(u32),
}

impl Coverage {
    /// `weights` say how much each row counts in a rate.
    pub(super) fn of(sampler: &Sampler, order: &ClassOrder, weights: Option<&[f64]>) -> Result<Self> {
        /// A third of the share of the trees that a plain bootstrap leaves a row out of.
        const FEWEST_TREES: f64 = 0.12;
        /// The share of a class's weight that may have fewer.
        const MOST_THIN: f64 = 0.05;
        let Some(shares) = sampler.uneven_out_of_bag_shares()? else { return Ok(Self::Ample) };
        let weight = |position: usize| weights.map_or(1.0, |weights| weights[order.rows[position]]);
        let mut coverage = Self::Ample;
        for (class, span) in order.spans() {
            let thin: f64 =
                span.clone().filter(|&position| shares[position] < FEWEST_TREES).map(weight).sum();
            if thin > MOST_THIN * span.clone().map(weight).sum::<f64>() {
                if shares[span].iter().sum::<f64>() < 1.0 {
                    return Ok(Self::Lacks(class));
                }
                coverage = Self::Thin;
            }
        }
        Ok(coverage)
    }
}

/// The rows, in class order, that a tree saw, or whose group or copy it saw.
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
pub(crate) struct HeldOutShares {
    /// Each scored row, with the number of its shares.
    rows: Vec<(usize, usize)>,
    shares: Vec<(u32, f64)>,
}

impl HeldOutShares {
    pub(crate) fn worth_keeping(shares: Shares) -> impl Iterator<Item = (u32, f64)> {
        let negligible = if shares.all.len() > 16 { 1e-5 } else { 0.0 };
        shares.iter().filter(move |it| it.1 > negligible).map(|(class, share)| (class as u32, share))
    }

    pub(crate) fn push(&mut self, row: usize, shares: impl IntoIterator<Item = (u32, f64)>) -> Result<()> {
        let start = self.shares.len();
        for share in shares {
            buffer::push(&mut self.shares, share)?;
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
) -> Result<HeldOutShares> {
    let batches = forest.batches(Batches::for_threads(panel, forest.rows_at_a_time(), exec))?;
    let mut parts = buffer::collect((0..batches.count()).map(|_| HeldOutShares::default()))?;
    exec.stage(Stage::Validating, panel.rows())?;
    batches.run(
        parts.iter_mut(),
        || {
            Ok((
                Walker::new(forest, batches.dense_rows())?,
                [Votes::new(forest.classes(), forest.has_sparse_votes())?],
            ))
        },
        |(walker, votes), batch, part| {
            let unseen = |tree: usize, row: usize| bags[tree].lacks(batch.rows.start + row);
            serve::predict_in_parts(forest, walker, &batch, unseen, votes, |row, votes| {
                part.push(order.rows[batch.rows.start + row], HeldOutShares::worth_keeping(votes[0].shares()))
            })?;
            exec.advance(batch.rows.len())
        },
        exec,
    )?;
    let mut all = HeldOutShares::default();
    for part in parts {
        all.append(part)?;
    }
    Ok(all)
}
