//! TFLite's operator names, enums and option tables, from `assets/tflite.txt`.

use std::sync::LazyLock;

use hashbrown::HashMap;

use crate::tensor::DType;

/// One field of an operator's options.
pub struct Field {
    pub name: &'static str,
    pub slot: usize,
    /// `int32`, `[int64]`, `string` and so on.
    pub kind: &'static str,
    pub default: &'static str,
    /// The enum that names its values, or empty.
    pub enumeration: &'static str,
}

#[derive(Default)]
struct Schema {
    members: HashMap<(&'static str, i64), &'static str>,
    tables: HashMap<&'static str, Vec<Field>>,
}

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let mut schema = Schema::default();
    for line in include_str!("../../../assets/tflite.txt").lines() {
        let mut words = line.split(' ');
        match (words.next(), words.next()) {
            (Some("enum"), Some(name)) => schema.members.extend(words.filter_map(|word| {
                let (number, member) = word.split_once('=')?;
                Some(((name, number.parse().ok()?), member))
            })),
            (Some("table"), Some(name)) => drop(schema.tables.insert(name, words.filter_map(field).collect())),
            _ => {}
        }
    }
    schema
});

fn field(word: &'static str) -> Option<Field> {
    let [name, slot, kind, default, enumeration] = word.split(':').collect::<Vec<_>>()[..] else { return None };
    Some(Field { name, slot: slot.parse().ok()?, kind, default, enumeration })
}

pub fn member(enumeration: &'static str, number: i64) -> Option<&'static str> {
    SCHEMA.members.get(&(enumeration, number)).copied()
}

pub fn fields(table: &str) -> &'static [Field] {
    SCHEMA.tables.get(table).map_or(&[], Vec::as_slice)
}

pub fn dtype(code: i64) -> Option<DType> {
    DType::from_name(&member("TensorType", code)?.to_lowercase())
}

/// What each input is to the operator, where its position does not make that plain. The schema does not say.
pub fn input_names(op: &str) -> impl Iterator<Item = &'static str> {
    let names = match op {
        "CONV_2D" | "DEPTHWISE_CONV_2D" | "CONV_3D" => "input filter bias",
        "TRANSPOSE_CONV" | "CONV_3D_TRANSPOSE" => "output_shape filter input bias",
        "FULLY_CONNECTED" => "input weights bias",
        "EMBEDDING_LOOKUP" => "ids weights",
        "GATHER" | "GATHER_ND" => "params indices",
        "PRELU" => "input alpha",
        "RESHAPE" | "BROADCAST_TO" => "input shape",
        "TRANSPOSE" => "input perm",
        "PAD" | "PADV2" | "MIRROR_PAD" => "input paddings constant_value",
        "SLICE" => "input begin size",
        "STRIDED_SLICE" => "input begin end strides",
        "SPLIT" => "axis input",
        "SPLIT_V" => "input sizes axis",
        "RESIZE_BILINEAR" | "RESIZE_NEAREST_NEIGHBOR" => "input size",
        "MEAN" | "SUM" | "REDUCE_MAX" | "REDUCE_MIN" | "REDUCE_PROD" | "REDUCE_ANY" | "REDUCE_ALL" => "input axes",
        "ARG_MAX" | "ARG_MIN" | "EXPAND_DIMS" | "CUMSUM" => "input axis",
        "SELECT" | "SELECT_V2" => "condition x y",
        "SVDF" => "input feature_weights time_weights bias state",
        "RNN" | "UNIDIRECTIONAL_SEQUENCE_RNN" => "input weights recurrent_weights bias state",
        "UNIDIRECTIONAL_SEQUENCE_LSTM" => {
            "input input_to_input_weights input_to_forget_weights input_to_cell_weights input_to_output_weights \
             recurrent_to_input_weights recurrent_to_forget_weights recurrent_to_cell_weights \
             recurrent_to_output_weights cell_to_input_weights cell_to_forget_weights cell_to_output_weights \
             input_gate_bias forget_gate_bias cell_bias output_gate_bias projection_weights projection_bias \
             output_state cell_state input_norm_weights forget_norm_weights cell_norm_weights output_norm_weights"
        }
        _ => "",
    };
    names.split_whitespace()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tensor_type_is_a_dtype_and_options_have_their_defaults() {
        assert!((0..).map_while(|code| member("TensorType", code).map(|_| dtype(code))).all(|dtype| dtype.is_some()));
        assert_eq!([dtype(0), dtype(17), dtype(99)], [Some(DType::Float32), Some(DType::Int4), None]);
        assert_eq!(member("BuiltinOperator", 3), Some("CONV_2D"));
        let dilation = &fields("Conv2DOptions")[4];
        assert_eq!((dilation.name, dilation.slot, dilation.default), ("dilation_w_factor", 4, "1"));
    }
}
