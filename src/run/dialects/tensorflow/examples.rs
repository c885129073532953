//! Parsing `tf.Example` and `tf.SequenceExample`.

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Row, Site, many, one, row};
use crate::run::kernels::example::{Batch, FEATURE_LISTS, FEATURES};
use crate::run::kernels::ragged::Ragged;
use crate::run::kernels::{layout, slicing};
use crate::run::memory;
use crate::tensor::{DType, Shape, Tensor};

pub const ROWS: &[Row] = &[
    row("ParseExample", |site| {
        let schema = Schema::new(site, "")?;
        many(move |inputs| {
            let (sparse_count, dense_count) = (schema.sparse.len(), schema.dense.len());
            let all = (2..2 + sparse_count + dense_count)
                .map(|at| inputs.get(at)?.string().cloned())
                .collect::<Result<Vec<_>>>()?;
            let (sparse, dense) = all.split_at(sparse_count);
            schema.features(&inputs, [sparse, dense, &[]], 2 + all.len())
        })
    }),
    row("ParseExampleV2", |site| {
        let schema = Schema::new(site, "")?;
        many(move |inputs| schema.features(&inputs, keys_from(&inputs, 2)?, 5))
    }),
    row("ParseSingleExample", |site| {
        let (schema, sparse, dense) = (Schema::new(site, "")?, site.list("sparse_keys")?.s, site.list("dense_keys")?.s);
        many(move |inputs| schema.features(&inputs, [&sparse, &dense, &[]], 1))
    }),
    row("ParseSequenceExampleV2", sequences),
    row("ParseTensor", |site| {
        let dtype = site.dtype("out_type")?;
        one(move |inputs| {
            let array = Array::load(&Tensor::from_proto(inputs.get(0)?.string()?.clone())?.values()?)?;
            array.require_dtype(dtype).map(|()| array)
        })
    }),
];

/// The keys of the sparse, the dense and the ragged features.
type Keys<'a> = [&'a [Bytes]; 3];

fn keys_from(inputs: &Inputs, first: usize) -> Result<Keys<'_>> {
    Ok([inputs.get(first)?.strings()?, inputs.get(first + 1)?.strings()?, inputs.get(first + 2)?.strings()?])
}

fn sequences(site: &Site<'_>) -> Result<Kernel> {
    let (context, lists) = (Schema::new(site, "context_")?, Schema::new(site, "feature_list_")?);
    let dense_dtypes = site.dtypes("feature_list_dense_types")?;
    many(move |inputs| {
        let features = context.features(&inputs, keys_from(&inputs, 2)?, 9)?;
        Ok([features, lists.feature_lists(&inputs, keys_from(&inputs, 5)?, &dense_dtypes)?].concat())
    })
}

struct Schema {
    sparse: Vec<DType>,
    dense: Vec<Shape>,
    /// The dtypes of the values and of the splits.
    ragged: Vec<(DType, DType)>,
}

impl Schema {
    fn new(site: &Site<'_>, prefix: &str) -> Result<Self> {
        let optional = |name: &str| site.dtypes(&format!("{prefix}{name}")).unwrap_or_default();
        Ok(Self {
            sparse: site.dtypes(&format!("{prefix}sparse_types"))?,
            dense: site.list(&format!("{prefix}dense_shapes"))?.shape.iter().map(Shape::from).collect(),
            ragged: optional("ragged_value_types").into_iter().zip(optional("ragged_split_types")).collect(),
        })
    }

    /// The outputs in the op's order. The inputs from `first_default` on are the defaults of the dense features.
    fn features(&self, inputs: &Inputs, [sparse, dense, ragged]: Keys<'_>, first_default: usize) -> Result<Vec<Array>> {
        let (batch, mut outputs) = (Batch::parse(inputs.get(0)?, FEATURES)?, Outputs::new(inputs.get(0)?));
        for (key, &dtype) in sparse.iter().zip(&self.sparse) {
            outputs.add_sparse(batch.feature(key, dtype).map_err(about(key))?)?;
        }
        for (position, (key, shape)) in (first_default..).zip(dense.iter().zip(&self.dense)) {
            let default = inputs.get(position)?.clone();
            let values = match shape.dims() {
                Some([-1, rest @ ..]) => batch.padded(key, &fixed(&Shape::new(rest.to_vec()))?, default),
                _ => batch.dense(key, &fixed(shape)?, default),
            };
            outputs.add_dense(3, values.map_err(about(key))?)?;
        }
        for (key, &(dtype, split_dtype)) in ragged.iter().zip(&self.ragged) {
            outputs.add_ragged(batch.feature(key, dtype).map_err(about(key))?, split_dtype)?;
        }
        Ok(outputs.groups.concat())
    }

    fn feature_lists(
        &self,
        inputs: &Inputs,
        [sparse, dense, ragged]: Keys<'_>,
        dtypes: &[DType],
    ) -> Result<Vec<Array>> {
        let (batch, mut outputs) = (Batch::parse(inputs.get(0)?, FEATURE_LISTS)?, Outputs::new(inputs.get(0)?));
        for (key, &dtype) in sparse.iter().zip(&self.sparse) {
            outputs.add_sparse(batch.feature_list(key, dtype).map_err(about(key))?)?;
        }
        for ((key, shape), &dtype) in dense.iter().zip(&self.dense).zip(dtypes) {
            let (steps, dims) = (batch.feature_list(key, dtype).map_err(about(key))?, fixed(shape)?);
            let (lengths, each) = (steps.rows().map(|row| row.len()).collect::<Vec<_>>(), memory::count(&dims)?);
            let bounds = steps.bounding_dims();
            if bounds[2] > each || lengths.iter().sum::<usize>().saturating_mul(each) != steps.values.count() {
                return Err(about(key)(Error::new(format!("a step does not have the shape {shape}"))));
            }
            let padded = steps.to_dense(&[bounds[0], bounds[1], each], Array::zeros(dtype, &[])?)?;
            outputs.add_dense(3, padded.reshaped(&[&bounds[..2], &dims].concat())?)?;
            outputs.add_dense(4, Array::of_sizes(DType::Int64, &lengths)?)?;
        }
        for (key, &(dtype, split_dtype)) in ragged.iter().zip(&self.ragged) {
            outputs.add_ragged(batch.feature_list(key, dtype).map_err(about(key))?, split_dtype)?;
        }
        Ok(outputs.groups.concat())
    }
}

/// The outputs by kind: sparse indices, values and shapes; dense values and lengths; ragged values and splits.
struct Outputs {
    groups: [Vec<Array>; 8],
    /// A single example, rather than a vector of them, gives outputs with no batch axis.
    is_single: bool,
}

impl Outputs {
    fn new(examples: &Array) -> Self {
        Self { groups: Default::default(), is_single: examples.rank() == 0 }
    }

    fn add_sparse(&mut self, rows: Ragged) -> Result<()> {
        let (mut arrays, skipped) = (rows.to_sparse()?.into_arrays()?, usize::from(self.is_single));
        arrays[0] = slicing::slice(&arrays[0], &[0, skipped], &[-1, -1])?;
        arrays[2] = slicing::slice(&arrays[2], &[skipped], &[-1])?;
        self.groups.iter_mut().zip(arrays).for_each(|(group, array)| group.push(array));
        Ok(())
    }

    fn add_dense(&mut self, group: usize, array: Array) -> Result<()> {
        self.groups[group].push(if self.is_single { layout::squeeze(array, &[0])? } else { array });
        Ok(())
    }

    fn add_ragged(&mut self, rows: Ragged, split_dtype: DType) -> Result<()> {
        let arrays = [vec![rows.values.clone()], rows.splits(split_dtype)?].concat();
        self.groups[5..].iter_mut().zip(arrays).for_each(|(group, array)| group.push(array));
        Ok(())
    }
}

fn fixed(shape: &Shape) -> Result<Vec<usize>> {
    let sizes = shape.sizes().ok_or_else(|| Error::new(format!("a dense feature cannot have the shape {shape}")))?;
    Ok(sizes.into_iter().map(|size| size as usize).collect())
}

fn about(key: &Bytes) -> impl Fn(Error) -> Error {
    move |error| error.about(format_args!("the feature {}", String::from_utf8_lossy(key)))
}
