//! From a dataset to a model: screen, fit, and tune the decision on rows that were held out.

use super::calibrate::fit_calibration;
use super::threshold::{Score, Target};
use super::{Classifier, TrainOptions};
use crate::data::{Dataset, Folds, Labels};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer, random};
use crate::forest::{Forest, HeldOut, ImbalanceThreshold, Recipe};
use crate::matcher;
use crate::metrics::Classification;
use crate::model::{Decision, Engine, Estimate, Inputs, Model, Report, Rows, copied};
use crate::options::{Count, Options};
use crate::screen::columns_for_training;
use crate::tree::Depth;
use crate::{Monitor, Result};

/// The folds that stand in for out-of-bag rows when columns are screened.
const INNER_FOLDS: usize = 5;

/// Trains a model. With [`screen`](TrainOptions::screen) set, this is the way from wide data to a model:
/// its threshold, calibration and reported rates then come from folds that each screen anew.
pub fn train(data: &Dataset, options: &TrainOptions, monitor: &Monitor) -> Result<Model> {
    run(data, options, monitor, |exec| fit(data, None, options, exec))
}

/// Trains a model on `columns`, such as those of a [`Ranking`](crate::Ranking).
///
/// They may have been chosen on these very rows, which would flatter any figure measured on them.
/// So no rates are reported, and a decision threshold or calibration is refused.
pub fn train_on_columns(
    data: &Dataset,
    columns: &[usize],
    options: &TrainOptions,
    monitor: &Monitor,
) -> Result<Model> {
    run(data, options, monitor, |exec| fit(data, Some(columns), options, exec))
}

pub(crate) fn run<R>(
    data: &Dataset,
    options: &TrainOptions,
    monitor: &Monitor,
    job: impl FnOnce(&Exec) -> Result<R>,
) -> Result<R> {
    options.validate()?;
    let trees = options.forest.growth.n_trees.unwrap_or(100);
    Exec::run(
        options.run.threads,
        data.size().saturating_add(data.rows().saturating_mul(50 * trees)),
        monitor,
        job,
    )
}

pub(crate) fn fit(
    data: &Dataset,
    given: Option<&[usize]>,
    options: &TrainOptions,
    exec: &Exec,
) -> Result<Model> {
    let (with_forgeries, data) = (data, data.learnable()?);
    let labels = data.required_labels()?;
    let target = Target::of(options)?;
    let tuned = target.is_some() || options.calibrate;
    let screened = options.screen != Count::Off;
    if let Some(columns) = given {
        check_given(columns, options, tuned)?;
    }
    ensure!(
        !(screened && options.forest.permutation_importance),
        Option,
        "permutation-importance uses out-of-bag rows, which a screen has already seen"
    );
    let positive = positive_class(labels, &options.positive)?;
    let scores_wanted = given.is_none() && (tuned || options.estimate);
    let needs_folds = screened || options.classifier == Classifier::Matcher;

    let (mut model, out_of_bag) =
        fit_untuned(with_forgeries, given, options, tuned, scores_wanted && !needs_folds, exec)?;
    model.decision.positive = positive;
    let folds =
        Some(Folds::most(&data)?.min(INNER_FOLDS)).filter(|&folds| scores_wanted && needs_folds && folds > 1);
    let held_out =
        folds.map(|folds| cross_validate(&data, folds, options, tuned, exec)).transpose()?.or(out_of_bag);
    match held_out.filter(|held_out| held_out.len() > 0) {
        Some(held_out) => tune(&mut model, &Scored::new(&data, held_out)?, folds, target, options.calibrate, exec)?,
        None if tuned => fail!(Data, "no row could be held out, so no threshold or calibration can be fitted"),
        None if given.is_some() => model.report.notes.push(
            "No rates are reported: the columns may have been chosen on these rows. Train with screen to get them.".into(),
        ),
        None => {}
    }
    Ok(model)
}

fn check_given(columns: &[usize], options: &TrainOptions, tuned: bool) -> Result<()> {
    ensure!(options.screen == Count::Off, Option, "give either screen or a list of columns, not both");
    ensure!(
        !(tuned || options.forest.permutation_importance),
        Option,
        "a threshold, a calibration or permutation importance needs rows that did not help to choose the columns; \
         use screen in place of a list of columns"
    );
    ensure!(!columns.is_empty(), Argument, "the list of columns is empty");
    let mut sorted = buffer::collect(columns.iter().copied())?;
    sorted.sort_unstable();
    if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
        fail!(Argument, "column {} is listed twice", pair[0]);
    }
    Ok(())
}

/// The class that `label` names or, if it is empty, the last of the rarest.
pub(crate) fn positive_class(labels: &Labels, label: &str) -> Result<usize> {
    let classes = labels.classes();
    if label.is_empty() {
        let counts = labels.counts()?;
        return Ok((0..counts.len())
            .rev()
            .filter(|&class| counts[class] > 0)
            .min_by_key(|&class| counts[class])
            .unwrap_or(0));
    }
    let Some(class) = classes.find(label) else {
        let known: Vec<_> =
            (0..classes.count().min(10)).map(|class| format!("'{}'", classes.name(class))).collect();
        let more = if classes.count() > known.len() { ", ..." } else { "" };
        fail!(Option, "positive is '{label}', but the classes are {}{more}", known.join(", "));
    };
    Ok(class)
}

/// A model that gives its raw class shares, with its out-of-bag scores if they are wanted.
fn fit_untuned(
    data: &Dataset,
    given: Option<&[usize]>,
    options: &TrainOptions,
    tuned: bool,
    out_of_bag: bool,
    exec: &Exec,
) -> Result<(Model, Option<HeldOut>)> {
    let (seed, forgeries, data) = (options.run.random_seed, data.forgeries()?, &data.learnable()?);
    let select = |data: &Dataset| match (given, options.screen) {
        (Some(columns), _) => buffer::collect(columns.iter().copied()),
        (None, Count::Off) => buffer::collect(0..data.columns()),
        (None, size) => columns_for_training(data, size, &options.screening, seed, exec),
    };
    // Threads and memory are left out, so that the stored bytes do not depend on them.
    let recorded =
        options.specs().into_iter().filter(|spec| !["threads", "max-memory"].contains(&spec.key.as_str()));
    let mut report = Report {
        rows: data.rows(),
        options: recorded.map(|spec| (spec.key, spec.value)).collect(),
        ..Report::default()
    };

    let (engine, columns, out_of_bag) = if options.classifier == Classifier::Matcher {
        let (matcher, columns) = matcher::fit(data, &forgeries, &options.matcher, seed, &select, exec)?;
        if given.is_some() && options.matcher.threshold_people != Count::Off {
            report.notes.push("If the columns were chosen on these people, the match thresholds are too lax. Train with screen.".into());
        }
        (Engine::Matcher(matcher.into()), columns, None)
    } else {
        let (mut columns, mut forest_options) = (select(data)?, options.forest.clone());
        if columns.is_empty() {
            report.notes.push(
                "The screen found no useful column, so the model gives every row the classes' shares.".into(),
            );
            (columns, forest_options.growth.max_depth) = (vec![0], Some(Depth::AtMost(0)));
            forest_options.imbalance_threshold = ImbalanceThreshold::Off;
        }
        let extra_trees = options.classifier == Classifier::ExtraTrees;
        let recipe = Recipe { options: &forest_options, extra_trees, tuned, out_of_bag, seed };
        let fitted = Forest::fit(&data.select_columns(&columns)?, recipe, exec)?;
        (report.importance, report.extended_nodes) = (Some(fitted.importance), fitted.extended);
        (Engine::Forest(fitted.forest), columns, fitted.out_of_bag)
    };
    let (inputs, classes) = (Inputs::new(data.schema(), columns)?, data.required_labels()?.classes().clone());
    Ok((Model::new(inputs, classes, report, engine)?, out_of_bag))
}

/// Scores each row with a model that was screened and fitted without it.
fn cross_validate(
    data: &Dataset,
    folds: usize,
    options: &TrainOptions,
    tuned: bool,
    exec: &Exec,
) -> Result<HeldOut> {
    /// Rows predicted at a time are limited to about this many probabilities.
    const PROBABILITIES: usize = 4_000_000;
    let folds = Folds::new(data, folds, &mut random::stream(options.run.random_seed, &[u64::MAX]))?;
    let (options, mut held_out) = (&options.for_classifying(), HeldOut::default());
    for fold in 0..folds.count() {
        let (outside, inside) = folds.split(fold)?;
        let (model, _) = fit_untuned(&data.select_rows(&outside)?, None, options, tuned, false, exec)?;
        let classes = model.classes().count();
        for rows in inside.chunks(PROBABILITIES.div_ceil(classes)) {
            let shares = model.predict_rows(Rows::Table(&data.select_rows(rows)?), classes, exec, copied)?;
            rows.iter()
                .zip(shares.chunks(classes))
                .try_for_each(|(&row, shares)| held_out.push(row, shares))?;
        }
    }
    Ok(held_out)
}

/// Held-out scores, with the truth about their rows.
pub(super) struct Scored<'a> {
    held_out: HeldOut,
    labels: &'a Labels,
    weights: Option<&'a [f64]>,
    mean_weight: f64,
}

impl<'a> Scored<'a> {
    fn new(data: &'a Dataset, held_out: HeldOut) -> Result<Self> {
        let mean_weight = data
            .weights()
            .map_or(1.0, |weights| weights.iter().map(|weight| weight / weights.len() as f64).sum());
        Ok(Self { held_out, labels: data.required_labels()?, weights: data.weights(), mean_weight })
    }

    pub(super) fn classes(&self) -> usize {
        self.labels.classes().count()
    }

    /// Each row's true class, its weight relative to the mean, and its classes' shares.
    pub(super) fn rows(&self) -> impl Iterator<Item = (usize, f64, &[(u32, f64)])> {
        self.held_out.iter().map(|(row, shares)| {
            (
                self.labels.indexes()[row] as usize,
                self.weights.map_or(1.0, |weights| weights[row] / self.mean_weight),
                shares,
            )
        })
    }

    /// The results of `each` on every row's true class, weight and probabilities.
    fn map<T>(
        &self,
        decision: &Decision,
        exec: &Exec,
        each: impl Fn(usize, f64, &[f64]) -> T,
    ) -> Result<Vec<T>> {
        let mut probabilities = buffer::filled(0.0, self.classes())?;
        let mut results = buffer::with_capacity(self.held_out.len())?;
        for (truth, weight, shares) in self.rows() {
            exec.check_at(results.len())?;
            probabilities.fill(0.0);
            shares.iter().for_each(|&(class, share)| probabilities[class as usize] = share);
            decision.calibrate(&mut probabilities);
            results.push(each(truth, weight, &probabilities));
        }
        Ok(results)
    }
}

fn tune(
    model: &mut Model,
    scored: &Scored,
    folds: Option<usize>,
    target: Option<Target>,
    calibrate: bool,
    exec: &Exec,
) -> Result<()> {
    let Model { decision, report, .. } = model;
    let positive = decision.positive;
    decision.calibration = calibrate.then(|| fit_calibration(scored, positive, exec)).transpose()?;
    if let Some(target) = target {
        let score = |truth, weight, row: &[f64]| Score {
            value: row[positive],
            is_positive: truth == positive,
            weight,
        };
        decision.threshold = Some(target.threshold(scored.map(decision, exec, score)?, &mut report.notes)?);
    }
    let truth = buffer::collect(scored.rows().map(|(truth, ..)| truth as u32))?;
    let weights = buffer::collect(scored.rows().map(|(_, weight, _)| weight * scored.mean_weight))?;
    let predicted = scored.map(decision, exec, |_, _, row| decision.label(row).class)?;
    let rates = Classification::new(&truth, &predicted, scored.classes(), Some(&weights))?;
    report.estimate = Some(Estimate { folds, unscored_rows: report.rows - truth.len(), rates });
    Ok(())
}
