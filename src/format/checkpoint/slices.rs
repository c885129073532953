//! The slices of a partitioned tensor: the keys they are stored under, and how they fit together.

use hashbrown::HashSet;

use super::table::damaged;
use crate::error::{Error, Result};
use crate::limits::MAX_SLICES;
use crate::proto::{TensorShapeProto, TensorSliceProto};
use crate::tensor::{DType, Piece, Shape, Storage, Values};

/// The dtype and sizes that a checkpoint states for a tensor.
pub fn stated(code: i32, shape: Option<&TensorShapeProto>) -> Result<(DType, Vec<u64>)> {
    let dtype = DType::from_code(code).ok_or_else(|| damaged(format!("its dtype ({code}) is unknown")))?;
    let shape = shape.map_or_else(Shape::scalar, Shape::from);
    Ok((dtype, shape.sizes().ok_or_else(|| damaged(format!("a stored value cannot have the shape {shape}")))?))
}

/// Puts a tensor together from its slices. `read` gets each one's index in `slices` and its sizes.
pub fn join(
    dtype: DType,
    dims: &[u64],
    slices: &[TensorSliceProto],
    read: &dyn Fn(usize, &[u64]) -> Result<Storage>,
) -> Result<Storage> {
    let (mut pieces, mut origins) = (Vec::new(), HashSet::new());
    for (index, slice) in slices.iter().enumerate() {
        let (origin, sizes) = place(slice, dims).ok_or_else(|| damaged("one of its slices does not fit its shape"))?;
        if index >= MAX_SLICES {
            return Err(Error::over_limit(format!(
                "it is cut into more than {MAX_SLICES} slices, which is past the limit"
            )));
        }
        // A slice that is listed again costs the file a few bytes, but would be decoded again.
        if !sizes.contains(&0) && !origins.insert(origin.clone()) {
            return Err(damaged("its slices overlap"));
        }
        let storage = read(index, &sizes)?;
        if sizes == dims {
            return Ok(storage);
        }
        pieces.push(Piece { origin, values: Values::new(dtype, sizes, storage)? });
    }
    Ok(Storage::Pieces(pieces))
}

fn place(slice: &TensorSliceProto, dims: &[u64]) -> Option<(Vec<u64>, Vec<u64>)> {
    let spans = slice.extent.iter().zip(dims).map(|(extent, &whole)| {
        let size = extent.length.filter(|&length| length != -1).map_or(Some(whole), |length| length.try_into().ok());
        Some((u64::try_from(extent.start).ok()?, size?))
    });
    spans.collect::<Option<_>>().filter(|_| slice.extent.len() == dims.len())
}

/// The table key of a slice, in an encoding that keeps numbers in order.
pub fn key(name: &[u8], slice: &TensorSliceProto) -> Vec<u8> {
    let mut key = vec![0];
    for &byte in name {
        key.push(byte);
        key.extend(matches!(byte, 0 | 0xff).then_some(!byte));
    }
    let rank = slice.extent.len() as u64;
    let rank_bytes = &rank.to_be_bytes()[rank.leading_zeros() as usize / 8..];
    key.extend([0, 1, rank_bytes.len() as u8]);
    key.extend(rank_bytes);
    for extent in &slice.extent {
        put_signed(&mut key, extent.start);
        put_signed(&mut key, extent.length.unwrap_or(-1));
    }
    key
}

fn put_signed(key: &mut Vec<u8>, number: i64) {
    let magnitude = if number < 0 { !number } else { number };
    let length = (65 - magnitude.leading_zeros() as usize).div_ceil(7);
    let marker = ((1i128 << length) - 1) << (7 * length);
    key.extend(&(i128::from(number) ^ marker).to_be_bytes()[16 - length..]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::tensor_slice_proto::Extent;

    #[test]
    fn signed_numbers_take_the_fewest_bytes() {
        let encoded = |number| {
            let mut key = Vec::new();
            put_signed(&mut key, number);
            key
        };
        let expected: [&[u8]; 6] = [b"\x80", b"\x7f", b"\xbf", b"\xc0\x40", b"\xe0\x20\0", b"\x3f\xbf"];
        assert_eq!([0, -1, 63, 64, 8192, -65].map(encoded), expected);
        assert_eq!(encoded(i64::MAX), b"\xff\xc0\x7f\xff\xff\xff\xff\xff\xff\xff");
    }

    #[test]
    fn a_key_is_the_escaped_name_the_rank_and_the_extents() {
        let extent = vec![Extent { start: 4, length: Some(3) }, Extent { start: 0, length: None }];
        assert_eq!(key(b"w", &TensorSliceProto { extent }), b"\0w\0\x01\x01\x02\x84\x83\x80\x7f");
        assert_eq!(key(b"\0\xff", &TensorSliceProto::default()), b"\0\0\xff\xff\0\0\x01\0");
    }

    #[test]
    fn slices_that_repeat_or_are_too_many_are_refused() {
        let refusal = |starts: Vec<i64>| {
            let slice = |start| TensorSliceProto { extent: vec![Extent { start, length: Some(1) }] };
            let slices: Vec<_> = starts.into_iter().map(slice).collect();
            join(DType::Uint8, &[1 << 20], &slices, &|_, _| Ok(Storage::Leading(Default::default())))
                .err()
                .unwrap()
                .cause
                .clone()
        };
        assert!(refusal(vec![0, 1, 0]).contains("overlap"));
        assert!(refusal((0..=MAX_SLICES as i64).collect()).contains("limit"));
    }
}
