//! The graph of a model: its columns, its trees and its decision.

use prost::Message;
use serde_json::json;

use super::ensemble::Ensemble;
use super::graph::{GraphProto, ML_DOMAIN, ModelProto};
use super::proto::{
    DOUBLE, FLOAT, INT64, OperatorSetIdProto, STRING, StringStringEntryProto, ValueInfoProto,
};
use crate::data::Classes;
use crate::error::ensure;
use crate::exec::buffer;
use crate::model::{DecisionRule, Inputs, OperatingPoints, ShareCalibration};
use crate::serve::{Forest, WHOLE};
use crate::{Error, Result};

const INPUT: &str = "input";
/// The first that has the default set 13.
const IR_VERSION: i64 = 7;

/// The parts of a model that its graph is made from.
pub(in crate::model) struct Export<'a> {
    pub(in crate::model) inputs: &'a Inputs,
    pub(in crate::model) classes: &'a Classes,
    pub(in crate::model) decision: &'a DecisionRule,
    pub(in crate::model) operating_points: Option<&'a OperatingPoints>,
}

impl Export<'_> {
    pub(in crate::model) fn encode(&self, forest: &Forest) -> Result<Vec<u8>> {
        let sets = [("", 13), (ML_DOMAIN, 1)];
        let model = ModelProto {
            ir_version: IR_VERSION,
            producer_name: "rfms".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: self.graph(forest)?,
            opset_import: sets
                .map(|(domain, version)| OperatorSetIdProto { domain: domain.into(), version })
                .into(),
            metadata_props: self.metadata(),
        };
        let size = model.encoded_len();
        ensure!(
            i32::try_from(size).is_ok(),
            Resources,
            "the forest would take {size} bytes, and an ONNX model holds 2 GiB; lower n-trees, or raise min-samples-leaf"
        );
        let mut bytes = buffer::with_capacity(size)?;
        model.encode(&mut bytes).map_err(|cause| Error::Resources(cause.to_string()))?;
        Ok(bytes)
    }

    fn graph(&self, forest: &Forest) -> Result<GraphProto> {
        let mut graph = GraphProto { name: "forest".into(), ..GraphProto::default() };
        let cells = needed_cells(&mut graph, self.inputs)?;
        let sums = summed_leaves(&mut graph, &cells, &Ensemble::new(forest, self.inputs.schema())?)?;
        let shares = if forest.classes() == 2 {
            let signed = graph.op_with("Mul", &sums, vec![-1.0_f64, 1.0]);
            graph.op_with("Add", &signed, vec![forest.trees() as f64, 0.0])
        } else {
            sums.clone()
        };
        let shares = graph.normalised(&shares);
        let probabilities = self.calibrated(&mut graph, &shares)?;
        graph.op("Cast", &[&probabilities], &[("to", FLOAT.into())]);
        graph.name_last("probabilities");

        let class = match forest.classes() {
            2 => {
                let is_second = graph.op_with(
                    "Greater",
                    &sums,
                    vec![last_sum_of_first_class(self.decision, forest.trees())],
                );
                graph.op("Cast", &[&is_second], &[("to", INT64.into())])
            }
            _ => self.class_among_many(&mut graph, &shares, &probabilities)?,
        };
        let class = graph.op_with("Squeeze", &class, vec![1_i64]);
        let (labels, label_type) = match self.classes {
            Classes::Integers(labels) => (graph.constant(buffer::collect(labels.iter().copied())?), INT64),
            Classes::Text(labels) => (graph.constant(buffer::collect(labels.iter().cloned())?), STRING),
        };
        graph.op("Gather", &[&labels, &class], &[]);
        graph.name_last("label");

        graph.input = vec![ValueInfoProto::rows(INPUT, FLOAT, Some(self.inputs.full_width()))];
        graph.output = vec![
            ValueInfoProto::rows("label", label_type, None),
            ValueInfoProto::rows("probabilities", FLOAT, Some(forest.classes())),
        ];
        Ok(graph)
    }

    /// For each class, `positive` or `other`.
    fn by_class(&self, positive: f64, other: f64) -> Result<Vec<f64>> {
        buffer::collect(
            (0..self.classes.count())
                .map(|class| if class == self.decision.positive { positive } else { other }),
        )
    }

    fn calibrated(&self, graph: &mut GraphProto, shares: &str) -> Result<String> {
        let Some(ShareCalibration { power, bias }) = self.decision.calibration else {
            return Ok(shares.into());
        };
        let floored = graph.op_with("Add", shares, vec![ShareCalibration::FLOOR]);
        let raised = graph.op_with("Pow", &floored, vec![power]);
        let odds = graph.op_with("Mul", &raised, self.by_class(libm::exp(bias), 1.0)?);
        Ok(graph.normalised(&odds))
    }

    fn class_among_many(&self, graph: &mut GraphProto, shares: &str, probabilities: &str) -> Result<String> {
        /// More than two runtimes' powers differ by, and less than two scores do.
        const ROUNDING: f64 = 1e-13;
        let Some(mut threshold) = self.decision.threshold else {
            return Ok(graph.op("ArgMax", &[probabilities], &[("axis", 1)]));
        };
        // A threshold lies at a held-out score or just below one, and new rows may have that very score.
        if let Some(points) = self.operating_points.filter(|_| self.decision.calibration.is_some()) {
            threshold *=
                if points.is_just_below_a_score(threshold) { 1.0 - ROUNDING } else { 1.0 + ROUNDING };
        }
        let others = graph.op_with("Sub", shares, self.by_class(2.0, 0.0)?);
        let other = graph.op("ArgMax", &[&others], &[("axis", 1)]);
        let own = graph.columns(probabilities, vec![self.decision.positive as i64]);
        let is_flagged = graph.op_with("Greater", &own, vec![threshold]);
        let positive = graph.constant(vec![self.decision.positive as i64]);
        Ok(graph.op("Where", &[&is_flagged, &positive, &other], &[]))
    }

    /// What a caller needs to fill the input and read the output, as JSON.
    fn metadata(&self) -> Vec<StringStringEntryProto> {
        let (schema, columns) = (self.inputs.schema(), self.inputs.columns());
        let categories =
            schema.categorical().map(|(place, names)| (columns[place].to_string(), json!(names)));
        let classes = match self.classes {
            Classes::Integers(labels) => json!(labels),
            Classes::Text(labels) => json!(labels),
        };
        let entries = [
            ("classes", classes),
            ("columns", json!(columns)),
            ("names", json!(schema.names())),
            ("categories", json!(serde_json::Map::from_iter(categories))),
        ];
        entries
            .map(|(key, value)| StringStringEntryProto { key: key.into(), value: value.to_string() })
            .into()
    }
}

/// The needed columns, where a cell that is not the index of a known category is missing.
fn needed_cells(graph: &mut GraphProto, inputs: &Inputs) -> Result<String> {
    let (columns, schema) = (inputs.columns(), inputs.schema());
    let cells = match columns.iter().copied().eq(0..inputs.full_width()) {
        true => INPUT.into(),
        false => graph.columns(INPUT, buffer::collect(columns.iter().map(|&column| column as i64))?),
    };
    if schema.categorical().next().is_none() {
        return Ok(cells);
    }
    let mut last = buffer::filled(-1.0_f32, columns.len())?;
    schema.categorical().for_each(|(column, names)| last[column] = names.len().saturating_sub(1) as f32);
    let (last, zero, missing) =
        (graph.constant(last), graph.constant(vec![0.0_f32]), graph.constant(vec![f32::NAN]));
    let whole = graph.op("Floor", &[&cells], &[]);
    let capped = graph.op("Min", &[&whole, &last], &[]);
    let nearest = graph.op("Max", &[&capped, &zero], &[]);
    let (is_known, is_number) =
        (graph.op("Equal", &[&nearest, &cells], &[]), graph.op("Less", &[&last, &zero], &[]));
    let is_kept = graph.op("Or", &[&is_known, &is_number], &[]);
    Ok(graph.op("Where", &[&is_kept, &cells, &missing], &[]))
}

fn summed_leaves(graph: &mut GraphProto, cells: &str, ensemble: &Ensemble) -> Result<String> {
    let parts = graph.op_of(ML_DOMAIN, "TreeEnsembleRegressor", &[cells], ensemble.attributes()?);
    let parts = graph.op("Cast", &[&parts], &[("to", DOUBLE.into())]);
    if !ensemble.has_remainders {
        return Ok(parts);
    }
    let summed = ensemble.summed as i64;
    let coarse = graph.columns(&parts, buffer::collect(0..summed)?);
    let remainders = graph.columns(&parts, buffer::collect(summed..2 * summed)?);
    Ok(graph.op("Add", &[&coarse, &remainders], &[]))
}

/// Of two classes, the second is the label where its leaves sum to more than this. Comparing sums leaves
/// nothing to a runtime's rounding.
fn last_sum_of_first_class(decision: &DecisionRule, trees: usize) -> f64 {
    let all = trees as i64 * i64::from(WHOLE);
    let (mut first, mut second) = (-1, all + 1);
    while second - first > 1 {
        let sum = first.midpoint(second);
        let mut shares = [(all - sum) as f64 / all as f64, sum as f64 / all as f64];
        decision.calibrate(&mut shares);
        *if decision.label(shares[..].into()).class == 0 { &mut first } else { &mut second } = sum;
    }
    first as f64 / f64::from(WHOLE)
}
