//! The hyperparameters of the open-set model. A rule of thumb gives them, and a change is taken only if it is
//! significantly better on held-out people. That keeps the search from overfitting when they are few.

use super::discriminant::{Discriminant, Spectrum};
use super::embedded_fold::{EmbeddedFold, ProbeSet};
use super::folds::{Fold, HeldOut};
use super::training_set::TrainingSet;
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::matcher::MatcherOptions;
use crate::matcher::constants::{
    ANY_GAIN, BETWEEN_SHRINKAGE, CLEAR_GAINS, FEWEST_COLUMNS_TO_NORMALISE, ROWS_A_COLUMN, SEARCH_PEOPLE,
    SEARCH_ROWS, SEARCH_TEMPLATE_ROWS, SHRINKAGE_RANGE, SHRINKAGE_STEP, WITHIN_SHRINKAGE,
};
use crate::matcher::likelihood::ProbeSize;
use crate::matcher::plda::{Parameters, Plda};
use crate::matcher::sizes::MAX_RANK;
use crate::matcher::transform::{Curve, Transform};
use crate::metrics::Comparisons;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Settings {
    curve: Curve,
    /// How far the within-class covariance is shrunk toward its diagonal.
    within_shrinkage: f64,
    /// How far the between-class covariance is shrunk toward a multiple of the within-class one. It leaves
    /// room for differences that the training people do not show.
    between_shrinkage: f64,
    normalises_length: bool,
    most_axes: usize,
}

impl Settings {
    /// Each covariance is shrunk by how few rows or people there are to each column.
    fn rule_of_thumb(training_set: &TrainingSet, options: &MatcherOptions) -> Self {
        let columns = training_set.cells.columns() as f64;
        let spare_rows = (training_set.cells.rows() - training_set.people) as f64;
        Self {
            curve: Curve::NormalScores,
            within_shrinkage: options.shrinkage.unwrap_or(
                WITHIN_SHRINKAGE.0 + WITHIN_SHRINKAGE.1 * columns / (columns + spare_rows / ROWS_A_COLUMN),
            ),
            between_shrinkage: BETWEEN_SHRINKAGE * columns / (columns + training_set.people as f64),
            normalises_length: training_set.cells.columns() >= FEWEST_COLUMNS_TO_NORMALISE,
            most_axes: options.rank.unwrap_or(MAX_RANK),
        }
    }

    pub(super) fn fit(&self, training_set: &TrainingSet, exec: &Exec) -> Result<Plda> {
        CachedFitter::new(training_set).fit(self, exec)
    }
}

/// The chosen settings, and the model that they give each of `folds`.
pub(super) fn choose(
    whole: &TrainingSet,
    folds: &[Fold],
    options: &MatcherOptions,
    exec: &Exec,
) -> Result<(Settings, Vec<Plda>)> {
    let mut search = CoordinateSearch::new(Settings::rule_of_thumb(whole, options), folds, exec)?;
    let straight = |it: Settings| Settings { curve: Curve::NEARLY_STRAIGHT, ..it };
    let lower = |it: Settings| Settings { within_shrinkage: it.within_shrinkage / SHRINKAGE_STEP, ..it };
    let is_straight = search.try_change(straight)?;
    if options.shrinkage.is_none() {
        // Noise that columns share cancels only if the transform is linear and their correlations are hardly
        // shrunk, so the two changes are also tried together.
        if (!is_straight && search.try_change(|it| straight(lower(it)))?) || search.try_change(lower)? {
            while search.best.within_shrinkage > SHRINKAGE_RANGE.0 && search.take_if(lower, &ANY_GAIN)? {}
        } else {
            search.try_change(|it| Settings {
                within_shrinkage: it.within_shrinkage.midpoint(SHRINKAGE_RANGE.1),
                ..it
            })?;
        }
    }
    if !search.try_change(|it| Settings { between_shrinkage: it.between_shrinkage / SHRINKAGE_STEP, ..it })? {
        search.try_change(|it| Settings {
            between_shrinkage: it.between_shrinkage.midpoint(SHRINKAGE_RANGE.1),
            ..it
        })?;
    }
    search.try_change(|it| Settings { normalises_length: !it.normalises_length, ..it })?;
    Ok((search.best, search.models))
}

/// A coordinate search.
struct CoordinateSearch<'a> {
    folds: Vec<(CachedFitter<'a>, HeldOut<'a>)>,
    best: Settings,
    models: Vec<Plda>,
    /// Of each held-out person.
    losses: Vec<f64>,
    exec: &'a Exec<'a>,
}

impl<'a> CoordinateSearch<'a> {
    fn new(start: Settings, folds: &'a [Fold], exec: &'a Exec) -> Result<Self> {
        let folds = folds
            .iter()
            .map(|fold| Ok((CachedFitter::new(&fold.kept), fold.held.subset(SEARCH_PEOPLE, SEARCH_ROWS)?)));
        let folds = folds.collect::<Result<_>>()?;
        let mut search = Self { folds, best: start, models: Vec::new(), losses: Vec::new(), exec };
        (search.models, search.losses) = search.evaluate(&start)?;
        Ok(search)
    }

    /// Takes the changed settings if they are clearly better, and says whether they were.
    fn try_change(&mut self, change: impl Fn(Settings) -> Settings) -> Result<bool> {
        self.take_if(change, &CLEAR_GAINS)
    }

    fn take_if(&mut self, change: impl Fn(Settings) -> Settings, gains: &[(f64, f64)]) -> Result<bool> {
        // Skip the fit if even a loss of zero would not pass the test.
        if !is_lower(&buffer::filled(0.0, self.losses.len())?, &self.losses, gains) {
            return Ok(false);
        }
        let settings = change(self.best);
        let (models, losses) = self.evaluate(&settings)?;
        let is_better = is_lower(&losses, &self.losses, gains);
        if is_better {
            (self.best, self.models, self.losses) = (settings, models, losses);
        }
        Ok(is_better)
    }

    fn evaluate(&mut self, settings: &Settings) -> Result<(Vec<Plda>, Vec<f64>)> {
        let exec = self.exec;
        let mut results = buffer::collect(self.folds.iter().map(|_| None))?;
        exec.for_each(
            self.folds.iter_mut().zip(&mut results),
            || Ok(()),
            |(), ((fitter, held), result)| {
                let embedded =
                    EmbeddedFold::new(fitter.fit(settings, exec)?, fitter.training_set, held, exec)?;
                let losses = losses(&embedded, exec)?;
                *result = Some((embedded.embedder.plda, losses));
                Ok(())
            },
        )?;
        let (models, losses): (Vec<_>, Vec<_>) = results.into_iter().flatten().unzip();
        Ok((models, losses.concat()))
    }
}

/// A paired t-test over the people. It passes if the mean gain exceeds both parts of any of `gains`: a number
/// of standard errors, and a share of the old loss.
fn is_lower(losses: &[f64], than: &[f64], gains: &[(f64, f64)]) -> bool {
    let people = losses.len() as f64;
    let by_person = || than.iter().zip(losses).map(|(old, new)| old - new);
    let gain = by_person().sum::<f64>() / people;
    let variance = by_person().map(|it| (it - gain) * (it - gain)).sum::<f64>() / (people - 1.0);
    let (error, loss) = ((variance / people).sqrt(), than.iter().sum::<f64>() / people);
    gains.iter().any(|&(errors, share)| gain > errors * error && gain > share * loss)
}

/// For each person who can both enrol and probe, the mean of √FMR at the thresholds where their mated probes
/// would just pass. It stresses the low rates that products use, and is steadier than the EER.
fn losses(embedded: &EmbeddedFold, exec: &Exec) -> Result<Vec<f64>> {
    let (mut templates, mut probes) = (Vec::new(), ProbeSet::default());
    for rows in embedded.people.iter().filter(|rows| rows.len() > 1) {
        let (own, rest) = rows.split_at(SEARCH_TEMPLATE_ROWS.min(rows.len() - 1));
        embedded.add_probes(&mut probes, templates.len(), rest, ProbeSize::ONE, rest.len())?;
        templates.push(embedded.template(own, SEARCH_TEMPLATE_ROWS)?);
    }
    if templates.len() < 2 {
        return Ok(Vec::new());
    }
    let (mut mated, mut non_mated) =
        (Vec::new(), buffer::with_capacity(probes.owners.len() * templates.len())?);
    embedded.compare(
        (&templates, SEARCH_TEMPLATE_ROWS),
        (&probes, ProbeSize::ONE),
        exec,
        |owner, scores| {
            non_mated.extend_from_slice(&scores[..owner]);
            non_mated.extend_from_slice(&scores[owner + 1..]);
            buffer::push(&mut mated, scores[owner])
        },
    )?;
    let mut comparisons = Comparisons::new(&mated)?;
    comparisons.add_non_mated(&non_mated)?;
    let points = comparisons.det()?.points;

    let mut sums = buffer::filled((0.0, 0.0), templates.len())?;
    for (&owner, &score) in probes.owners.iter().zip(&mated) {
        sums[owner].0 += points[points.partition_point(|point| point.threshold < score)].fmr.sqrt();
        sums[owner].1 += 1.0;
    }
    buffer::collect(sums.into_iter().map(|(sum, count)| sum / count))
}

/// Fits one training set under changing settings, and caches the costly steps.
struct CachedFitter<'a> {
    training_set: &'a TrainingSet<'a>,
    discriminants: Vec<(Curve, Discriminant)>,
    spectra: Vec<((Curve, f64), Spectrum)>,
}

impl<'a> CachedFitter<'a> {
    fn new(training_set: &'a TrainingSet) -> Self {
        Self { training_set, discriminants: Vec::new(), spectra: Vec::new() }
    }

    fn fit(&mut self, settings: &Settings, exec: &Exec) -> Result<Plda> {
        let &Settings { curve, within_shrinkage: shrinkage, normalises_length, .. } = settings;
        let training_set = self.training_set;
        let transform = Transform::new(&training_set.marginals, curve);
        let discriminant = cached(&mut self.discriminants, curve, || {
            let (scatter, rows) = training_set.scatter(
                &transform.table(&training_set.cells, exec)?,
                &training_set.weights,
                exec,
            )?;
            Discriminant::new(&scatter, &rows, curve, exec)
        })?;
        let spectrum =
            cached(&mut self.spectra, (curve, shrinkage), || discriminant.spectrum(shrinkage, exec))?;
        let axes =
            discriminant.shrunk_axes(spectrum, settings.between_shrinkage, settings.most_axes, exec)?;
        Parameters { transform, axes, shrinkage, normalises_length }.try_into()
    }
}

fn cached<K: PartialEq, V>(
    cache: &mut Vec<(K, V)>,
    key: K,
    make: impl FnOnce() -> Result<V>,
) -> Result<&mut V> {
    let place = cache.iter().position(|(known, _)| *known == key).unwrap_or(cache.len());
    if place == cache.len() {
        cache.push((key, make()?));
    }
    Ok(&mut cache[place].1)
}
