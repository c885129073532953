//! Fused recurrent cells and CTC.

use super::described::described;
use super::elementwise::larger;
use super::pattern::apply;
use super::prelude::*;
use super::sparse::count;

pub const RULES: Table = &[
    ("LSTMBlockCell", Compute(|cx| with_gates(cx, "[b,_] [b,n] [b,n] [_,_] -> [b,n] ..."))),
    ("LSTMBlockCellGrad", Pattern("[b,_] [b,n] -> [b,n] [b,4.n] [n] ...")),
    ("BlockLSTM BlockLSTMV2", Compute(|cx| with_gates(cx, "_ [t,b,_] [b,n] [b,n] [_,_] -> [t,b,n] ..."))),
    (
        "BlockLSTMGrad BlockLSTMGradV2",
        Pattern("_ [t,b,x] [b,n] [b,n] [i,o] -> [t,b,x] [b,n] [b,n] [i,o] [n] [n] [n] [o]"),
    ),
    ("GRUBlockCell", Compute(|cx| with_gates(cx, "[b,_] [b,n] [i,_] [i,n] -> [b,n] ..."))),
    ("GRUBlockCellGrad", Pattern("[b,x] [b,n] -> [b,x] [b,n] [b,n] [b,2.n]")),
    ("CudnnRNN CudnnRNNV2 CudnnRNNV3", Compute(cudnn)),
    ("CudnnRNNBackprop CudnnRNNBackpropV2 CudnnRNNBackpropV3", Pattern("[*x] [*h] [*c] [*p] -> [*x] [*h] [*c] [*p]")),
    ("CudnnRNNParamsSize", Pattern("-> [1]")),
    ("CudnnRNNCanonicalToParams CudnnRNNCanonicalToParamsV2", Pattern("-> [?]")),
    ("CTCLoss CTCLossV2", Pattern("[t,b,c] _ _ [b] -> [b] [t,b,c]")),
    ("CTCGreedyDecoder", Pattern("[_,b,_] [b] -> [?,2] [?] [2] [b,1]")),
    ("CTCBeamSearchDecoder", Compute(beam_search)),
    ("EditDistance", Compute(edit_distance)),
];

/// The description counts the multiply-adds, and the pattern covers the gates, which are outputs too.
fn with_gates(cx: &Context<'_>, pattern: &'static str) -> Option<Outputs> {
    described(cx);
    apply(pattern, cx)
}

fn cudnn(cx: &Context<'_>) -> Option<Outputs> {
    described(cx);
    let ([outer, inner, _], state) = (cx.ranked(0)?, cx.ranked::<3>(1)?);
    let directions = if cx.node.attr_text("direction")? == "bidirectional" { 2 } else { 1 };
    let cell = if cx.node.attr_text("rnn_mode")? == "lstm" { cx.input(2).shape_only() } else { Fact::default() };
    Some(Outputs::from_iter([Fact::new([outer, inner, state[2] * Known(directions)]), Fact::new(state), cell]))
}

fn beam_search(cx: &Context<'_>) -> Option<Outputs> {
    let paths = count(cx, "top_paths")?;
    let each = apply("[_,b,_] [b] -> [?,2] [?] [2] [b,@top_paths]", cx)?.first;
    Some(each.into_iter().zip([paths, paths, paths, 1]).flat_map(|(fact, count)| vec![fact; count]).collect())
}

fn edit_distance(cx: &Context<'_>) -> Option<Outputs> {
    let (hypothesis, truth) = (cx.numbers(2)?, cx.numbers(5)?);
    let sizes = hypothesis.split_last()?.1.iter().zip(truth);
    Some(Fact::new(sizes.map(|(&ours, theirs)| larger(ours, theirs))).into())
}
