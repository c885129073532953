//! What LiteRT refuses when it loads a model, though the file can be read: versions, and scales that fit no axis.

use super::file::OperatorCode;
use super::flatbuffer::Table;
use crate::error::Result;
use crate::model::Refusal;
use crate::text::counted;

/// A line with the runtime's name, and then one for each operator: its code, its name and its versions.
const KERNELS: &str = include_str!("../../../assets/tflite_versions.txt");
const SCHEMA_VERSION: u32 = 3;

/// The slots of the fields that are read here, by table.
mod slot {
    pub const MODEL_VERSION: usize = 0;
    pub const MODEL_SUBGRAPHS: usize = 2;
    pub const SUBGRAPH_TENSORS: usize = 0;
    pub const TENSOR_SHAPE: usize = 0;
    pub const TENSOR_NAME: usize = 3;
    pub const TENSOR_QUANTIZATION: usize = 4;
    pub const SCALES: usize = 2;
    pub const ZERO_POINTS: usize = 3;
    pub const DETAILS_TYPE: usize = 4;
    pub const AXIS: usize = 6;
}

pub fn all(model: Table<'_>, codes: &[OperatorCode]) -> Result<Vec<Refusal>> {
    let mut refusals = Vec::new();
    let version = model.scalar::<u32>(slot::MODEL_VERSION)?;
    if version != SCHEMA_VERSION {
        let cause = format!("its schema has version {version}, and LiteRT loads only version {SCHEMA_VERSION}");
        refusals.push(Refusal { kind: "version", subject: None, cause });
    }
    // The runtime looks every code up, whether or not an operator uses it.
    let causes = codes.iter().filter(|it| !it.is_custom).filter_map(|it| missing_kernel(it.code, it.version));
    refusals.extend(causes.map(|cause| Refusal { kind: "version", subject: None, cause }));
    for subgraph in model.tables(slot::MODEL_SUBGRAPHS)? {
        for tensor in subgraph.tables(slot::SUBGRAPH_TENSORS)? {
            if let Some(cause) = misfit_scales(tensor)? {
                let subject = Some(tensor.text(slot::TENSOR_NAME)?);
                refusals.push(Refusal {
                    kind: "quantization",
                    subject,
                    cause: cause + ", so LiteRT refuses the model",
                });
            }
        }
    }
    Ok(refusals)
}

fn missing_kernel(code: i32, version: i32) -> Option<String> {
    let (runtime, start) = (KERNELS.lines().next()?.trim_start_matches("# "), format!("{code} "));
    let Some(line) = KERNELS.lines().find_map(|line| line.strip_prefix(&start)) else {
        return Some(format!("{runtime} knows no built-in operator with the code {code}"));
    };
    let words: Vec<_> = line.split(' ').collect();
    match words.split_first()? {
        (_, versions) if versions.contains(&&*version.to_string()) => None,
        (name, []) => Some(format!("{runtime} has no kernel for {name}")),
        (name, versions) => {
            Some(format!("{runtime} has {name} in versions {}, and not {version}", versions.join(", ")))
        }
    }
}

fn misfit_scales(tensor: Table<'_>) -> Result<Option<String>> {
    let Some(quantization) = tensor.table(slot::TENSOR_QUANTIZATION)? else { return Ok(None) };
    let scales = quantization.length::<f32>(slot::SCALES)?;
    // The schemes after the plain and the custom one keep their scales in a tensor.
    if scales == 0 || quantization.scalar::<u8>(slot::DETAILS_TYPE)? > 1 {
        return Ok(None);
    }
    let (zero_points, axis) = (quantization.length::<i64>(slot::ZERO_POINTS)?, quantization.scalar::<i32>(slot::AXIS)?);
    let shape = tensor.numbers::<i32>(slot::TENSOR_SHAPE)?;
    let size = usize::try_from(axis).ok().and_then(|axis| shape.get(axis));
    Ok(match size {
        _ if zero_points != scales => {
            Some(format!("it has {} but {}", counted(scales, "scale"), counted(zero_points, "zero point")))
        }
        None if axis < 0 || !shape.is_empty() => {
            Some(format!("its scales run along axis {axis}, but its rank is {}", shape.len()))
        }
        Some(&size) if scales > 1 && usize::try_from(size) != Ok(scales) => {
            Some(format!("it has {scales} scales along axis {axis}, whose size is {size}"))
        }
        _ => None,
    })
}
