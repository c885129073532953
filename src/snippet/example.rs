//! A serialised `tf.train.Example` that a graph's parser accepts.

use crate::model::Node;
use crate::proto::wire::put_bytes;
use crate::tensor::{DType, Element, Shape};

/// More features or values than this are not worth writing out.
const MAX_EXAMPLE_ITEMS: u64 = 4096;

/// An `Example` with each dense feature that the parser has no default for.
pub fn example(parser: Node<'_>) -> Option<Vec<u8>> {
    let (dtypes, shapes) = (parser.attr_list("Tdense")?.r#type, parser.attr_list("dense_shapes")?.shape);
    let constants = |first: usize, count: usize| {
        (first..first + count).map(|index| parser.input(index).and_then(|input| elements(input.node)))
    };
    let (keys, first_default): (Vec<_>, _) = match parser.attr_int("Nsparse") {
        // The second version takes its keys as one tensor, and the first as an input each.
        None => (constants(3, 1).next()??, 5),
        Some(sparse) => {
            let first = usize::try_from(sparse).ok()?.min(parser.edges().len()) + 2;
            (constants(first, dtypes.len()).flatten().flatten().collect(), first + dtypes.len())
        }
    };
    let mut features = Vec::new();
    for (((key, dtype), shape), default) in
        keys.iter().zip(&dtypes).zip(&shapes).zip(constants(first_default, dtypes.len()))
    {
        let (Element::String(key), Some(count)) = (key, Shape::from(shape).count()) else { continue };
        if default.is_some_and(|default| default.is_empty()) && count <= MAX_EXAMPLE_ITEMS {
            let entry = [field(1, key), field(2, &feature(DType::from_code(*dtype)?, count as usize))].concat();
            features.extend(field(1, &entry));
        }
    }
    Some(field(1, &features))
}

fn feature(dtype: DType, count: usize) -> Vec<u8> {
    match dtype {
        DType::String => field(1, &field(1, b"sample").repeat(count)),
        DType::Float32 => field(2, &field(1, &0.5_f32.to_le_bytes().repeat(count))),
        _ => field(3, &field(1, &[1].repeat(count))),
    }
}

fn field(number: u32, payload: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    put_bytes(&mut encoded, number, payload);
    encoded
}

fn elements(constant: Node<'_>) -> Option<Vec<Element>> {
    let tensor = constant.constant()?.ok().filter(|tensor| tensor.count() <= MAX_EXAMPLE_ITEMS)?;
    Some(tensor.values().ok()?.iter().collect())
}
