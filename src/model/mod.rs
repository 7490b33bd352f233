//! A trained model: the columns it needs, its classifier, and how it decides.

mod adapt;
pub(crate) mod binding;
mod decision;
mod engine;
mod explain;
mod inputs;
mod narrowed;
#[cfg(feature = "io")]
mod onnx;
mod operating_points;
mod predict;
mod report;
mod retarget;
mod target;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

pub use crate::data::names::match_names;
pub use decision::Guess;
pub(crate) use decision::{DecisionRule, ShareCalibration};
use engine::Classifying;
pub(crate) use engine::Engine;
#[cfg(feature = "cli")]
pub(crate) use engine::EngineKind;
pub use explain::Explanation;
pub use inputs::{Inputs, Rows};
use narrowed::Narrowed;
use ndarray::Array2;
pub(crate) use operating_points::{HeldOutScore, OperatingPoints, Point};
pub(crate) use predict::Wanted;
use predict::{Inference, check_top};
pub use predict::{Prediction, Predictor};
pub use report::{Estimate, Report};
pub use target::Target;

use crate::data::{Classes, shaped};
use crate::error::{ensure, fail};
use crate::exec::buffer;
use crate::forest::Forest;
use crate::matcher::Matcher;
use crate::metrics::RocPoint;
use crate::options::RunOptions;
use crate::shap::LeafCounts;
use crate::store::{self, Kind, Payload};
use crate::{Dataset, Error, Monitor, Options, Result};

/// A trained classifier or matcher. It never changes, so any number of threads may predict on it.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) inputs: Inputs,
    pub(crate) classes: Classes,
    pub(crate) decision: DecisionRule,
    pub(crate) report: Report,
    pub(crate) operating_points: Option<OperatingPoints>,
    pub(crate) held_out_scores: Vec<f64>,
    pub(crate) leaf_counts: Option<LeafCounts>,
    engine: Engine,
    narrowed: Option<Narrowed>,
}

impl Model {
    /// A model whose label is the most probable class.
    pub(crate) fn new(inputs: Inputs, classes: Classes, report: Report, mut engine: Engine) -> Result<Self> {
        engine.bind(&inputs);
        let decision = DecisionRule { positive: 0, threshold: None, calibration: None };
        Ok(Self {
            narrowed: Narrowed::new(&inputs, engine.forest())?,
            inputs,
            classes,
            decision,
            report,
            operating_points: None,
            held_out_scores: Vec::new(),
            leaf_counts: None,
            engine,
        })
    }

    /// The columns that it needs.
    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// The labels, in the order of the probabilities. A matcher has none.
    pub fn classes(&self) -> &Classes {
        &self.classes
    }

    /// The index of the class to detect.
    pub fn positive(&self) -> usize {
        self.decision.positive
    }

    /// The probability above which the positive class is the label. Without one, the most probable class is.
    pub fn threshold(&self) -> Option<f64> {
        self.decision.threshold
    }

    /// Whether its probabilities were calibrated on held-out rows.
    pub fn is_calibrated(&self) -> bool {
        self.decision.calibration.is_some()
    }

    pub(crate) fn forest(&self) -> Option<&Forest> {
        self.engine.forest()
    }

    /// For a forest, its numbers of trees and nodes.
    pub fn forest_size(&self) -> Option<(usize, usize)> {
        self.forest().map(|forest| (forest.trees(), forest.nodes()))
    }

    /// For a matcher or a linear classifier, its number of axes and the shrinkage that they were found with.
    pub fn axes(&self) -> Option<(usize, f64)> {
        match &self.engine {
            Engine::Forest(_) => None,
            Engine::Matcher(matcher, _) => Some((matcher.rank(), matcher.shrinkage())),
            Engine::Lda(lda) => Some((lda.plda.axis_count(), lda.plda.parameters.shrinkage)),
        }
    }

    /// The matcher, for a [`Gallery`](crate::matcher::Gallery), if that is what was trained.
    pub fn matcher(&self) -> Option<&Arc<Matcher>> {
        if let Engine::Matcher(matcher, _) = &self.engine { Some(matcher) } else { None }
    }

    /// Records the name of the table column that the labels came from, so that it can be found in later tables.
    pub fn with_label_column(mut self, name: Option<String>) -> Self {
        self.inputs.label_column = name;
        self
    }

    /// What training found out.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// For each training row, the positive class's probability from trees or folds that did not see it, or NaN.
    /// Empty if training reported no rates, and in a loaded model: a file does not grow with the rows.
    pub fn held_out_scores(&self) -> &[f64] {
        &self.held_out_scores
    }

    /// Fails for a model that cannot predict: a matcher, unless it was stored in format version 1 or 2.
    pub fn check_predicts(&self) -> Result<()> {
        self.inference().map(drop)
    }

    pub(crate) fn inference(&self) -> Result<Inference<'_>> {
        let narrowed = self.narrowed.as_ref();
        let classifying = match narrowed {
            Some(narrowed) => Classifying::Forest(&narrowed.forest),
            None => self.engine.classifying()?,
        };
        let (inputs, decision) = (&self.inputs, &self.decision);
        Ok(Inference { inputs, classes: self.classes.count(), decision, classifying, narrowed })
    }

    /// A predictor for single rows.
    pub fn predictor(&self) -> Result<Predictor<'_>> {
        self.inference()?.predictor()
    }

    /// Each row's probabilities, row after row. `threads` of 0 is one a core.
    pub fn probabilities(&self, rows: Rows, threads: usize, monitor: &Monitor) -> Result<Vec<f64>> {
        self.inference()?.predict_batch(
            rows,
            Wanted::All,
            self.classes.count(),
            threads,
            monitor,
            |from, to| {
                to.copy_from_slice(from.all);
                Ok(())
            },
        )
    }

    /// For each row, its label and then the `count - 1` most probable other classes. `threads` of 0 is one a core.
    pub fn top(&self, rows: Rows, count: usize, threads: usize, monitor: &Monitor) -> Result<Vec<Guess>> {
        check_top(count, self.inference()?.classes)?;
        self.inference()?.predict_batch(rows, Wanted::Top(count), count, threads, monitor, |from, top| {
            self.decision.top(from, top);
            Ok(())
        })
    }

    /// [`probabilities`](Self::probabilities), with a column for each class.
    pub fn probabilities_ndarray(
        &self,
        rows: Rows,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Array2<f64>> {
        shaped(self.probabilities(rows, threads, monitor)?, rows.count(), self.classes().count())
    }

    /// [`top`](Self::top), with each row's label in the first of `count` columns.
    pub fn top_ndarray(
        &self,
        rows: Rows,
        count: usize,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Array2<Guess>> {
        shaped(self.top(rows, count, threads, monitor)?, rows.count(), count)
    }

    /// Whether few of a row's probabilities are above 0.
    pub(crate) fn is_sparse(&self) -> bool {
        self.forest_size().is_some() && !self.is_calibrated() && self.classes.count() > 100
    }

    /// For each row, the classes whose probability is above 0, with that.
    pub(crate) fn sparse_probabilities(
        &self,
        rows: Rows,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Vec<Vec<(usize, f64)>>> {
        self.inference()?.predict_batch(rows, Wanted::All, 1, threads, monitor, |from, to| {
            let held = from.iter().filter(|held| held.1 > 0.0);
            to[0] = buffer::with_capacity(held.clone().count())?;
            to[0].extend(held);
            Ok(())
        })
    }

    /// The label that follows from one row's probabilities.
    pub fn label_of(&self, probabilities: &[f64]) -> Result<Guess> {
        let mut label = [Guess::default()];
        self.top_of(probabilities, &mut label).map(|()| label[0])
    }

    /// Fills `top` with that label, and then the most probable other classes.
    pub fn top_of(&self, probabilities: &[f64], top: &mut [Guess]) -> Result<()> {
        let (given, classes) = (probabilities.len(), self.classes.count());
        ensure!(given == classes, Argument, "{given} probabilities for {classes} classes");
        check_top(top.len(), self.inference()?.classes)?;
        self.decision.top(probabilities.into(), top);
        Ok(())
    }

    /// A forest's exact SHAP values, for the class of this index. By default that is the positive class of two,
    /// or else each row's label. `threads` of 0 is one a core. For two classes, the first call with a few rows leaves
    /// about 40 bytes a node with the model, which make later ones faster.
    pub fn explain(
        &self,
        rows: Rows,
        class: Option<usize>,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Explanation> {
        explain::explain(self.explained()?, self.leaf_counts.as_ref(), rows, class, threads, monitor)
    }

    /// The same forest, explained against these rows in place of its trees' own samples. One from a file of format
    /// version 1 or 2 needs them. `threads` of 0 is one a core.
    pub fn with_background(&self, rows: Rows, threads: usize, monitor: &Monitor) -> Result<Self> {
        let counts = explain::count_background(self.explained()?, rows, threads, monitor)?;
        Ok(Self { leaf_counts: Some(counts), ..self.clone() })
    }

    fn explained(&self) -> Result<Inference<'_>> {
        ensure!(self.forest().is_some(), Argument, "{}", explain::ONLY_A_FOREST);
        self.inference()
    }

    /// The same classifier with its threshold set for another target, from the held-out scores of its training.
    /// The report's options and rates follow. Unless the target is a plain [threshold](Target::Threshold), it must
    /// have been trained with another target or with calibration.
    pub fn with_target(&self, target: Target) -> Result<Self> {
        target.validate()?;
        ensure!(
            self.inference().is_ok(),
            Argument,
            "a matcher's thresholds are set by its gallery's target rates"
        );
        let mut model = self.clone();
        retarget::move_threshold(
            target,
            self.operating_points.as_ref(),
            &mut model.decision,
            &mut model.report,
        )?;
        Ok(model)
    }

    /// The held-out rows' precision against their recall, highest threshold first. The precision is at the
    /// [prevalence](Report::prevalence) that the threshold assumes, or else at the training rows'. Empty unless the
    /// model was trained with a target or with calibration.
    pub fn precision_recall(&self) -> Result<Vec<RocPoint>> {
        buffer::collect(self.operating_points.iter().flat_map(|points| points.curve(self.report.prevalence)))
    }

    /// A matcher for the device or site that recorded the `field` rows, which are matched to the columns as in
    /// prediction. Unlabelled rows refit the columns. Labelled ones, whose groups are sessions, also refit the
    /// covariances, the calibration and the thresholds.
    ///
    /// Galleries of this matcher must be [converted](crate::matcher::Gallery::converted) to serve the new one.
    pub fn adapted(&self, field: &Dataset, run: &RunOptions, monitor: &Monitor) -> Result<Self> {
        run.validate()?;
        let Some(old) = self.matcher() else { fail!(Argument, "only a matcher can be adapted") };
        let (matcher, report) = adapt::adapt(old, &self.inputs, field, run, monitor)?;
        let report = Report { options: self.report.options.clone(), ..report };
        Self::new(
            self.inputs.clone(),
            Classes::Integers(Vec::new()),
            report,
            Engine::Matcher(matcher.into(), None),
        )
    }

    /// A forest as an ONNX model. Its `input` is [full rows](crate::Rows::Full) of `f32`, and its outputs are
    /// `label` and `probabilities`.
    #[cfg(feature = "io")]
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        let Some(forest) = self.forest() else { fail!(Argument, "only a forest can be exported to ONNX") };
        let Self { inputs, classes, decision, operating_points, .. } = self;
        onnx::Export { inputs, classes, decision, operating_points: operating_points.as_ref() }.encode(forest)
    }

    /// Writes [that model](Self::to_onnx), replacing any older file atomically, but never one of rfms's own.
    #[cfg(feature = "io")]
    pub fn save_onnx(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, bytes) = (path.as_ref(), self.to_onnx()?);
        store::check_replaceable(path, None)?;
        store::replace_atomically(path, |file| file.write_all(&bytes).map_err(Error::io(path)))
    }

    /// The bytes of a model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let Self { inputs, classes, decision, report, engine, operating_points, .. } = self;
        let report = &report.without_personal_notes();
        let prevalences = (operating_points.as_ref().and_then(|points| points.prevalence), report.prevalence);
        store::encode(
            Kind::Model,
            &(
                inputs,
                classes,
                decision,
                report,
                engine,
                &report.tree_kinds,
                operating_points,
                (&self.leaf_counts, prevalences),
            ),
        )
    }

    /// The model in the bytes of a model file, checked throughout.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut payload = Payload::open(Kind::Model, bytes)?;
        let (inputs, classes, decision, report) = payload.take()?;
        let engine = Engine::take(&mut payload)?;
        let (tree_kinds, operating_points): (_, Option<OperatingPoints>) =
            if payload.version > 1 { payload.take()? } else { Default::default() };
        let (leaf_counts, of_training, prevalence) =
            if payload.version > 2 { payload.take()? } else { Default::default() };
        let operating_points = operating_points.map(|points| points.with_prevalence(of_training));
        payload.finish()?;
        let mut model = Self {
            inputs,
            classes,
            decision,
            report: Report { tree_kinds, prevalence, ..report },
            operating_points,
            held_out_scores: Vec::new(),
            leaf_counts,
            engine,
            narrowed: None,
        };
        model.validate().map_err(|cause| Error::Format(format!("the model is damaged: {cause}")))?;
        model.engine.bind(&model.inputs);
        Ok(Self { narrowed: Narrowed::new(&model.inputs, model.engine.forest())?, ..model })
    }

    /// Writes a model file, replacing one of its kind atomically. On Unix, only its owner can read a new matcher,
    /// which turns templates back into features, or a new linear classifier, which holds each class's mean.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, bytes) = (path.as_ref(), self.to_bytes()?);
        self.engine.kind().check_replaceable(path)?;
        if self.engine.forest().is_none() {
            return store::save_privately(path, &bytes);
        }
        store::replace_atomically(path, |file| file.write_all(&bytes).map_err(Error::io(path)))
    }

    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        store::load(path.as_ref(), Kind::Model, Self::from_bytes)
    }

    fn validate(&self) -> Result<()> {
        self.inputs.validate()?;
        let shape = (self.inputs.columns().len(), self.classes.count());
        ensure!(self.classes.is_valid(), Format, "its labels are out of order");
        ensure!(
            self.operating_points.as_ref().is_none_or(OperatingPoints::is_valid),
            Format,
            "its operating points are out of range"
        );
        ensure!(
            self.leaf_counts.as_ref().is_none_or(|counts| self.forest().is_some_and(|it| counts.fit(it))),
            Format,
            "its counts are not those of its leaves"
        );
        let agree = self.engine.has_shape(shape.0, shape.1)
            && self.decision.is_valid(shape.1.max(1))
            && self.report.is_valid(shape.0, shape.1);
        ensure!(agree, Format, "its parts disagree on the columns or classes");
        Ok(())
    }
}
