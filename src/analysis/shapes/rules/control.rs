//! Ops that pass tensors on, steer them, or bring them into the graph.

use super::prelude::*;

pub const RULES: Table = &[
    // Their shapes are among those that the file states.
    ("Placeholder PlaceholderV2 PlaceholderWithDefault", Rule::Input(|_| None)),
    (
        "Identity RefIdentity StopGradient PreventGradient Snapshot GuaranteeConst DeepCopy Copy CopyHost Print \
         DebugIdentity DebugIdentityV2 DebugIdentityV3 DebugGradientIdentity DebugGradientRefIdentity _EagerConst",
        Compute(|cx| Some(cx.input(0).clone().into())),
    ),
    ("IdentityN _ListToArray _ArrayToList", Compute(|cx| Some(cx.inputs.iter().copied().cloned().collect()))),
    ("EnsureShape", Compute(ensure_shape)),
    ("FakeParam InfeedDequeue ImmutableConst", Compute(|cx| Some(cx.attr_shape("shape").into()))),
    ("InfeedDequeueTuple", Compute(|cx| Some(Outputs::from_iter(cx.attr_shapes("shapes")?)))),
    ("XlaCallModule", Compute(compiled_module)),
    ("Switch RefSwitch", Compute(route)),
    ("_SwitchN", Compute(|cx| Some(Outputs::all(cx.input(0).clone())))),
    // A trigger too runs when some of its inputs do not.
    ("Merge RefMerge ControlTrigger", Rule::Merge),
    ("Enter RefEnter", Rule::Enter),
    ("Exit RefExit", Rule::Exit),
    ("NextIteration RefNextIteration", Rule::NextIteration),
    ("LoopCond", Rule::LoopCond),
    ("ToBool DeviceIndex Timestamp GetSessionHandle", Pattern("-> []")),
    ("PartitionedCall StatefulPartitionedCall", Rule::Call("f")),
    ("If StatelessIf _If Case StatelessCase", Rule::Branch),
    ("While StatelessWhile _While", Rule::Loop),
];

fn ensure_shape(cx: &Context<'_>) -> Option<Outputs> {
    Some(cx.same(cx.input(0), &cx.attr_shape("shape"))?.with_content(cx.input(0).content.clone()).into())
}

/// What it computes is a program that tftui does not read.
fn compiled_module(cx: &Context<'_>) -> Option<Outputs> {
    cx.count(&[Unknown]);
    Some(Outputs::from_iter(cx.attr_shapes("Sout")?))
}

fn route(cx: &Context<'_>) -> Option<Outputs> {
    let mut outputs = Outputs::from_iter([cx.input(0).clone(), cx.input(0).clone()]);
    if let Some(condition) = cx.int(1) {
        outputs.port_mut(usize::from(condition == 0)).is_dead = true;
    }
    Some(outputs)
}
