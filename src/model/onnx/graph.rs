//! A model and its graph, which is built an operator at a time. Values go by their names.

use prost::Message;

use super::proto::{
    AttributeProto, NodeProto, OperatorSetIdProto, StringStringEntryProto, TensorProto, ValueInfoProto,
};

pub(super) const ML_DOMAIN: &str = "ai.onnx.ml";

#[derive(Message)]
pub(super) struct ModelProto {
    #[prost(int64, tag = "1")]
    pub(super) ir_version: i64,
    #[prost(string, tag = "2")]
    pub(super) producer_name: String,
    #[prost(string, tag = "3")]
    pub(super) producer_version: String,
    #[prost(message, required, tag = "7")]
    pub(super) graph: GraphProto,
    #[prost(message, repeated, tag = "8")]
    pub(super) opset_import: Vec<OperatorSetIdProto>,
    #[prost(message, repeated, tag = "14")]
    pub(super) metadata_props: Vec<StringStringEntryProto>,
}

#[derive(Message)]
pub(super) struct GraphProto {
    #[prost(message, repeated, tag = "1")]
    pub(super) node: Vec<NodeProto>,
    #[prost(string, tag = "2")]
    pub(super) name: String,
    #[prost(message, repeated, tag = "5")]
    pub(super) initializer: Vec<TensorProto>,
    #[prost(message, repeated, tag = "11")]
    pub(super) input: Vec<ValueInfoProto>,
    #[prost(message, repeated, tag = "12")]
    pub(super) output: Vec<ValueInfoProto>,
}

impl GraphProto {
    /// Adds a vector. One of a single item broadcasts to any shape.
    pub(super) fn constant<T>(&mut self, items: Vec<T>) -> String
    where
        TensorProto: From<Vec<T>>,
    {
        let name = format!("constant_{}", self.initializer.len());
        self.initializer.push(TensorProto { name: name.clone(), ..items.into() });
        name
    }

    /// Adds an operator of the default domain, and returns its output.
    pub(super) fn op(&mut self, kind: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        let attributes = attributes.iter().map(|&(name, value)| AttributeProto::int(name, value));
        self.op_of("", kind, inputs, attributes.collect())
    }

    /// The same, for an operator of a value and a constant.
    pub(super) fn op_with<T>(&mut self, kind: &str, input: &str, items: Vec<T>) -> String
    where
        TensorProto: From<Vec<T>>,
    {
        let constant = self.constant(items);
        self.op(kind, &[input, &constant], &[])
    }

    pub(super) fn op_of(
        &mut self,
        domain: &str,
        kind: &str,
        inputs: &[&str],
        attribute: Vec<AttributeProto>,
    ) -> String {
        let name = format!("{kind}_{}", self.node.len());
        self.node.push(NodeProto {
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.clone()],
            op_type: kind.into(),
            attribute,
            domain: domain.into(),
        });
        name
    }

    /// These columns of a matrix.
    pub(super) fn columns(&mut self, matrix: &str, columns: Vec<i64>) -> String {
        let columns = self.constant(columns);
        self.op("Gather", &[matrix, &columns], &[("axis", 1)])
    }

    /// Each row of a matrix, over its sum.
    pub(super) fn normalised(&mut self, matrix: &str) -> String {
        let sums = self.op_with("ReduceSum", matrix, vec![1_i64]);
        self.op("Div", &[matrix, &sums], &[])
    }

    /// Renames the last operator's output.
    pub(super) fn name_last(&mut self, name: &str) {
        if let Some(node) = self.node.last_mut() {
            node.output = vec![name.into()];
        }
    }
}
