//! The settings of the model, from full PLDA to the cosine of the columns as given.
//!
//! A rule of thumb gives the first. Held-out people then choose among the others by their loss, but must prefer one
//! to the rule's by a standard error. That keeps the search from following chance when they are few.

use super::folds::PeopleFold;
use super::held_out::{Budget, HeldOutPeople};
use super::trials::{Claim, Trials};
use crate::Result;
use crate::exec::{Exec, buffer};
use crate::linalg::Packed;
use crate::matcher::MatcherOptions;
use crate::matcher::calibration::NonMated;
use crate::matcher::sizes::{Design, SizeGrid};
use crate::plda::{
    Axes, Basis, ColumnCurve, Estimator, Likelihood, MAX_AXES, Parameters, Plda, TrainingSet, Transform,
};

/// The rule's within-class shrinkage: the first with endless rows, plus the second with none. Half of that rise
/// applies with three rows to a column, beyond each person's first.
const WITHIN_SHRINKAGE: (f64, f64) = (0.1, 0.6);
/// The rule's between-class shrinkage where people are far fewer than columns. It halves where they are as many.
const BETWEEN_SHRINKAGE: f64 = 0.55;
/// A shrinkage is lowered by this factor at a time. Error rates change too slowly for finer steps to show.
const SHRINKAGE_STEP: f64 = 4.0;
/// The within-class shrinkage is not lowered once it is below this.
const LEAST_SHRINKAGE: f64 = 0.002;
/// Embeddings were trained for their cosine, and want both shrinkages near 1.
const NEARLY_COSINE: f64 = 0.9;
/// Scaling a point to one length takes a degree of freedom, which fewer columns than this cannot spare.
const FEWEST_COLUMNS_TO_NORMALISE: usize = 24;
/// The most held-out people of each fold that settings are tried on. The cost grows with their square.
pub(super) const PEOPLE: usize = 300;
pub(super) const ROWS: Budget = Budget { rows: 1200, session_rows: 1 };

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Settings {
    curve: ColumnCurve,
    /// How far the within-class covariance is shrunk toward its diagonal or, for columns as given, the identity.
    within_shrinkage: f64,
    /// How far the between-class covariance is shrunk toward a multiple of the within-class one. It leaves
    /// room for differences that the training people do not show.
    between_shrinkage: f64,
    /// Whether the origin is the training rows' centre. Otherwise it is the row of zeros, as for a cosine.
    is_centred: bool,
    normalises_length: bool,
    most_axes: usize,
}

/// A training set under one curve.
pub(super) struct TransformedSet {
    curve: ColumnCurve,
    transform: Transform,
    pub(super) estimator: Estimator,
}

impl TransformedSet {
    pub(super) fn new(
        rows: &TrainingSet,
        settings: &Settings,
        has_sessions: bool,
        exec: &Exec,
    ) -> Result<Self> {
        let transform = Transform::new(&rows.marginals, settings.curve);
        let statistics = rows.statistics(&transform.table(&rows.cells, exec)?, has_sessions, exec)?;
        Ok(Self {
            curve: settings.curve,
            transform,
            estimator: Estimator::new(&statistics, settings.curve, exec)?,
        })
    }

    fn basis(&self, settings: &Settings, exec: &Exec) -> Result<Basis> {
        self.estimator.basis(settings.within_shrinkage, settings.most_axes, exec)
    }

    pub(super) fn fit(&self, settings: &Settings, exec: &Exec) -> Result<Plda> {
        self.model(&self.basis(settings, exec)?, settings)
    }

    /// The origin and the between-class variances.
    fn shrunk(&self, basis: &Basis, settings: &Settings) -> [Vec<f32>; 2] {
        let zero = (!settings.is_centred).then(|| self.transform.zero());
        basis.shrunk(settings.between_shrinkage, zero.as_deref())
    }

    fn model(&self, basis: &Basis, settings: &Settings) -> Result<Plda> {
        let [origin, between] = self.shrunk(basis, settings);
        let directions = &basis.axes.directions[..between.len() * self.transform.columns()];
        Plda::try_from(Parameters {
            transform: self.transform.clone(),
            axes: Axes { directions: buffer::collect(directions.iter().copied())?, origin, between },
            shrinkage: settings.within_shrinkage,
            normalises_length: settings.normalises_length,
        })
    }
}

impl Settings {
    /// Each covariance is shrunk by how few rows or people there are to each column.
    pub(super) fn rule_of_thumb(rows: &TrainingSet, options: &MatcherOptions) -> Self {
        let (columns, spare_rows) = (rows.cells.columns() as f64, (rows.cells.rows() - rows.people) as f64);
        let within = WITHIN_SHRINKAGE.0 + WITHIN_SHRINKAGE.1 * columns / (columns + spare_rows / 3.0);
        Self {
            curve: ColumnCurve::NormalScores,
            within_shrinkage: options.shrinkage.unwrap_or(within),
            between_shrinkage: BETWEEN_SHRINKAGE * columns / (columns + rows.people as f64),
            is_centred: true,
            normalises_length: rows.cells.columns() >= FEWEST_COLUMNS_TO_NORMALISE,
            most_axes: options.rank.unwrap_or(MAX_AXES),
        }
    }
}

/// The best settings from `rule` on, and the model that they give each of `folds`.
pub(super) fn choose(
    rule: Settings,
    folds: &[PeopleFold],
    (options, has_sessions): (&MatcherOptions, bool),
    seed: u64,
    exec: &Exec,
) -> Result<(Settings, Vec<Plda>)> {
    let mut search = SettingsSearch::new(rule, folds, has_sessions, seed, exec)?;
    let with = |settings: Settings, within: f64| Settings {
        within_shrinkage: options.shrinkage.unwrap_or(within),
        ..settings
    };
    let variants = |settings: Settings| {
        match settings.curve {
            ColumnCurve::AsGiven => {
                [(0.5, true), (NEARLY_COSINE, true), (settings.within_shrinkage.max(NEARLY_COSINE), false)]
            }
            _ => [rule.between_shrinkage, rule.between_shrinkage / SHRINKAGE_STEP, NEARLY_COSINE]
                .map(|it| (it, true)),
        }
        .map(|(between_shrinkage, is_centred)| Settings {
            between_shrinkage,
            is_centred,
            ..settings
        })
    };

    search.try_all(&variants(rule))?;
    let as_given = Settings { curve: ColumnCurve::AsGiven, normalises_length: true, ..rule };
    search.try_all(&variants(with(as_given, NEARLY_COSINE)))?;
    // Noise that columns share cancels only if the transform is linear and their correlations are hardly shrunk.
    let straight = Settings { curve: ColumnCurve::NEARLY_STRAIGHT, ..rule };
    search.try_all(&variants(with(straight, rule.within_shrinkage / SHRINKAGE_STEP))[..2])?;
    if options.shrinkage.is_none() {
        let is_as_given = search.best.curve == ColumnCurve::AsGiven;
        let higher = if is_as_given { 1.0 } else { search.best.within_shrinkage.midpoint(1.0) };
        let lower = |it: Settings| with(it, it.within_shrinkage / SHRINKAGE_STEP);
        let start = search.best;
        while search.best.within_shrinkage > LEAST_SHRINKAGE
            && search.try_all(&variants(lower(search.best)))?
        {}
        if search.best == start {
            search.try_all(&variants(with(start, higher)))?;
        }
    }
    if search.best.is_centred {
        search.try_all(&[Settings { normalises_length: !search.best.normalises_length, ..search.best }])?;
    }
    let models = search.folds.iter_mut().map(|fold| fold.model(&search.best, exec));
    Ok((search.best, models.collect::<Result<_>>()?))
}

struct SettingsSearch<'a> {
    folds: Vec<FoldSearch<'a>>,
    best: Settings,
    /// Of each held-out person under the rule of thumb.
    first_losses: Vec<f64>,
    least_loss: f64,
    exec: &'a Exec<'a>,
}

impl<'a> SettingsSearch<'a> {
    fn new(
        rule: Settings,
        folds: &'a [PeopleFold],
        has_sessions: bool,
        seed: u64,
        exec: &'a Exec,
    ) -> Result<Self> {
        let load = |fold: &'a PeopleFold| {
            let people = &fold.people[..fold.people.len().min(PEOPLE)];
            let held = HeldOutPeople::load(&fold.held, people, has_sessions, ROWS, seed, exec)?;
            Ok(FoldSearch {
                kept: &fold.kept,
                has_sessions,
                held,
                estimates: Vec::new(),
                best: None,
                last: None,
            })
        };
        let folds = folds.iter().map(load).collect::<Result<_>>()?;
        Ok(Self { folds, best: rule, first_losses: Vec::new(), least_loss: f64::INFINITY, exec })
    }

    /// Takes the best of `candidates`, which share their axes, and says whether that is a change. The very first
    /// candidate is the rule of thumb.
    fn try_all(&mut self, candidates: &[Settings]) -> Result<bool> {
        // Skip the fit if even a loss of zero would not do.
        if self.least_loss.is_finite() && !self.beats_rule(&vec![0.0; self.first_losses.len()]) {
            return Ok(false);
        }
        let (exec, before) = (self.exec, self.best);
        let mut by_fold = buffer::filled(Vec::new(), self.folds.len())?;
        let try_fold = |(): &mut (), (fold, losses): (&mut FoldSearch, &mut Vec<_>)| {
            fold.losses(candidates, exec).map(|found| *losses = found)
        };
        exec.for_each(self.folds.iter_mut().zip(&mut by_fold), || Ok(()), try_fold)?;
        for (place, &candidate) in candidates.iter().enumerate() {
            let losses: Vec<f64> =
                by_fold.iter().filter_map(|fold| fold.get(place)).flatten().copied().collect();
            let loss = losses.iter().sum::<f64>();
            if self.least_loss.is_infinite() {
                (self.first_losses, self.least_loss) = (losses, loss);
            } else if losses.len() == self.first_losses.len()
                && loss < self.least_loss
                && self.beats_rule(&losses)
            {
                (self.best, self.least_loss) = (candidate, loss);
            }
        }
        if candidates.contains(&self.best) {
            for fold in self.folds.iter_mut().filter(|fold| fold.last.is_some()) {
                fold.best = fold.last.take();
            }
        }
        Ok(self.best != before)
    }

    fn beats_rule(&self, losses: &[f64]) -> bool {
        gains(&self.first_losses, losses, 1.0)
    }
}

/// Whether the people's losses fall from `old` to `new` by more than so many standard `errors`.
pub(super) fn gains(old: &[f64], new: &[f64], errors: f64) -> bool {
    let people = new.len() as f64;
    let gains = || old.iter().zip(new).map(|(old, new)| old - new);
    let gain = gains().sum::<f64>() / people;
    let variance = gains().map(|it| (it - gain) * (it - gain)).sum::<f64>() / (people - 1.0);
    gain > errors * (variance / people).sqrt()
}

/// One fold's part in the search, with the costly steps that it can use again.
struct FoldSearch<'a> {
    kept: &'a TrainingSet<'a>,
    has_sessions: bool,
    held: HeldOutPeople<'a>,
    estimates: Vec<TransformedSet>,
    /// The axes of the best settings so far, and of those tried last.
    best: Option<Projection>,
    last: Option<Projection>,
}

/// Some axes, and the held-out rows on them.
struct Projection {
    curve: ColumnCurve,
    within_shrinkage: f64,
    basis: Basis,
    points: Vec<f32>,
}

impl FoldSearch<'_> {
    /// Makes sure that `best` or `last` has the axes of `settings`.
    fn project(&mut self, settings: &Settings, exec: &Exec) -> Result<(&TransformedSet, &Projection)> {
        let &Settings { curve, within_shrinkage, .. } = settings;
        let place = self.estimates.iter().position(|it| it.curve == curve).unwrap_or(self.estimates.len());
        if place == self.estimates.len() {
            self.estimates.push(TransformedSet::new(self.kept, settings, self.has_sessions, exec)?);
        }
        let estimate = &self.estimates[place];
        self.last = None;
        if let Some(best) =
            self.best.as_ref().filter(|it| (it.curve, it.within_shrinkage) == (curve, within_shrinkage))
        {
            return Ok((estimate, best));
        }
        let basis = estimate.basis(settings, exec)?;
        let mut points = buffer::table(self.held.cells.rows(), basis.axes.axis_count())?;
        Packed::from_columns(&basis.axes.directions, estimate.transform.columns())?.multiply_on_threads(
            &estimate.transform.table(&self.held.cells, exec)?,
            &mut points,
            exec,
        )?;
        Ok((estimate, self.last.insert(Projection { curve, within_shrinkage, basis, points })))
    }

    fn model(&mut self, settings: &Settings, exec: &Exec) -> Result<Plda> {
        let (estimate, projection) = self.project(settings, exec)?;
        estimate.model(&projection.basis, settings)
    }

    /// For each candidate, the loss of each person. It is empty for one that cannot serve.
    fn losses(&mut self, candidates: &[Settings], exec: &Exec) -> Result<Vec<Vec<f64>>> {
        /// Seen from further than this many deviations, all rows have one direction.
        const FARTHEST_ORIGIN: f32 = 100.0;
        let people = self.held.people.clone();
        let (estimate, Projection { basis, points: all, .. }) = self.project(&candidates[0], exec)?;
        let losses = |settings: &Settings| {
            let [origin, between] = estimate.shrunk(basis, settings);
            if !settings.is_centred && !between.iter().all(|&it| it < FARTHEST_ORIGIN * FARTHEST_ORIGIN) {
                return Ok(Vec::new());
            }
            let mut points = buffer::table(all.len() / basis.axes.axis_count(), between.len())?;
            for (point, whole) in points.chunks_mut(between.len()).zip(all.chunks(basis.axes.axis_count())) {
                point.iter_mut().zip(whole).zip(&origin).for_each(|((x, whole), origin)| *x = whole - origin);
                if settings.normalises_length {
                    let factor = Plda::length_on(&between, point).max(1e-6).recip();
                    point.iter_mut().for_each(|x| *x *= factor);
                }
            }
            losses(&Trials::new(points, between.len(), people.clone(), 0.0), &between, exec)
        };
        exec.map(candidates.len(), || Ok(()), |(), place| losses(&candidates[place]))
    }
}

/// For each person who can both enrol and probe, the mean of √FMR at the thresholds where their mated probes
/// would just pass. It stresses the low rates that products use, and is steadier than the EER.
pub(super) fn losses(trials: &Trials, between: &[f32], exec: &Exec) -> Result<Vec<f64>> {
    /// About the most templates in all. Small ones make more errors, and so tell settings apart sooner.
    const TEMPLATES: usize = 64;
    let (design, sizes, people) =
        (Design::rows(3), SizeGrid::new(super::ASSUMED_SESSION_SHARE), trials.people.len());
    let likelihood = Likelihood::new(between, &sizes.template_weights, 1.0)?;
    let templates = trials.means(design, (TEMPLATES / people.max(1)).max(1), 0)?;
    let probes = trials.means(Design::rows(1), ROWS.rows.div_ceil(people.max(1)), 1)?;
    let (mut mated, mut non_mated) = (Vec::new(), NonMated::default());
    let size = sizes.template(sizes.weight(design));
    trials.compare(&likelihood, (&templates, size), &probes, exec, |claim, score| match claim {
        Claim::Mated(person) => buffer::push(&mut mated, (person, score)),
        Claim::NonMated(pair) => non_mated.push(score, pair),
    })?;
    let (non_mated, mut sums) = (non_mated.ranked()?, buffer::filled((0.0, 0.0), people)?);
    for (person, score) in mated {
        sums[person].0 += non_mated.rate_from(score).sqrt();
        sums[person].1 += 1.0;
    }
    buffer::collect(sums.into_iter().filter(|&(_, count)| count > 0.0).map(|(sum, count)| sum / count))
}
