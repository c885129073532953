//! The fused recurrent cells, and decoding what they give.

use crate::error::Result;
use crate::run::array::Array;
use crate::run::kernel::{Inputs, Kernel, Row, Site, many, row};
use crate::run::kernels::binary::{ADD, MULTIPLY, SUBTRACT};
use crate::run::kernels::matmul::matmul;
use crate::run::kernels::unary::{self, SIGMOID, TANH};
use crate::run::kernels::{ctc, layout};

pub const ROWS: &[Row] = &[
    row("LSTMBlockCell", |site| {
        let cell = Lstm::new(site)?;
        many(move |inputs| {
            let [x, state, output, weights @ ..] = inputs.first::<8>()?;
            Ok(cell.step(x, state, output, &weights)?.into())
        })
    }),
    row("BlockLSTM BlockLSTMV2", |site| {
        let cell = Lstm::new(site)?;
        many(move |inputs| cell.run(inputs))
    }),
    row("GRUBlockCell", |_| many(gru_step)),
    row("CTCGreedyDecoder", |site| {
        let (blank, merges_repeats) = (site.int("blank_index")?, site.flag("merge_repeated")?);
        many(move |inputs| {
            let (labels, scores) = ctc::greedy(inputs.get(0)?, &inputs.sizes(1)?, blank, merges_repeats)?;
            Ok([labels.to_sparse()?.into_arrays()?, vec![scores]].concat())
        })
    }),
    row("CTCBeamSearchDecoder", beam_search),
];

/// `[x, state]` times the kernel, plus the bias.
fn project(x: Array, state: Array, kernel: &Array, bias: &Array) -> Result<Array> {
    ADD.apply(matmul(&layout::concat(vec![x, state], 1)?, kernel, [false; 2])?, bias.clone())
}

struct Lstm {
    /// Only the ops that have one keep the forget gate third, after the candidate.
    forget_bias: Option<f32>,
    clip: f64,
    has_peepholes: bool,
}

impl Lstm {
    fn new(site: &Site<'_>) -> Result<Self> {
        let (forget_bias, clip) = (site.float("forget_bias").ok(), site.float("cell_clip")?.into());
        Ok(Self { forget_bias, clip, has_peepholes: site.flag("use_peephole")? })
    }

    /// The input gate, the state, the forget and output gates, the candidate, the squashed state, and the output.
    fn step(&self, x: Array, state: Array, output: Array, weights: &[Array; 5]) -> Result<[Array; 7]> {
        let [kernel, peep_input, peep_forget, peep_output, bias] = weights;
        let [input, mut forget, mut candidate, out] = layout::equal_parts(&project(x, output, kernel, bias)?, 1)?;
        if let Some(forget_bias) = self.forget_bias {
            (forget, candidate) = (unary::map_reals(candidate, |sum| sum + f64::from(forget_bias))?, forget);
        }
        let (input, forget) = (self.gate(input, &state, peep_input)?, self.gate(forget, &state, peep_forget)?);
        let candidate = TANH.apply(candidate)?;
        let mut state =
            ADD.apply(MULTIPLY.apply(candidate.clone(), input.clone())?, MULTIPLY.apply(state, forget.clone())?)?;
        if self.clip > 0.0 {
            state = unary::map_reals(state, |value| value.clamp(-self.clip, self.clip))?;
        }
        let (out, squashed) = (self.gate(out, &state, peep_output)?, TANH.apply(state.clone())?);
        let output = MULTIPLY.apply(squashed.clone(), out.clone())?;
        Ok([input, state, forget, out, candidate, squashed, output])
    }

    fn gate(&self, sum: Array, state: &Array, peephole: &Array) -> Result<Array> {
        SIGMOID.apply(if self.has_peepholes {
            ADD.apply(sum, MULTIPLY.apply(state.clone(), peephole.clone())?)?
        } else {
            sum
        })
    }

    /// The results of every step, with zeros after the longest sequence.
    fn run(&self, inputs: Inputs) -> Result<Vec<Array>> {
        let [longest, x, mut state, mut output, weights @ ..] = inputs.first::<9>()?;
        let ([steps, _, _], [batch, units]) = (x.dims_of_rank()?, state.dims_of_rank()?);
        let mut all = vec![Array::zeros(x.dtype(), &[steps, batch, units])?; 7];
        for (time, x) in layout::unstack(&x, 0)?.into_iter().take(longest.size()?).enumerate() {
            let results = self.step(x, state, output, &weights)?;
            for (whole, result) in all.iter_mut().zip(&results) {
                layout::place(whole, &[time, 0, 0], &result.clone().reshaped(&[1, batch, units])?)?;
            }
            [_, state, .., output] = results;
        }
        Ok(all)
    }
}

/// The reset and update gates, the candidate, and the output.
fn gru_step(inputs: Inputs) -> Result<Vec<Array>> {
    let [x, state, gate_kernel, kernel, gate_bias, bias] = inputs.first()?;
    let gates = SIGMOID.apply(project(x.clone(), state.clone(), &gate_kernel, &gate_bias)?)?;
    let [reset, update] = layout::equal_parts(&gates, 1)?;
    let candidate = TANH.apply(project(x, MULTIPLY.apply(state.clone(), reset.clone())?, &kernel, &bias)?)?;
    let kept = MULTIPLY.apply(SUBTRACT.apply(state, candidate.clone())?, update.clone())?;
    Ok(vec![reset, update, candidate.clone(), ADD.apply(kept, candidate)?])
}

fn beam_search(site: &Site<'_>) -> Result<Kernel> {
    let (width, count, merges_repeats) =
        (site.size("beam_width")?, site.size("top_paths")?, site.flag("merge_repeated")?);
    many(move |mut inputs| {
        let (paths, scores) = ctc::beam_search(inputs.take(0)?, &inputs.sizes(1)?, width, count, merges_repeats)?;
        let sparse = paths.iter().map(|path| path.to_sparse()?.into_arrays()).collect::<Result<Vec<_>>>()?;
        let by_kind = (0..3).flat_map(|kind| sparse.iter().map(move |arrays| arrays[kind].clone()));
        Ok(by_kind.chain([scores]).collect())
    })
}
