//! Sparse and ragged tensors.

use crate::error::{Error, Result};
use crate::run::array::{Array, resolve_axis};
use crate::run::kernel::{Inputs, Kernel, Row, Site, many, one, row, unsupported};
use crate::run::kernels::cross::{Crossing, cross};
use crate::run::kernels::ragged::{self, Ragged};
use crate::run::kernels::reduce::Reduction;
use crate::run::kernels::segment::{self, Empty};
use crate::run::kernels::sparse::{self, Sparse};
use crate::run::kernels::{binary, broadcast, gather, generate, layout};
use crate::run::memory;
use crate::tensor::DType;

pub const ROWS: &[Row] = &[
    row("SparseToDense", |_| one(to_dense)),
    row("SparseReshape", |_| {
        many(|inputs| Ok(sparse::reshape_positions(inputs.get(0)?, &inputs.sizes(1)?, &inputs.integers(2)?)?.into()))
    }),
    row("SparseReorder", |_| many(|inputs| first(&inputs)?.sorted().and_then(|it| Ok(vec![it.indices()?, it.values])))),
    row("SparseFillEmptyRows", |_| {
        many(|mut inputs| {
            let (filled, is_empty, places) = first(&inputs)?.fill_empty_rows(inputs.take(3)?)?;
            Ok(vec![filled.indices()?, filled.values, is_empty, places])
        })
    }),
    row("SparseSlice", |_| many(|inputs| first(&inputs)?.slice(&inputs.sizes(3)?, &inputs.sizes(4)?)?.into_arrays())),
    row("SparseConcat", |site| {
        let (count, axis) = (site.size("N")?, site.int("concat_dim")?);
        many(move |inputs| sparse::concat_sparse(several(&inputs, count)?, axis)?.into_arrays())
    }),
    row("SparseTensorDenseAdd", |_| {
        one(|mut inputs| {
            let (values, dense) = (inputs.take(1)?, inputs.take(3)?);
            gather::scatter_nd(dense, inputs.get(0)?, values, Some(binary::ADD))
        })
    }),
    row("SparseTensorDenseMatMul", product),
    row("SparseReduceSum", |site| {
        let keeps_dims = site.flag("keep_dims")?;
        one(move |inputs| sum(&first(&inputs)?, &inputs.integers(3)?, keeps_dims))
    }),
    row("SparseBincount", |site| {
        let is_binary = site.flag("binary_output")?;
        one(move |mut inputs| {
            let (sparse, size, weights) = (first(&inputs)?, inputs.get(3)?.size()?, inputs.take(4)?);
            match sparse.dims[..] {
                [_] => segment::bincount(&sparse.values, [1, size], &|_| 0, weights, is_binary)?.reshaped(&[size]),
                _ => segment::bincount(
                    &sparse.values,
                    [sparse.dims[0], size],
                    &|at| sparse.position(at)[0],
                    weights,
                    is_binary,
                ),
            }
        })
    }),
    row("SparseCross SparseCrossV2", crossed),
    row("RaggedTensorToTensor", ragged_to_dense),
    row("RaggedTensorToSparse", |site| {
        let depth = site.size("RAGGED_RANK")?;
        many(move |inputs| leading_ragged(&inputs, depth)?.to_sparse()?.into_arrays())
    }),
    row("RaggedGather", |site| {
        let (depth, dtype) = (site.size("PARAMS_RAGGED_RANK")?, site.dtype("Tsplits")?);
        many(move |inputs| splits_and_values(leading_ragged(&inputs, depth)?.gather(inputs.get(depth + 1)?)?, dtype))
    }),
    row("RaggedRange", |site| {
        let dtype = site.dtype("Tsplits")?;
        many(move |inputs| splits_and_values(ranges(inputs)?, dtype))
    }),
    row("RaggedBincount", |site| {
        let is_binary = site.flag("binary_output")?;
        one(move |mut inputs| {
            let (splits, size, weights) = (inputs.sizes(0)?, inputs.get(2)?.size()?, inputs.take(3)?);
            let row_of = |at: usize| splits.partition_point(|&start| start <= at).saturating_sub(1);
            segment::bincount(inputs.get(1)?, [splits.len().saturating_sub(1), size], &row_of, weights, is_binary)
        })
    }),
];

/// The sparse tensor in the first three inputs.
fn first(inputs: &Inputs) -> Result<Sparse> {
    Sparse::new(inputs.get(0)?, inputs.get(1)?.clone(), inputs.get(2)?)
}

/// All indices come first, then all values, then all shapes.
fn several(inputs: &Inputs, count: usize) -> Result<Vec<Sparse>> {
    (0..count)
        .map(|at| Sparse::new(inputs.get(at)?, inputs.get(count + at)?.clone(), inputs.get(2 * count + at)?))
        .collect()
}

fn to_dense(inputs: Inputs) -> Result<Array> {
    let [indices, shape, values, default] = inputs.first()?;
    let count = indices.count();
    let indices = if indices.rank() < 2 { indices.reshaped(&[count, 1])? } else { indices };
    gather::scatter_nd(generate::fill(&shape.sizes()?, default)?, &indices, values, None)
}

fn product(site: &Site<'_>) -> Result<Kernel> {
    let (flips_sparse, flips_dense) = (site.flag("adjoint_a")?, site.flag("adjoint_b")?);
    if (flips_sparse || flips_dense) && matches!(site.dtype("T")?, DType::Complex64 | DType::Complex128) {
        return unsupported("the adjoint of complex numbers");
    }
    one(move |mut inputs| {
        let (sparse, row_axis) = (first(&inputs)?, usize::from(flips_sparse));
        let dense = layout::transpose(inputs.take(3)?, if flips_dense { &[1, 0] } else { &[0, 1] })?;
        inputs.get(2)?.require_dims(&[2])?;
        let along = |axis: usize| sparse.positions.iter().copied().skip(axis).step_by(2).collect::<Vec<_>>();
        let terms = binary::MULTIPLY
            .apply(gather::rows(&dense, &along(1 - row_axis))?, layout::expand_dims(sparse.values.clone(), 1)?)?;
        let ids = Array::of_sizes(DType::Int64, &along(row_axis))?;
        segment::segment(terms, &ids, Some(sparse.dims[row_axis]), Reduction::Sum, Empty::Zero)
    })
}

fn sum(sparse: &Sparse, axes: &[i64], keeps_dims: bool) -> Result<Array> {
    let rank = sparse.dims.len();
    let reduced = axes.iter().map(|&axis| resolve_axis(axis, rank)).collect::<Result<Vec<_>>>()?;
    let mut sums =
        Sparse { positions: sparse.positions.clone(), values: sparse.values.clone(), dims: sparse.dims.clone() };
    for &axis in &reduced {
        sums.positions.iter_mut().skip(axis).step_by(rank).for_each(|at| *at = 0);
        sums.dims[axis] = 1;
    }
    let zeros = Array::zeros(sums.values.dtype(), &sums.dims)?;
    let dense = gather::scatter_nd(zeros, &sums.indices()?, sums.values, Some(binary::ADD))?;
    if keeps_dims || axes.is_empty() { Ok(dense) } else { layout::squeeze(dense, axes) }
}

fn crossed(site: &Site<'_>) -> Result<Kernel> {
    let (sparse_count, dense_count) = (site.size("N")?, site.dtypes("dense_types")?.len());
    let hashed = match site.is_set("hashed_output") {
        true => Some(Crossing::Hashed { key: site.int("hash_key")? as u64, buckets: site.int("num_buckets")? as u64 }),
        false => None,
    };
    many(move |mut inputs| {
        let mut columns = several(&inputs, sparse_count)?;
        for at in 3 * sparse_count..3 * sparse_count + dense_count {
            columns.push(Sparse::of_matrix(inputs.take(at)?)?);
        }
        let separator = inputs.optional(3 * sparse_count + dense_count).map(Array::string).transpose()?;
        cross(&columns, hashed.unwrap_or(Crossing::Joined(separator.map_or(b"_X_", |text| text))))?.into_arrays()
    })
}

/// The splits of each level come first, and then the values.
fn leading_ragged(inputs: &Inputs, depth: usize) -> Result<Ragged> {
    Ragged::nested(inputs.get(depth)?.clone(), (0..depth).map(|level| inputs.sizes(level)).collect::<Result<_>>()?)
}

fn splits_and_values(ragged: Ragged, dtype: DType) -> Result<Vec<Array>> {
    Ok([ragged.splits(dtype)?, vec![ragged.values]].concat())
}

#[derive(Clone, Copy)]
enum Partition {
    RowCount,
    RowIds,
    Splits,
}

fn ragged_to_dense(site: &Site<'_>) -> Result<Kernel> {
    let partition = |name: &bytes::Bytes| match &name[..] {
        b"FIRST_DIM_SIZE" => Ok(Partition::RowCount),
        b"VALUE_ROWIDS" => Ok(Partition::RowIds),
        b"ROW_SPLITS" => Ok(Partition::Splits),
        other => unsupported(format_args!("the row partition {}", String::from_utf8_lossy(other))),
    };
    let partitions = site.list("row_partition_types")?.s.iter().map(partition).collect::<Result<Vec<_>>>()?;
    one(move |mut inputs| {
        let (mut levels, mut count) = (Vec::<Vec<usize>>::new(), 0);
        for (position, partition) in (3..).zip(&partitions) {
            match partition {
                Partition::RowCount => count = inputs.get(position)?.size()?,
                Partition::RowIds => levels.push(ragged::splits_of_ids(inputs.get(position)?, count)?),
                Partition::Splits => levels.push(inputs.sizes(position)?),
            }
            count = levels.last().and_then(|splits| splits.last()).copied().unwrap_or(count);
        }
        let ragged = Ragged::nested(inputs.take(1)?, levels)?;
        let mut dims = ragged.bounding_dims();
        for (size, wanted) in dims.iter_mut().zip(inputs.integers(0)?) {
            *size = usize::try_from(wanted).unwrap_or(*size);
        }
        ragged.to_dense(&dims, inputs.take(2)?)
    })
}

fn ranges(inputs: Inputs) -> Result<Ragged> {
    let bounds: [Array; 3] = inputs.first()?;
    let dims = bounds.iter().try_fold(vec![1], |dims, bound| broadcast::common_dims(&dims, bound.dims()))?;
    let [count] = dims[..] else { return Err(Error::new("the bounds of the ranges are no vectors")) };
    memory::require_room(count, memory::ARRAY_BYTES)?;
    let mut rows = vec![Array::zeros(bounds[0].dtype(), &[0])?];
    for index in 0..count {
        let [start, limit, step] =
            bounds.each_ref().map(|bound| bound.run(index % bound.count()..index % bound.count() + 1, &[]));
        let (start, limit, step) = (start?, limit?, step?);
        let is_backwards = (limit.real()? - start.real()?) * step.real()? < 0.0;
        rows.push(generate::range(&start, if is_backwards { &start } else { &limit }, &step)?);
    }
    let splits = ragged::splits_of(rows[1..].iter().map(Array::count));
    Ragged::new(layout::concat(rows, 0)?, splits)
}
