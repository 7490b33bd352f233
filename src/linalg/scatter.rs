//! How rows spread within their classes, and how the classes spread.

use super::gram;
use crate::Result;
use crate::data::ClassOrder;
use crate::exec::{Exec, buffer};

/// Weighted sums of outer products, not divided by anything. `within + between` is the total scatter.
pub(crate) struct Scatter {
    /// The weight of each class's rows.
    pub(crate) class_weights: Vec<f64>,
    /// Classes × columns. A class without weight has zeros.
    pub(crate) means: Vec<f32>,
    /// The mean of all rows.
    pub(crate) centre: Vec<f64>,
    /// Columns × columns: rows about their class's mean.
    pub(crate) within: Vec<f64>,
    /// Columns × columns: class means about the centre, each counted by its class's weight.
    pub(crate) between: Vec<f64>,
}

impl Scatter {
    /// `cells` holds one row of `columns` finite values for each of `labels`, which are below `classes`.
    pub(crate) fn of(
        cells: &[f32],
        columns: usize,
        labels: &[u32],
        classes: usize,
        weights: Option<&[f64]>,
        exec: &Exec,
    ) -> Result<Self> {
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let row_of = |row: usize| &cells[row * columns..][..columns];

        exec.check_for(labels.len())?;
        let order = ClassOrder::new(labels)?;
        let mut class_weights = buffer::filled(0.0, classes)?;
        let mut means = buffer::table(classes, columns)?;
        let mut centre = buffer::filled(0.0, columns)?;
        let mut sums = buffer::filled(0.0, columns)?;
        for (class, span) in order.spans() {
            let class = class as usize;
            sums.fill(0.0);
            for &row in &order.rows[span] {
                let weight = weight(row);
                class_weights[class] += weight;
                sums.iter_mut().zip(row_of(row)).for_each(|(sum, &x)| *sum += weight * f64::from(x));
                exec.check_at(row)?;
            }
            let total = class_weights[class].max(f64::MIN_POSITIVE);
            means[class * columns..]
                .iter_mut()
                .zip(&sums)
                .for_each(|(mean, sum)| *mean = (sum / total) as f32);
            centre.iter_mut().zip(&sums).for_each(|(centre, sum)| *centre += sum);
        }
        let total = class_weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        centre.iter_mut().for_each(|centre| *centre /= total);

        let mean_of = |class: usize| &means[class * columns..][..columns];
        let row_offset = |row: usize, out: &mut [f32]| {
            let scale = weight(row).sqrt() as f32;
            for ((out, x), mean) in out.iter_mut().zip(row_of(row)).zip(mean_of(labels[row] as usize)) {
                *out = scale * (x - mean);
            }
        };
        let class_offset = |class: usize, out: &mut [f32]| {
            let scale = class_weights[class].sqrt();
            for ((out, &mean), centre) in out.iter_mut().zip(mean_of(class)).zip(&centre) {
                *out = (scale * (f64::from(mean) - centre)) as f32;
            }
        };
        let within = gram(labels.len(), columns, &row_offset, exec)?;
        let between = gram(classes, columns, &class_offset, exec)?;
        Ok(Self { class_weights, means, centre, within, between })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_counts_as_copies_of_the_row() {
        let scatter = |cells: &[f32], labels: &[u32], weights| {
            Exec::inline(|exec| Scatter::of(cells, 2, labels, 3, weights, exec)).unwrap()
        };
        let weighted = scatter(&[0.0, 0.0, 5.0, 10.0, 7.0, 2.0], &[0, 0, 2], Some(&[4.0, 1.0, 1.0]));
        assert_eq!(weighted.class_weights, [5.0, 0.0, 1.0]);
        assert_eq!(weighted.means, [1.0, 2.0, 0.0, 0.0, 7.0, 2.0]);
        assert_eq!(weighted.centre, [2.0, 2.0]);
        assert_eq!(weighted.within, [20.0, 40.0, 40.0, 80.0]);
        assert!((weighted.between[0] - 30.0).abs() < 1e-5 && weighted.between[1..] == [0.0; 3]);

        let cells = [&[0.0; 8][..], &[5.0, 10.0, 7.0, 2.0]].concat();
        let copied = scatter(&cells, &[0, 0, 0, 0, 0, 2], None);
        assert_eq!((copied.within, copied.between), (weighted.within, weighted.between));
    }
}
