//! A training's options, checked as a whole and against its data.

use super::applicable::{self, Purpose};
use super::options::{Classifier, TrainOptions};
use crate::data::{Dataset, Labels, copies};
use crate::error::{ensure, fail};
use crate::exec::{Exec, buffer};
use crate::forest::{ForestOptions, Sampling, TreeKind};
use crate::matcher::MatcherOptions;
use crate::model::{Model, Target};
use crate::options::{Count, Options};
use crate::screen::{self, ScreenOptions};
use crate::{Monitor, Result};

const NO_RATES: &str =
    "No rates are reported: the columns may have been chosen on these rows. Train with screen to get them.";

/// How to get from rows to a model. It serves for any subset of the rows that it was made for.
#[derive(Clone)]
pub(crate) struct Plan {
    pub(super) selection: Selection,
    /// The columns that nothing may depend on.
    pub(crate) excluded: Vec<usize>,
    pub(super) learner: Learner,
    pub(super) purpose: Purpose,
    pub(super) validation: Validation,
    pub(super) target: Option<Target>,
    pub(super) calibrate: bool,
    /// The index of the class to detect.
    pub(crate) positive: usize,
    /// Whether `positive` is final, or may change once copies of rows are counted once.
    is_positive_final: bool,
    /// Whether rates were asked for, and not left to the default.
    pub(super) insists_on_rates: bool,
    /// Notes that every model gets.
    pub(super) notes: Vec<String>,
    /// The options that a model's report lists.
    pub(super) recorded: Vec<(String, String)>,
    pub(super) seed: u64,
    threads: usize,
}

/// The columns that the learner gets.
#[derive(Clone)]
pub(super) enum Selection {
    All,
    Given(Vec<usize>),
    Screened(Box<ScreenOptions>),
}

#[derive(Clone)]
pub(super) enum Learner {
    /// `kinds` is empty until they have been chosen.
    Forest {
        options: ForestOptions,
        extra_trees: bool,
        kinds: Vec<TreeKind>,
    },
    Lda(MatcherOptions),
    Matcher(MatcherOptions),
}

/// Where scores of unseen rows come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Validation {
    None,
    /// From the trees that did not draw a row, or from folds where those are too few.
    OutOfBag,
    /// From folds that each select and fit anew.
    Folds,
}

impl Plan {
    /// `given` is a list of columns to use.
    pub(crate) fn new(
        data: &Dataset,
        given: Option<&[usize]>,
        options: &TrainOptions,
        purpose: Purpose,
    ) -> Result<Self> {
        applicable::check(options, given.is_some(), purpose)?;
        let mut options = options.clone();
        if purpose == Purpose::Biometric {
            options.classifier = Classifier::Matcher;
        }
        let data = data.learnable()?;
        let excluded = data.find_columns("exclude", &options.screening.exclude)?;
        let selection = Selection::new(&data, given, &excluded, &options)?;
        let learner = match options.classifier {
            Classifier::Matcher => Learner::Matcher(options.matcher.clone()),
            Classifier::Lda => Learner::Lda(options.matcher.clone()),
            kind => {
                options.forest.check_for(data.required_labels()?)?;
                Learner::Forest {
                    options: options.forest.clone(),
                    extra_trees: kind == Classifier::ExtraTrees,
                    kinds: Vec::new(),
                }
            }
        };

        if data.times().is_some() {
            ensure!(
                options.classifier != Classifier::Matcher,
                Option,
                "time is for classifiers; a matcher is tested on other people, and takes its sessions from groups"
            );
            ensure!(
                !options.forest.permutation_importance,
                Option,
                "permutation-importance uses out-of-bag rows, which are not later in time than the others"
            );
        }
        let target = options.target()?;
        let fits_decision = fits_decision(target, options.calibrate);
        let wants_rates = purpose == Purpose::Model
            && options.estimate != Some(false)
            && options.classifier != Classifier::Matcher;
        let validation = match (&selection, &learner) {
            _ if !(fits_decision || wants_rates) => Validation::None,
            // A matcher holds out people, not rows.
            (Selection::Given(_), _) | (_, Learner::Matcher(_)) => Validation::None,
            (Selection::Screened(_), _) | (_, Learner::Lda(_)) => Validation::Folds,
            _ if data.times().is_some() => Validation::Folds,
            _ if fits_decision && options.forest.sampling == Some(Sampling::All) => Validation::Folds,
            _ => Validation::OutOfBag,
        };
        Ok(Self {
            selection,
            excluded,
            learner,
            purpose,
            validation,
            target,
            calibrate: options.calibrate,
            positive: positive_class(data.required_labels()?, &options.positive)?,
            is_positive_final: !options.positive.is_empty(),
            insists_on_rates: options.estimate == Some(true),
            notes: Vec::from_iter((given.is_some() && wants_rates).then(|| NO_RATES.into())),
            recorded: recorded(&options),
            seed: options.run.random_seed,
            threads: options.run.threads,
        })
    }

    /// The same plan, with the positive class that it has for these [prepared](super::prepare) rows and every
    /// part of them. Oversampling must not make another class the rarest.
    pub(crate) fn with_final_positive(&self, data: &Dataset) -> Result<Self> {
        /// A few repeats do not decide between classes of about one size.
        const CLEARLY_RARER: f64 = 0.75;
        let mut plan = Self { is_positive_final: true, ..self.clone() };
        if !self.is_positive_final {
            let distinct = copies::removed(data)?;
            let labels = distinct.required_labels()?;
            let (rarest, counts) = (positive_class(labels, "")?, labels.counts()?);
            if (counts[rarest] as f64) < CLEARLY_RARER * counts[self.positive] as f64 {
                plan.positive = rarest;
            }
        }
        Ok(plan)
    }

    /// Runs `job` on as many threads as training on `data` can use.
    pub(crate) fn run<R>(
        &self,
        data: &Dataset,
        monitor: &Monitor,
        job: impl FnOnce(&Exec) -> Result<R>,
    ) -> Result<R> {
        let learning = match &self.learner {
            Learner::Forest { options, .. } => {
                let usual = if self.fits_decision() { 500 } else { 100 };
                data.rows().saturating_mul(50 * options.growth.n_trees.unwrap_or(usual))
            }
            // Its scatter matrices take a product for each cell and each of up to some hundred columns.
            Learner::Lda(_) | Learner::Matcher(_) => {
                data.size().saturating_mul(data.columns().min(500)).max(data.rows().saturating_mul(5000))
            }
        };
        let selecting =
            if matches!(self.selection, Selection::Screened(_)) { screen::work(data) } else { data.size() };
        let work = selecting.saturating_add(learning);
        Exec::run(self.threads, work, monitor, job)
    }

    /// Whether a decision threshold or a calibration is fitted.
    pub(super) fn fits_decision(&self) -> bool {
        fits_decision(self.target, self.calibrate)
    }

    /// The same training, for a fold's model, which only has to classify. Its scores stand in for those
    /// of `model`, so it has as many columns and the same kinds of tree.
    pub(super) fn for_fold(&self, model: &Model) -> Self {
        let mut plan = Self { validation: Validation::None, ..self.clone() };
        if let Selection::Screened(options) = &mut plan.selection
            && options.reduced_size.is_none()
        {
            options.reduced_size = Some(model.inputs.columns().len().max(options.setup.keep.len()));
            // Every tree is one leaf: the screen found nothing, so the folds select nothing either.
            if model.forest_size().is_some_and(|(trees, nodes)| nodes == trees) {
                plan.selection = Selection::Given(Vec::new());
            }
        }
        match &mut plan.learner {
            Learner::Forest { options, kinds, .. } => {
                options.permutation_importance = false;
                *kinds = model.report.tree_kinds.clone();
            }
            Learner::Lda(_) | Learner::Matcher(_) => {}
        }
        plan
    }
}

impl Selection {
    fn new(
        data: &Dataset,
        given: Option<&[usize]>,
        excluded: &[usize],
        options: &TrainOptions,
    ) -> Result<Self> {
        let allowed = data.columns_except(excluded)?;
        ensure!(!allowed.is_empty(), Option, "exclude leaves no column");
        if let Some(screening) = options.screen_options() {
            return Ok(Self::Screened(Box::new(screening)));
        }
        let Some(given) = given else { return Ok(Self::All) };
        ensure!(!given.is_empty(), Argument, "the list of columns is empty");
        let mut is_listed = buffer::filled(false, data.columns())?;
        for &column in given {
            ensure!(
                column < data.columns(),
                Argument,
                "there is no column {column} among {}",
                data.columns()
            );
            ensure!(!is_listed[column], Argument, "column {column} is listed twice");
            is_listed[column] = true;
        }
        let kept =
            buffer::collect(given.iter().copied().filter(|column| allowed.binary_search(column).is_ok()))?;
        ensure!(!kept.is_empty(), Option, "exclude leaves none of the listed columns");
        Ok(Self::Given(kept))
    }
}

/// A plain threshold needs no held-out rows.
fn fits_decision(target: Option<Target>, calibrate: bool) -> bool {
    calibrate || !matches!(target, None | Some(Target::Threshold(_)))
}

/// The class that `label` names or, if it is empty, the last of the rarest.
fn positive_class(labels: &Labels, label: &str) -> Result<usize> {
    let classes = labels.classes();
    if label.is_empty() {
        let counts = labels.counts()?;
        let present = (0..counts.len()).rev().filter(|&class| counts[class] > 0);
        return Ok(present.min_by_key(|&class| counts[class]).unwrap_or(0));
    }
    let Some(class) = classes.find(label) else {
        let known: Vec<_> =
            (0..classes.count().min(10)).map(|class| format!("'{}'", classes.name(class))).collect();
        let more = if classes.count() > known.len() { ", ..." } else { "" };
        fail!(Option, "positive is '{label}', but the classes are {}{more}", known.join(", "));
    };
    Ok(class)
}

/// The options that bear on the model. Threads and memory do not, and the stored bytes must not depend on them.
fn recorded(options: &TrainOptions) -> Vec<(String, String)> {
    let is_screened = options.screen != Count::Off;
    let mut unused = vec!["threads".to_owned(), "max-memory".to_owned()];
    if options.classifier == Classifier::Lda {
        unused.push("threshold-people".into());
    }
    if !options.classifier.is_forest() {
        let for_screen = if is_screened { options.forest.growth.keys() } else { Vec::new() };
        unused.extend(options.forest.keys().into_iter().filter(|key| !for_screen.contains(key)));
    } else {
        unused.extend(options.matcher.keys());
    }
    if !is_screened {
        unused.extend(options.screening.keys().into_iter().filter(|key| key != "exclude"));
    }
    let used = options.specs().into_iter().filter(|spec| !unused.contains(&spec.key));
    used.map(|spec| (spec.key, spec.value)).collect()
}
