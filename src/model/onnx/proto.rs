//! The messages of `onnx.proto` that a `graph` is made of, each with just the fields that are written.

use prost::Message;

/// The values of `TensorProto.DataType`.
pub(super) const FLOAT: i32 = 1;
pub(super) const INT64: i32 = 7;
pub(super) const STRING: i32 = 8;
pub(super) const DOUBLE: i32 = 11;

#[derive(Message)]
pub(super) struct OperatorSetIdProto {
    #[prost(string, required, tag = "1")]
    pub(super) domain: String,
    #[prost(int64, tag = "2")]
    pub(super) version: i64,
}

#[derive(Message)]
pub(super) struct StringStringEntryProto {
    #[prost(string, tag = "1")]
    pub(super) key: String,
    #[prost(string, tag = "2")]
    pub(super) value: String,
}

#[derive(Message)]
pub(super) struct NodeProto {
    #[prost(string, repeated, tag = "1")]
    pub(super) input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub(super) output: Vec<String>,
    #[prost(string, tag = "4")]
    pub(super) op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub(super) attribute: Vec<AttributeProto>,
    #[prost(string, tag = "7")]
    pub(super) domain: String,
}

#[derive(Message)]
pub(super) struct AttributeProto {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, optional, tag = "3")]
    i: Option<i64>,
    #[prost(float, repeated, tag = "7")]
    floats: Vec<f32>,
    #[prost(int64, repeated, tag = "8")]
    ints: Vec<i64>,
    #[prost(bytes = "bytes", repeated, tag = "9")]
    strings: Vec<bytes::Bytes>,
    /// An `AttributeType`, which says which of the others is set.
    #[prost(int32, tag = "20")]
    r#type: i32,
}

impl AttributeProto {
    pub(super) fn int(name: &str, value: i64) -> Self {
        Self { name: name.into(), r#type: 2, i: Some(value), ..Self::default() }
    }

    pub(super) fn floats(name: &str, floats: Vec<f32>) -> Self {
        Self { name: name.into(), r#type: 6, floats, ..Self::default() }
    }

    pub(super) fn ints(name: &str, ints: Vec<i64>) -> Self {
        Self { name: name.into(), r#type: 7, ints, ..Self::default() }
    }

    pub(super) fn strings(name: &str, strings: Vec<bytes::Bytes>) -> Self {
        Self { name: name.into(), r#type: 8, strings, ..Self::default() }
    }
}

#[derive(Message)]
pub(super) struct TensorProto {
    #[prost(int64, repeated, tag = "1")]
    pub(super) dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub(super) data_type: i32,
    #[prost(float, repeated, tag = "4")]
    pub(super) float_data: Vec<f32>,
    #[prost(string, repeated, tag = "6")]
    pub(super) string_data: Vec<String>,
    #[prost(int64, repeated, tag = "7")]
    pub(super) int64_data: Vec<i64>,
    #[prost(string, tag = "8")]
    pub(super) name: String,
    #[prost(double, repeated, tag = "10")]
    pub(super) double_data: Vec<f64>,
}

/// Each makes a vector.
macro_rules! tensors {
    ($($item:ty => $field:ident as $data_type:ident),+) => {$(
        impl From<Vec<$item>> for TensorProto {
            fn from($field: Vec<$item>) -> Self {
                Self { dims: vec![$field.len() as i64], data_type: $data_type, $field, ..Self::default() }
            }
        }
    )+};
}
tensors!(f32 => float_data as FLOAT, String => string_data as STRING, i64 => int64_data as INT64, f64 => double_data as DOUBLE);

#[derive(Message)]
pub(super) struct ValueInfoProto {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    r#type: TypeProto,
}

impl ValueInfoProto {
    /// A tensor of any number of rows, each `width` wide or else one item.
    pub(super) fn rows(name: &str, elem_type: i32, width: Option<usize>) -> Self {
        let rows = Dimension { dim_value: None, dim_param: Some("rows".into()) };
        let width = width.map(|width| Dimension { dim_value: Some(width as i64), dim_param: None });
        let shape = TensorShapeProto { dim: [rows].into_iter().chain(width).collect() };
        Self { name: name.into(), r#type: TypeProto { tensor_type: TensorType { elem_type, shape } } }
    }
}

#[derive(Message)]
struct TypeProto {
    #[prost(message, required, tag = "1")]
    tensor_type: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    elem_type: i32,
    #[prost(message, required, tag = "2")]
    shape: TensorShapeProto,
}

#[derive(Message)]
struct TensorShapeProto {
    #[prost(message, repeated, tag = "1")]
    dim: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    dim_value: Option<i64>,
    #[prost(string, optional, tag = "2")]
    dim_param: Option<String>,
}
