//! One fold's held-out people, embedded by the model of that fold: their templates, probes and scores.

use super::folds::HeldOut;
use super::training_set::TrainingSet;
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::matcher::constants::SPREAD_ROWS;
use crate::matcher::embedding::{Embedder, Embedding, Embeddings};
use crate::matcher::likelihood::{Likelihood, ProbeSize, Probes, Reference, TemplateMatrix, TemplateSize};
use crate::matcher::plda::Plda;
use crate::matcher::sizes::BATCH;
use crate::matcher::template::{Moments, Template};

pub(super) struct EmbeddedFold {
    pub(super) embedder: Embedder,
    rows: Embeddings,
    /// Each person's usable rows. Nobody has none.
    pub(super) people: Vec<Vec<usize>>,
    /// Each one's class.
    pub(super) classes: Vec<usize>,
    pub(super) usual_spread: Option<f64>,
    /// For each axis, the between-class and the within-class variance of these people.
    variances: Vec<(f32, f32)>,
}

/// Probes of one size, and the person that each is of.
#[derive(Default)]
pub(super) struct ProbeSet {
    values: Vec<f32>,
    squares: Vec<f32>,
    pub(super) owners: Vec<usize>,
}

impl ProbeSet {
    pub(super) fn get(&self) -> Probes<'_> {
        Probes { values: &self.values, squares: &self.squares }
    }
}

impl EmbeddedFold {
    pub(super) fn new(plda: Plda, kept: &TrainingSet, held: &HeldOut, exec: &Exec) -> Result<Self> {
        let embedder = Embedder { plda, limits: kept.limits() };
        let rows = embedder.many(&held.cells, exec)?;
        let (mut people, mut classes, mut first) = (Vec::new(), Vec::new(), 0);
        for (&class, &count) in held.people.iter().zip(&held.rows) {
            let mut usable = buffer::collect(
                (first..first + count).filter(|&row| rows.get(row).quality.unusual.is_none()),
            )?;
            // A duplicate row is no independent sample, and would make the thresholds optimistic.
            let bits = |row: usize| rows.get(row).point.iter().map(|x| x.to_bits());
            usable.sort_unstable_by(|&a, &b| bits(a).cmp(bits(b)).then(a.cmp(&b)));
            usable.dedup_by(|a, b| bits(*a).eq(bits(*b)));
            usable.sort_unstable();
            if !usable.is_empty() {
                people.push(usable);
                classes.push(class);
            }
            first += count;
        }
        let mut trial = Self { embedder, rows, people, classes, usual_spread: None, variances: Vec::new() };
        trial.measure_variances()?;
        Ok(trial)
    }

    fn measure_variances(&mut self) -> Result<()> {
        let rank = self.likelihood().rank();
        let (mut mean_squares, mut within) = (vec![0.0; rank], vec![0.0; rank]);
        let (mut degrees_of_freedom, mut mean_noise, mut spreads) = (0.0, 0.0, Vec::new());
        for rows in &self.people {
            let (moments, count) = (Moments::of(self.get(rows).map(|row| row.point))?, rows.len() as f32);
            for axis in 0..rank {
                mean_squares[axis] += moments.means[axis] * moments.means[axis];
                within[axis] += count * moments.variances[axis];
            }
            degrees_of_freedom += count - 1.0;
            mean_noise += count.recip();
            spreads.extend(Template::of(self.get(rows).take(SPREAD_ROWS), false)?.own_spread());
        }
        let axis = |(mean_squares, within): (f32, f32)| {
            let within = within / degrees_of_freedom.max(1.0);
            (((mean_squares - mean_noise * within) / self.people.len() as f32).max(0.0), within)
        };
        self.variances = mean_squares.into_iter().zip(within).map(axis).collect();
        self.usual_spread =
            Some(spreads.iter().sum::<f64>() / spreads.len() as f64).filter(|it| it.is_normal());
        Ok(())
    }

    pub(super) fn likelihood(&self) -> &Likelihood {
        &self.embedder.plda.likelihood
    }

    pub(super) fn get(&self, rows: &[usize]) -> impl Iterator<Item = Embedding<'_>> + Clone {
        rows.iter().map(|&row| self.rows.get(row))
    }

    /// A template of `rows`, rescaled to stand for one of `size` rows.
    pub(super) fn template(&self, rows: &[usize], size: usize) -> Result<Template> {
        let mut template = Template::of(self.get(rows), false)?;
        self.rescale_to_size(&mut template.mean, rows.len(), size);
        Ok(template)
    }

    /// That template, scored as one of `size` rows.
    pub(super) fn reference<'a>(&self, template: &'a Template, size: usize) -> Reference<'a> {
        Reference { template_size: TemplateSize::of(size as u64), ..template.reference(self.usual_spread) }
    }

    /// Adds up to `count` probes of consecutive `rows`. Too few rows are rescaled, as for a template.
    pub(super) fn add_probes(
        &self,
        set: &mut ProbeSet,
        owner: usize,
        rows: &[usize],
        size: ProbeSize,
        count: usize,
    ) -> Result<()> {
        let windows = rows.chunks_exact(size.rows().min(rows.len()));
        let step = windows.len().div_ceil(count);
        for rows in windows.step_by(step) {
            let mut moments = Moments::of(self.get(rows).map(|row| row.point))?;
            self.rescale_to_size(&mut moments.means, rows.len(), size.rows());
            let reliability =
                self.get(rows).map(|row| row.quality.reliability).sum::<f32>() / rows.len() as f32;
            buffer::reserve(&mut set.values, moments.means.len())?;
            buffer::reserve(&mut set.squares, moments.means.len())?;
            set.values.extend(moments.means.iter().map(|mean| reliability * mean));
            set.squares.extend(moments.means.iter().map(|mean| mean * mean));
            buffer::push(&mut set.owners, owner)?;
        }
        Ok(())
    }

    /// Calls `take` with each probe's person, and its scores against `templates` of so many `rows`.
    pub(super) fn compare(
        &self,
        (templates, rows): (&[Template], usize),
        (probes, size): (&ProbeSet, ProbeSize),
        exec: &Exec,
        mut take: impl FnMut(usize, &[f64]) -> Result<()>,
    ) -> Result<()> {
        if templates.is_empty() {
            return Ok(());
        }
        let matrix = TemplateMatrix::new(
            self.likelihood(),
            templates.iter().map(|it| self.reference(it, rows)),
            size,
        )?;
        let mut scores = buffer::table(BATCH, templates.len())?;
        let cells = BATCH * self.likelihood().rank();
        let batches = probes.values.chunks(cells).zip(probes.squares.chunks(cells));
        for ((values, squares), owners) in batches.zip(probes.owners.chunks(BATCH)) {
            matrix.score(Probes { values, squares }, &mut scores);
            for (&owner, scores) in owners.iter().zip(scores.chunks(templates.len())) {
                take(owner, scores)?;
            }
            exec.advance(0)?;
        }
        Ok(())
    }

    /// Scales a mean of `rows` rows to the variance that a mean of `size` rows has, so that people with few
    /// rows can stand in for larger templates and probes.
    fn rescale_to_size(&self, mean: &mut [f32], rows: usize, size: usize) {
        if rows == size {
            return;
        }
        for (mean, &(between, within)) in mean.iter_mut().zip(&self.variances) {
            let variance = |rows: usize| between + within / rows as f32 + f32::MIN_POSITIVE;
            *mean *= (variance(size) / variance(rows)).sqrt();
        }
    }
}
