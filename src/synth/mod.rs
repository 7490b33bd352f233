//! Data with many classes and many weak, overlapping features, after BiometricBlender's model.
//!
//! A few hidden features tell the classes apart. Each column blends some of them with noise.

mod blend;
mod hidden;
mod options;

pub use options::{BlendingMode, Distribution, SynthOptions, UsefulnessScheme};

use crate::exec::{Exec, buffer, random};
use crate::{Dataset, Labels, Matrix, Monitor, Order, Result, Stage};

/// Generated data, and the truth about it.
#[derive(Clone)]
pub struct Synthetic {
    /// Single-precision features, with the rows of class 0 first, then those of class 1, and so on.
    pub dataset: Dataset<'static>,
    /// For each column, from 0 to 1: the usefulness of its hidden features, summed with their shares
    /// in the column. Noise counts as 0.
    pub usefulness: Vec<f64>,
}

/// Generates a dataset.
pub fn synth(options: &SynthOptions, monitor: &Monitor) -> Result<Synthetic> {
    const HIDDEN: u64 = 0;
    const VISIBLE: u64 = 1;
    options.check()?;
    let (rows, columns) = (options.rows(), options.n_features_out);
    let stream = |layer, feature: usize| random::stream(options.run.random_seed, &[layer, feature as u64]);
    let mut features = buffer::table(rows, options.hidden_features())?;
    let mut cells = buffer::table(rows, columns)?;
    let mut usefulness = buffer::filled(0.0, columns)?;

    Exec::run(options.run.threads, cells.len() + features.len(), monitor, |exec| {
        exec.stage(Stage::Generating, options.hidden_features() + columns)?;
        let draw_hidden = |(): &mut (), (feature, values): (usize, &mut [f32])| {
            hidden::draw(options, feature, &mut stream(HIDDEN, feature), values)?;
            blend::prepare(options.blending_mode, values);
            exec.advance(1)
        };
        exec.for_each(features.chunks_exact_mut(rows).enumerate(), || Ok(()), draw_hidden)?;
        let draw_visible = |(): &mut (), (column, (values, usefulness)): (usize, (&mut [f32], &mut f64))| {
            *usefulness = blend::draw(options, &features, &mut stream(VISIBLE, column), values)?;
            exec.advance(1)
        };
        exec.for_each(cells.chunks_exact_mut(rows).zip(&mut usefulness).enumerate(), || Ok(()), draw_visible)
    })?;

    let labels = buffer::collect((0..rows).map(|row| (row / options.n_samples_per_class) as i64))?;
    let dataset = Dataset::new(Matrix::from_vec(cells, rows, columns, Order::ColumnMajor)?)?;
    Ok(Synthetic { dataset: dataset.with_labels(Labels::from_integers(&labels)?)?, usefulness })
}
