//! Classes whose rows were repeated. Where columns have few values, no single set of identical rows shows that.

use rand::seq::SliceRandom;

use super::Dataset;
use super::copies::{CELLS_A_LOAD, key_of, mix};
use crate::Result;
use crate::exec::random::{self, Random};
use crate::exec::{Exec, buffer};

/// With fewer different rows, a class can look repeated by chance.
const FEWEST_DIFFERENT: usize = 16;
/// The cells of a small table that was filled by design have fewer different sizes than this.
const FEWEST_SIZES: usize = 4;
/// How much more clumped than the other rows a class must be.
const CLUMPED: f64 = 1.5;
/// A set of this many times its class's median size holds several originals.
const SEVERAL: usize = 4;

impl Dataset<'_> {
    /// For each class that was oversampled, how many of its identical rows to keep together.
    /// `sets` are all the sets of identical rows.
    pub(super) fn oversampling(
        &self,
        sets: &[Vec<usize>],
        is_small_table: bool,
        columns: &[usize],
        exec: &Exec,
    ) -> Result<Vec<Option<usize>>> {
        let classes = self.required_labels()?.indexes();
        let mut random = random::stream(0, &[]);
        let mut shuffled = buffer::collect(0..self.rows())?;
        shuffled.shuffle(&mut random);
        let mut rows_of_class = buffer::filled(Vec::new(), self.required_labels()?.classes().count())?;
        for &row in &shuffled {
            buffer::push(&mut rows_of_class[classes[row] as usize], row)?;
        }

        let mut together = buffer::filled(None, rows_of_class.len())?;
        for (class, mut sizes) in self.sizes_by_class(sets)?.into_iter().enumerate() {
            if sizes.len() < FEWEST_DIFFERENT {
                continue;
            }
            sizes.sort_unstable();
            let (factor, median) = (sizes.iter().copied().fold(0, gcd), sizes[sizes.len() / 2]);
            if factor > 1 && (!is_small_table || sizes.chunk_by(usize::eq).count() >= FEWEST_SIZES) {
                together[class] = Some(factor);
            } else if median > 1 && !is_small_table {
                // The other rows show how much of the clumping is that of columns which go together.
                let own = &rows_of_class[class];
                let others = shuffled.iter().copied().filter(|&row| classes[row] as usize != class);
                let others = buffer::collect(others.take(own.len()))?;
                let mut clumping = |rows| self.clumping(rows, columns, &mut random, exec);
                if others.len() >= FEWEST_DIFFERENT
                    && clumping(&own[..others.len()])? >= CLUMPED * clumping(&others)?
                {
                    together[class] = Some(SEVERAL * median);
                }
            }
        }
        Ok(together)
    }

    /// For each class, how often it has each of its different rows.
    fn sizes_by_class(&self, sets: &[Vec<usize>]) -> Result<Vec<Vec<usize>>> {
        let labels = self.required_labels()?;
        let mut keys = buffer::collect(labels.indexes().iter().copied().zip(0..))?;
        for set in sets {
            for &row in set {
                keys[row].1 = set[0];
            }
        }
        keys.sort_unstable();
        let mut sizes = buffer::filled(Vec::new(), labels.classes().count())?;
        for run in keys.chunk_by(|a, b| a == b) {
            buffer::push(&mut sizes[run[0].0 as usize], run.len())?;
        }
        Ok(sizes)
    }

    /// How many times as many different rows there are among `rows` once each column is shuffled.
    fn clumping(&self, rows: &[usize], columns: &[usize], random: &mut Random, exec: &Exec) -> Result<f64> {
        let mut rows = buffer::collect(rows.iter().copied())?;
        rows.sort_unstable();
        let (mut given, mut shuffled) = (buffer::filled(0, rows.len())?, buffer::filled(0, rows.len())?);
        let mut cells = buffer::filled(0.0, rows.len())?;
        let mix_into = |hashes: &mut [u64], cells: &[f64]| {
            for (hash, &cell) in hashes.iter_mut().zip(cells) {
                *hash = mix(*hash ^ key_of(cell));
            }
        };
        for columns in columns.chunks(CELLS_A_LOAD.div_ceil(rows.len())) {
            let panel = self.panel_at(&rows, columns, exec)?;
            for column in 0..columns.len() {
                panel.read_columns(column..column + 1, &mut cells);
                mix_into(&mut given, &cells);
                cells.shuffle(random);
                mix_into(&mut shuffled, &cells);
            }
            exec.advance(0)?;
        }
        let different = |mut hashes: Vec<u64>| {
            hashes.sort_unstable();
            hashes.chunk_by(u64::eq).count() as f64
        };
        Ok(different(shuffled) / different(given))
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
