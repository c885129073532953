//! Python that builds a `tf.train.Example` for a model.

use super::quote;
use crate::analysis::guide::Feature;
use crate::tensor::DType;

/// The features that may be left out are comments.
pub fn python(features: &[Feature]) -> String {
    let line = |feature: &Feature| {
        let (list, value) = match feature.dtype {
            DType::String => ("bytes_list", "b\"sample\""),
            DType::Float32 => ("float_list", "0.5"),
            _ => ("int64_list", "1"),
        };
        let (lead, repeats) = match feature.required_count() {
            None => ("# ", String::new()),
            Some(1) => ("", String::new()),
            Some(count) => ("", format!(" * {count}")),
        };
        format!("    {lead}{}: {{\"{list}\": {{\"value\": [{value}]{repeats}}}}},\n", quote::python(&feature.key))
    };
    let lines: String = features.iter().map(line).collect();
    format!("tf.train.Example(features={{\"feature\": {{\n{lines}}}}}).SerializeToString()")
}
