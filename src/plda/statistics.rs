//! The covariances that a model is estimated from.

use crate::Result;
use crate::data::ClassOrder;
use crate::exec::{Exec, buffer};
use crate::linalg::{Scatter, WithinClasses};

/// What the transformed rows say about their classes, who are people.
pub(crate) struct Statistics {
    /// Columns × columns: the covariance of a row about its person's true mean.
    pub(super) within: Vec<f64>,
    /// Columns × columns: the covariance of the people's means.
    pub(super) between: Vec<f64>,
    pub(super) centre: Vec<f64>,
    /// Classes × columns. A class without weight has zeros.
    pub(crate) means: Vec<f32>,
    pub(crate) class_weights: Vec<f64>,
    /// The independent samples behind each class's mean: its rows, or its sessions.
    pub(crate) samples: Vec<u64>,
    /// For each column, the part of the within-person variance that a session's rows share. Empty without sessions.
    pub(super) session_variances: Vec<f64>,
}

impl Statistics {
    /// Of rows that are taken to be independent. `labels` are below `classes`, and a row of weight 0 is absent.
    pub(crate) fn of_rows(
        cells: &[f32],
        labels: &[u32],
        classes: usize,
        weights: &[f64],
        exec: &Exec,
    ) -> Result<Self> {
        let mut samples = buffer::filled(0, classes)?;
        for (&class, &weight) in labels.iter().zip(weights) {
            samples[class as usize] += u64::from(weight > 0.0);
        }
        let Scatter { class_weights, means, centre, mut within, mut between } =
            Scatter::of(cells, cells.len() / labels.len(), labels, classes, Some(weights), exec)?;
        let (rows, people) = (samples.iter().sum::<u64>(), samples.iter().filter(|&&rows| rows > 0).count());
        let weight: f64 = class_weights.iter().sum();
        let free_weight = weight * (rows - people as u64).max(1) as f64 / rows as f64;
        within.iter_mut().for_each(|cell| *cell /= free_weight);
        between.iter_mut().for_each(|cell| *cell /= weight);
        Ok(Self { within, between, centre, means, class_weights, samples, session_variances: Vec::new() })
    }

    /// Of rows in `sessions`, each of which belongs to one class. This is the analysis of variance of a nested
    /// design, by unweighted means: a long session counts as much as a short one.
    pub(crate) fn of_sessions(
        cells: &[f32],
        (labels, sessions): (&[u32], &[u32]),
        classes: usize,
        weights: &[f64],
        exec: &Exec,
    ) -> Result<Self> {
        let (columns, order) = (cells.len() / labels.len(), ClassOrder::new(sessions)?);
        let cell = |position: usize, column: usize| cells[order.rows[position] * columns + column];
        let of_rows = WithinClasses::of(&order, columns, cell, |at| weights[order.rows[at]], true, exec)?;
        let owners = buffer::collect(order.spans().map(|(_, span)| labels[order.rows[span.start]]))?;
        let lengths = || order.spans().map(|(_, span)| span.len() as f64);
        let mean_weights =
            buffer::collect(of_rows.weights.iter().zip(lengths()).map(|(sum, rows)| sum / rows))?;
        let mut statistics = Self::of_rows(&of_rows.means, &owners, classes, &mean_weights, exec)?;

        // A session's mean already varies by this share of a row's own variance.
        let in_means = lengths().map(f64::recip).sum::<f64>() / owners.len() as f64;
        let unbiased = labels.len() as f64 / (labels.len() - owners.len()).max(1) as f64;
        for (within, own) in statistics.within.iter_mut().zip(&of_rows.scatter) {
            *within += (1.0 - in_means) * unbiased * own;
        }
        let diagonal = (0..columns).map(|column| column * (columns + 1));
        statistics.session_variances =
            diagonal.map(|at| statistics.within[at] - unbiased * of_rows.scatter[at]).collect();
        Ok(statistics)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::exec::random;

    #[test]
    fn the_three_variances_are_found_in_sessions_of_unequal_length() {
        let mut random = random::stream(1, &[]);
        let mut normal = |deviation: f32| deviation * random.sample::<f32, _>(StandardNormal);
        let (mut cells, mut labels, mut sessions) = (Vec::new(), Vec::new(), Vec::new());
        for person in 0..3000 {
            let own = normal(2.0);
            for session in 3 * person..3 * person + 3 {
                let shared = normal(0.5);
                for _ in 0..1 + session % 7 {
                    cells.push(own + shared + normal(1.0));
                    labels.push(person);
                    sessions.push(session);
                }
            }
        }
        let weights = vec![1.0; cells.len()];
        let found =
            Exec::inline(|exec| Statistics::of_sessions(&cells, (&labels, &sessions), 3000, &weights, exec));
        let Statistics { within, between, session_variances, .. } = found.unwrap();
        assert!((within[0] - 1.25).abs() < 0.04 && (session_variances[0] - 0.25).abs() < 0.04, "{within:?}");
        assert!((between[0] - 4.2).abs() < 0.3, "{between:?}");
    }
}
