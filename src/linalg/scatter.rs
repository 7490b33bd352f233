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
        exec.check_for(labels.len())?;
        let order = ClassOrder::new(labels)?;
        let cell = |position: usize, column: usize| cells[order.rows[position] * columns + column];
        let weight = |position: usize| weights.map_or(1.0, |weights| weights[order.rows[position]]);
        let present = WithinClasses::of(&order, columns, cell, weight, false, exec)?;

        let total = present.weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let mut class_weights = buffer::filled(0.0, classes)?;
        let mut means = buffer::table(classes, columns)?;
        let mut centre = buffer::filled(0.0, columns)?;
        for (place, &(class, _)) in order.ends.iter().enumerate() {
            let own = &present.means[place * columns..][..columns];
            class_weights[class as usize] = present.weights[place];
            means[class as usize * columns..][..columns].copy_from_slice(own);
            for (sum, &mean) in centre.iter_mut().zip(own) {
                *sum += present.weights[place] * f64::from(mean);
            }
        }
        for sum in &mut centre {
            *sum /= total;
        }

        let class_offset = |class: usize, out: &mut [f32]| {
            let scale = class_weights[class].sqrt();
            for ((out, &mean), centre) in out.iter_mut().zip(&means[class * columns..]).zip(&centre) {
                *out = (scale * (f64::from(mean) - centre)) as f32;
            }
        };
        let between = gram(classes, columns, &class_offset, exec)?;
        Ok(Self { class_weights, means, centre, within: present.scatter, between })
    }
}

/// The classes that have rows: their weights and means, and the scatter of the rows about those means.
pub(crate) struct WithinClasses {
    pub(crate) weights: Vec<f64>,
    /// Classes × columns.
    pub(crate) means: Vec<f32>,
    /// Columns × columns.
    pub(crate) scatter: Vec<f64>,
}

impl WithinClasses {
    /// `cell` and `weight` take a position in `order`. If `as_covariance`, the scatter is divided by the total weight.
    pub(crate) fn of(
        order: &ClassOrder,
        columns: usize,
        cell: impl Fn(usize, usize) -> f32 + Sync,
        weight: impl Fn(usize) -> f64 + Sync,
        as_covariance: bool,
        exec: &Exec,
    ) -> Result<Self> {
        /// Columns that are summed side by side, which suits cells stored by row as well as by column.
        const STRIP: usize = 16;
        let weights = buffer::collect(order.spans().map(|(_, span)| span.map(&weight).sum::<f64>()))?;
        let mut means = buffer::table(weights.len(), columns)?;
        let classes = order.spans().zip(&weights).zip(means.chunks_mut(columns.max(1)));
        exec.for_each(
            classes,
            || Ok(()),
            |(), (((_, span), total), means)| {
                for (strip, means) in means.chunks_mut(STRIP).enumerate() {
                    let mut sums = [0.0; STRIP];
                    for position in span.clone() {
                        let weight = weight(position);
                        for (offset, sum) in sums[..means.len()].iter_mut().enumerate() {
                            *sum += weight * f64::from(cell(position, strip * STRIP + offset));
                        }
                    }
                    for (mean, sum) in means.iter_mut().zip(sums) {
                        *mean = (sum / total.max(f64::MIN_POSITIVE)) as f32;
                    }
                    exec.check_for(span.len())?;
                }
                Ok(())
            },
        )?;

        let divisor = if as_covariance { weights.iter().sum() } else { 1.0 };
        let residuals = |position: usize, out: &mut [f32]| {
            let class = order.ends.partition_point(|&(_, end)| end <= position);
            let scale = (weight(position) / divisor).sqrt() as f32;
            for (column, (out, mean)) in out.iter_mut().zip(&means[class * columns..][..columns]).enumerate()
            {
                *out = (cell(position, column) - mean) * scale;
            }
        };
        let scatter = gram(order.rows.len(), columns, &residuals, exec)?;
        Ok(Self { weights, means, scatter })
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
