//! Tensor lists, which are values, and the tensor arrays and stacks of TensorFlow 1, which are state.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::run::array::Array;
use crate::run::kernel::{Change, Inputs, Kernel, Row, Site, general, row, with_state};
use crate::run::kernels::list::List;
use crate::run::value::{Resource, Value};
use crate::tensor::{DType, Shape};

pub const ROWS: &[Row] = &[
    row("EmptyTensorList", |site| new_list(site, 0, |_, _| Ok(()))),
    row("TensorListReserve", |site| new_list(site, 0, |list, inputs| list.resize(inputs.get(1)?.size()?))),
    row("TensorListFromTensor", |site| new_list(site, 1, |list, inputs| set_rows(list, inputs.get(0)?))),
    row("TensorListSplit", |site| new_list(site, 1, |list, inputs| list.split(inputs.get(0)?, &inputs.integers(2)?))),
    row("TensorListScatter TensorListScatterV2", |site| {
        new_list(site, 2, |list, inputs| {
            list.resize(inputs.optional(3).map_or(Ok(0), Array::integer)?.max(0) as usize)?;
            list.scatter(&inputs.sizes(1)?, inputs.get(0)?, true)
        })
    }),
    row("TensorListSetItem", |site| {
        let may_grow = site.is_set("resize_if_index_out_of_bounds");
        change_list(move |list, mut inputs| list.set(inputs.get(1)?.size()?, inputs.take(2)?, may_grow).map(|()| None))
    }),
    row("TensorListScatterIntoExistingList", |_| {
        change_list(|list, inputs| list.scatter(&inputs.sizes(2)?, inputs.get(1)?, true).map(|()| None))
    }),
    row("TensorListPushBack", |_| {
        change_list(|list, mut inputs| list.set(list.len(), inputs.take(1)?, true).map(|()| None))
    }),
    row("TensorListPopBack", |_| change_list(|list, inputs| list.pop(&shape_in(&inputs, 1)?).map(Some))),
    row("TensorListResize", |_| change_list(|list, inputs| list.resize(inputs.get(1)?.size()?).map(|()| None))),
    row("TensorListLength", |_| read_list(|list, _| Ok(vec![length(list)?]))),
    row("TensorListGetItem", |_| {
        read_list(|list, inputs| Ok(vec![list.get(inputs.get(1)?.size()?, &shape_in(&inputs, 2)?)?]))
    }),
    row("TensorListGather", |_| {
        read_list(|list, inputs| Ok(vec![list.gather(&inputs.sizes(1)?, &shape_in(&inputs, 2)?)?]))
    }),
    row("TensorListStack", |_| read_list(|list, inputs| Ok(vec![list.stack(&shape_in(&inputs, 1)?)?]))),
    row("TensorListConcat TensorListConcatV2", |_| {
        read_list(|list, inputs| Ok(list.concat(&shape_in(&inputs, 1)?)?.into()))
    }),
    row("TensorListElementShape", |site| {
        let dtype = site.dtype("shape_type")?;
        read_list(move |list, _| {
            let shape = list.item_shape.dims().map_or(Array::scalar(-1i64), |dims| Array::vector(dims.to_vec()));
            Ok(vec![shape?.cast(dtype)?])
        })
    }),
    row("TensorArray TensorArrayV2 TensorArrayV3", tensor_array),
    row("TensorArrayWrite TensorArrayWriteV2 TensorArrayWriteV3", |_| {
        write_array(|state, inputs| state.list.set(inputs.get(1)?.size()?, inputs.get(2)?.clone(), state.may_grow))
    }),
    row("TensorArrayScatter TensorArrayScatterV2 TensorArrayScatterV3", |_| {
        write_array(|state, inputs| state.list.scatter(&inputs.sizes(1)?, inputs.get(2)?, state.may_grow))
    }),
    row("TensorArraySplit TensorArraySplitV2 TensorArraySplitV3", |_| {
        write_array(|state, inputs| state.list.split(inputs.get(1)?, &inputs.integers(2)?))
    }),
    row("TensorArrayUnpack", |_| write_array(|state, inputs| set_rows(&mut state.list, inputs.get(1)?))),
    row("TensorArrayRead TensorArrayReadV2 TensorArrayReadV3", |_| {
        use_array(|state, inputs| Ok(vec![state.list.get(inputs.get(1)?.size()?, &Shape::UNKNOWN)?]))
    }),
    row("TensorArrayGather TensorArrayGatherV2 TensorArrayGatherV3", |site| {
        let hint = site.shape("element_shape")?;
        use_array(move |state, inputs| Ok(vec![state.list.gather(&inputs.sizes(1)?, &hint)?]))
    }),
    row("TensorArrayPack", |_| use_array(|state, _| Ok(vec![state.list.stack(&Shape::UNKNOWN)?]))),
    row("TensorArrayConcat TensorArrayConcatV2 TensorArrayConcatV3", |site| {
        let rest = site.shape("element_shape_except0")?;
        let hint = rest.dims().map_or(Shape::UNKNOWN, |rest| Shape::new([&[-1], rest].concat()));
        use_array(move |state, _| Ok(state.list.concat(&hint)?.into()))
    }),
    row("TensorArraySize TensorArraySizeV2 TensorArraySizeV3", |_| {
        use_array(|state, _| Ok(vec![length(&state.list)?]))
    }),
    row("TensorArrayClose TensorArrayCloseV2 TensorArrayCloseV3 StackClose StackCloseV2", |_| {
        use_array(|state, _| state.list.resize(0).map(|()| Vec::new()))
    }),
    row("Stack StackV2", |site| {
        let dtype = site.dtype("elem_type")?;
        general(move |_, _| Ok(vec![handle(List::new(dtype, Shape::UNKNOWN, 0)?, true)]))
    }),
    row("StackPush StackPushV2", |_| {
        use_array(|state, inputs| {
            state.list.set(state.list.len(), inputs.get(1)?.clone(), true).map(|()| inputs.rest())
        })
    }),
    row("StackPop StackPopV2", |_| use_array(|state, _| Ok(vec![state.list.pop(&Shape::UNKNOWN)?]))),
];

/// A shape as the list ops pass it: -1 for an unknown size, and a scalar for an unknown rank.
fn shape_in(inputs: &Inputs, position: usize) -> Result<Shape> {
    match inputs.optional(position) {
        Some(sizes) if sizes.rank() > 0 => Ok(Shape::new(inputs.integers(position)?)),
        _ => Ok(Shape::UNKNOWN),
    }
}

fn length(list: &List) -> Result<Array> {
    Array::scalar(list.len() as i64)?.cast(DType::Int32)
}

fn set_rows(list: &mut List, array: &Array) -> Result<()> {
    let (&count, rest) = array.dims().split_first().ok_or_else(|| Error::new("a scalar has no rows"))?;
    list.resize(count)?;
    list.item_shape = Shape::new(rest.iter().map(|&size| size as i64));
    list.scatter(&(0..count).collect::<Vec<_>>(), array, false)
}

fn new_list(site: &Site<'_>, shape_position: usize, fill: fn(&mut List, &Inputs) -> Result<()>) -> Result<Kernel> {
    let dtype = site.dtype("element_dtype")?;
    general(move |_, inputs| {
        let inputs = inputs.into_inputs()?;
        let mut list = List::new(dtype, shape_in(&inputs, shape_position)?, 0)?;
        fill(&mut list, &inputs).map(|()| vec![Value::variant(list)])
    })
}

/// A loop hands its list on from turn to turn, so it is nearly always changed in place.
fn change_list(change: impl Fn(&mut List, Inputs) -> Result<Option<Array>> + Send + Sync + 'static) -> Result<Kernel> {
    #[inline(never)]
    fn boxed(change: Change<List, Option<Array>>) -> Result<Kernel> {
        general(move |_, mut inputs| {
            let mut list =
                Arc::try_unwrap(inputs.value(0)?.into_variant::<List>()?).or_else(|shared| shared.duplicate())?;
            let taken = change(&mut list, inputs.into_inputs()?)?;
            Ok([Value::variant(list)].into_iter().chain(taken.map(Value::Array)).collect())
        })
    }
    boxed(Box::new(change))
}

fn read_list(read: impl Fn(&List, Inputs) -> Result<Vec<Array>> + Send + Sync + 'static) -> Result<Kernel> {
    type Read = Box<dyn Fn(&List, Inputs) -> Result<Vec<Array>> + Send + Sync>;
    #[inline(never)]
    fn boxed(read: Read) -> Result<Kernel> {
        general(move |_, mut inputs| {
            let list = inputs.value(0)?.into_variant::<List>()?;
            read(&list, inputs.into_inputs()?).map(Value::of_arrays)
        })
    }
    boxed(Box::new(read))
}

struct TensorArray {
    list: List,
    may_grow: bool,
}

fn handle(list: List, may_grow: bool) -> Value {
    Value::Resource(Resource::new(TensorArray { list, may_grow }))
}

/// The scalar that a graph passes from each use of a tensor array to the next, to keep them in order.
fn flow() -> Result<Array> {
    Array::scalar(0f32)
}

fn tensor_array(site: &Site<'_>) -> Result<Kernel> {
    let (dtype, shape, may_grow) = (site.dtype("dtype")?, site.shape("element_shape")?, site.flag("dynamic_size")?);
    general(move |_, mut inputs| {
        Ok(vec![handle(List::new(dtype, shape.clone(), inputs.array(0)?.size()?)?, may_grow), flow()?.into()])
    })
}

fn use_array(work: impl Fn(&mut TensorArray, Inputs) -> Result<Vec<Array>> + Send + Sync + 'static) -> Result<Kernel> {
    with_state(Box::new(work))
}

fn write_array(write: fn(&mut TensorArray, &Inputs) -> Result<()>) -> Result<Kernel> {
    use_array(move |state, inputs| write(state, &inputs).and_then(|()| Ok(vec![flow()?])))
}
