//! A trained model: the columns it needs, its classifier, and how it decides.

mod adapt;
pub(crate) mod binding;
mod decision;
mod engine;
mod explain;
mod inputs;
mod narrowed;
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
pub(crate) use engine::Engine;
#[cfg(feature = "cli")]
pub(crate) use engine::EngineKind;
pub use explain::Explanation;
pub use inputs::{Inputs, Rows};
use narrowed::Narrowed;
pub(crate) use operating_points::{HeldOutScore, OperatingPoints, Point};
pub(crate) use predict::Wanted;
pub use predict::{Prediction, Predictor};
pub use report::{Estimate, Report};
pub use target::Target;

use crate::data::Classes;
use crate::error::ensure;
use crate::forest::Forest;
use crate::matcher::Matcher;
use crate::shap::LeafCounts;
use crate::store::{self, Kind, Payload};
use crate::{Error, Result};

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
