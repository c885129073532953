//! TensorLists and TensorArrays, in which loops keep their inputs and outputs.
//!
//! A list is a value, so its content follows each write. An array is a resource, but every write gives a new "flow"
//! that later reads must take, so the flow carries the content.

use super::super::fact::List;
use super::generators::shape_of;
use super::prelude::*;

pub const RULES: Table = &[
    ("EmptyTensorList", Compute(|cx| made(empty(cx.spelled(0), Known(0))))),
    ("TensorListReserve", Compute(|cx| made(empty(cx.spelled(0), cx.number(1))))),
    ("TensorListFromTensor", Compute(|cx| made(empty(cx.spelled(1), cx.length(0)).writing(&row(cx.input(0)))))),
    (
        "TensorListScatter TensorListScatterV2",
        Compute(|cx| made(empty(cx.spelled(2), Unknown).writing(&row(cx.input(0))))),
    ),
    ("TensorListSplit", Compute(|cx| made(empty(cx.spelled(1), cx.length(2)).writing(&any_length(cx.input(0)))))),
    (
        "TensorListScatterIntoExistingList",
        Compute(|cx| made(List { length: Unknown, ..list(cx, 0).writing(&row(cx.input(1))) })),
    ),
    ("TensorListSetItem", Compute(set_item)),
    ("TensorListPushBack", Compute(|cx| made(longer(list(cx, 0).writing(cx.input(1)), 1)))),
    ("TensorListResize", Compute(|cx| made(List { length: cx.number(1), ..list(cx, 0) }))),
    ("TensorListPopBack", Compute(|cx| Some(Outputs::from_iter([value(longer(list(cx, 0), -1)), item(cx, 1)?])))),
    ("TensorListGetItem", Compute(|cx| Some(item(cx, 2)?.into()))),
    ("TensorListGather", Compute(|cx| stacked(cx.length(1), &item(cx, 2)?))),
    ("TensorListStack", Compute(stack)),
    ("TensorListConcat", Compute(|cx| concatenated(&list(cx, 0).element(), &cx.attr_shape("element_shape")))),
    ("TensorListConcatV2", Compute(|cx| concatenated(&list(cx, 0).element(), &cx.spelled(1)))),
    ("TensorListLength", Compute(|cx| Some(Fact::number(list(cx, 0).length).into()))),
    ("TensorListElementShape", Compute(element_shape)),
    ("TensorListPushBackBatch TensorListConcatLists", Pattern("[*a] -> [*a]")),
    ("TensorArrayV3", Compute(array)),
    ("TensorArray TensorArrayV2 TensorArrayGrad TensorArrayGradV2 StackV2", Pattern("-> [2]")),
    ("TensorArrayGradV3 TensorArrayGradWithShape", Pattern("-> [2] []")),
    ("TensorArrayWriteV3", Compute(|cx| written(cx, cx.input(2)))),
    ("TensorArrayScatterV3", Compute(|cx| written(cx, &row(cx.input(2))))),
    ("TensorArraySplitV3", Compute(|cx| written(cx, &any_length(cx.input(1))))),
    ("TensorArrayReadV3", Compute(|cx| Some(flow(cx).element().into()))),
    (
        "TensorArrayGatherV3 TensorArrayGatherV2 TensorArrayGather",
        Compute(|cx| stacked(cx.length(1), &flow(cx).element().unify(&cx.attr_shape("element_shape"))?)),
    ),
    ("TensorArrayConcatV3 TensorArrayConcatV2 TensorArrayConcat", Compute(concatenated_array)),
    ("TensorArraySizeV3", Compute(|cx| Some(Fact::number(flow(cx).length).into()))),
    (
        "TensorArrayWrite TensorArrayWriteV2 TensorArrayScatter TensorArrayScatterV2 TensorArraySplit \
         TensorArraySplitV2 TensorArrayUnpack TensorArraySize TensorArraySizeV2",
        Pattern("-> []"),
    ),
    ("StackPush StackPushV2", Pattern("_ [*a] -> [*a]")),
];

fn empty(declared: Fact, length: Num) -> List {
    List { declared, written: None, length: length.size() }
}

fn unknown() -> List {
    empty(Fact::default(), Unknown).writing(&Fact::default())
}

fn list(cx: &Context<'_>, index: usize) -> List {
    if let Content::List(list) = &cx.input(index).content { List::clone(list) } else { unknown() }
}

fn value(list: List) -> Fact {
    Fact::scalar().with_content(list.into())
}

fn made(list: List) -> Option<Outputs> {
    Some(value(list).into())
}

fn longer(list: List, by: i64) -> List {
    List { length: (list.length + Known(by)).size(), ..list }
}

fn row(tensor: &Fact) -> Fact {
    tensor.dims().and_then(|dims| dims.get(1..)).map(|dims| Fact::chained(&[dims])).unwrap_or_default()
}

fn any_length(tensor: &Fact) -> Fact {
    row(tensor).dims().map(|dims| Fact::chained(&[&[Unknown], dims])).unwrap_or_default()
}

/// An element, which must also fit the shape that an input spells out.
fn item(cx: &Context<'_>, shape_at: usize) -> Option<Fact> {
    list(cx, 0).element().unify(&cx.spelled(shape_at))
}

fn stacked(count: Num, element: &Fact) -> Option<Outputs> {
    Some(Fact::chained(&[&[count], element.dims()?]).into())
}

fn set_item(cx: &Context<'_>) -> Option<Outputs> {
    let list = list(cx, 0).writing(cx.input(2));
    made(if cx.flag("resize_if_index_out_of_bounds")? { List { length: Unknown, ..list } } else { list })
}

fn stack(cx: &Context<'_>) -> Option<Outputs> {
    let count = cx.equal(Num::from(cx.node.attr_int("num_elements")).size(), list(cx, 0).length)?;
    stacked(count, &item(cx, 1)?)
}

fn concatenated(element: &Fact, declared: &Fact) -> Option<Outputs> {
    let whole = any_length(element).unify(&any_length(declared)).unwrap_or_default();
    Some(Outputs::from_iter([whole, Fact::of_rank(1)]))
}

/// A scalar, if the list was declared with no rank.
fn element_shape(cx: &Context<'_>) -> Option<Outputs> {
    let declared = list(cx, 0).declared;
    declared.dims().map(|_| shape_of(&declared).into())
}

fn array(cx: &Context<'_>) -> Option<Outputs> {
    let length = if cx.flag("dynamic_size")? { Unknown } else { cx.number(0) };
    let declared = cx.attr_shape("element_shape");
    let handle = Fact::new([Known(2)]).with_content(Content::Holds([declared.clone()].into()));
    Some(Outputs::from_iter([handle, value(empty(declared, length))]))
}

/// The content of the array in the first input, by the flow in the last. An array of gradients shares its flow with
/// another array, but its handle holds nothing.
fn flow(cx: &Context<'_>) -> List {
    match cx.held(0) {
        Some([declared]) => List { declared: declared.clone(), ..list(cx, cx.inputs.len() - 1) },
        _ => unknown(),
    }
}

fn written(cx: &Context<'_>, element: &Fact) -> Option<Outputs> {
    made(flow(cx).writing(element))
}

fn concatenated_array(cx: &Context<'_>) -> Option<Outputs> {
    let declared = cx.attr_shape("element_shape_except0").dims().map(|dims| Fact::chained(&[&[Unknown], dims]));
    concatenated(&flow(cx).element(), &declared.unwrap_or_default())
}
