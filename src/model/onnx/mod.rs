//! A forest as an ONNX model, of operators from the default set 13 and from `ai.onnx.ml` 1.
//!
//! `TreeEnsembleRegressor` sums the leaves. The rest of the graph repeats, in double precision, what
//! `model::DecisionRule` does with those sums.

mod ensemble;
mod export;
mod graph;
mod proto;

pub(super) use export::Export;
