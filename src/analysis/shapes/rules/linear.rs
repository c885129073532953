//! Matrix products and linear algebra.

use super::elementwise::{smaller, with_range};
use super::prelude::*;

pub const RULES: Table = &[
    ("MatMul SparseMatMul _FusedMatMul", Compute(matmul)),
    (
        "QuantizedMatMul QuantizedMatMulWithBias QuantizedMatMulWithBiasAndRelu QuantizedMatMulWithBiasAndRequantize \
         QuantizedMatMulWithBiasAndReluAndRequantize QuantizedMatMulWithBiasAndDequantize",
        Compute(|cx| with_range(matmul(cx))),
    ),
    ("UniformQuantizedDot UniformQuantizedDotHybrid", Pattern("[m,k] [k,n] -> [m,n] # m.k.n")),
    ("BatchMatMul BatchMatMulV2 BatchMatMulV3", Compute(batch_matmul)),
    ("Einsum XlaEinsum", Compute(einsum)),
    (
        "Cholesky CholeskyGrad MatrixInverse MatrixExponential MatrixLogarithm MatrixSquareRoot",
        Pattern("[*b,n,n] -> [*b,n,n]"),
    ),
    ("MatrixBandPart MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", Pattern("[*a] -> [*a]")),
    ("MatrixDeterminant", Pattern("[*b,_,_] -> [*b]")),
    ("LogMatrixDeterminant", Pattern("[*b,_,_] -> [*b] [*b]")),
    ("MatrixSolve MatrixTriangularSolve MatrixSolveLs", Compute(solve)),
    ("TridiagonalSolve", Pattern("_ [*a] -> [*a]")),
    ("Lu", Pattern("[*b,n,n] -> [*b,n,n] [*b,n]")),
    ("SelfAdjointEigV2 Eig", Compute(eigen)),
    ("Qr", Compute(qr)),
    ("Svd", Compute(svd)),
    ("Diag", Pattern("[*a] -> [*a,*a]")),
    ("DiagPart", Compute(|cx| Some(Fact::chained(&[&cx.dims(0)?[..cx.dims(0)?.len() / 2]]).into()))),
    ("MatrixDiag", Pattern("[*b,n] -> [*b,n,n]")),
    ("MatrixDiagV2 MatrixDiagV3", Compute(from_diagonal)),
    ("MatrixDiagPart", Compute(|cx| diagonal(cx, Known(0)))),
    ("MatrixDiagPartV2 MatrixDiagPartV3", Compute(|cx| diagonal(cx, Known(cx.int(1)?)))),
];

/// The batch axes, rows and columns of an input.
fn matrices<'a>(cx: &Context<'a>, index: usize) -> Option<(&'a [Num], [Num; 2])> {
    let split = cx.dims(index)?.split_last_chunk().map(|(batch, matrix)| (batch, *matrix));
    split.or_else(|| cx.misfit(format!("input {index} needs at least 2 axes")))
}

fn product(cx: &Context<'_>, batch: &[Num], sides: [[Num; 2]; 2], flags: [&str; 2]) -> Option<Outputs> {
    let oriented =
        |side: usize| Some(if cx.flag(flags[side])? { [sides[side][1], sides[side][0]] } else { sides[side] });
    let ([rows, inner], [same, columns]) = (oriented(0)?, oriented(1)?);
    let result = Fact::chained(&[batch, &[rows, columns]]);
    cx.count(&[result.count(), cx.equal(inner, same)?]);
    Some(result.into())
}

fn matmul(cx: &Context<'_>) -> Option<Outputs> {
    cx.count(&[Unknown]);
    product(cx, &[], [cx.ranked(0)?, cx.ranked(1)?], ["transpose_a", "transpose_b"])
}

fn batch_matmul(cx: &Context<'_>) -> Option<Outputs> {
    cx.count(&[Unknown]);
    let (left, right) = (matrices(cx, 0)?, matrices(cx, 1)?);
    product(cx, &cx.broadcast(left.0, right.0)?, [left.1, right.1], ["adj_x", "adj_y"])
}

fn einsum(cx: &Context<'_>) -> Option<Outputs> {
    let is_product = cx.inputs.len() == 2;
    if is_product {
        cx.count(&[Unknown]);
    }
    let equation = cx.node.attr_text("equation")?.replace(' ', "");
    let (operands, result) = equation.split_once("->").filter(|_| equation.is_ascii() && equation.len() < 256)?;
    let (mut sizes, mut batch) = ([None::<Num>; 128], Some(Vec::new()));
    for (index, labels) in operands.split(',').enumerate() {
        let (dims, labels) = match labels.split_once("...") {
            None => (cx.with_rank(index, labels.len())?, labels.to_owned()),
            Some((before, after)) => {
                let mut dims = cx.dims(index).map_or(vec![Unknown; before.len() + after.len()], <[Num]>::to_vec);
                let end = dims.len().checked_sub(after.len()).filter(|&end| end >= before.len())?;
                let own: Vec<_> = dims.drain(before.len()..end).collect();
                batch = batch.filter(|_| cx.dims(index).is_some()).and_then(|batch| cx.broadcast(&batch, &own));
                (dims, format!("{before}{after}"))
            }
        };
        for (label, size) in labels.bytes().zip(dims) {
            let slot = &mut sizes[usize::from(label)];
            *slot = Some(cx.equal(slot.unwrap_or_default(), size)?);
        }
    }
    if let Some(batch) = batch.as_ref().filter(|_| is_product) {
        cx.count(&[Num::product(batch), Num::product(sizes.iter().flatten())]);
    }
    let sized = |labels: &str| labels.bytes().map(|label| sizes[usize::from(label)]).collect::<Option<Vec<_>>>();
    Some(match result.split_once("...") {
        Some((before, after)) => Fact::chained(&[&sized(before)?, &batch?, &sized(after)?]).into(),
        None => Fact::new(sized(result)?).into(),
    })
}

fn solve(cx: &Context<'_>) -> Option<Outputs> {
    let ((ours, [rows, unknowns]), (theirs, [same, columns])) = (matrices(cx, 0)?, matrices(cx, 1)?);
    let rows = cx.equal(rows, same)?;
    let unknowns = if cx.node.op() == "MatrixSolveLs" { unknowns } else { cx.equal(rows, unknowns)? };
    Some(Fact::chained(&[&cx.broadcast(ours, theirs)?, &[unknowns, columns]]).into())
}

fn eigen(cx: &Context<'_>) -> Option<Outputs> {
    let (batch, [rows, columns]) = matrices(cx, 0)?;
    let size = cx.equal(rows, columns)?;
    let vectors = if cx.flag("compute_v")? { Fact::chained(&[batch, &[size, size]]) } else { Fact::default() };
    Some(Outputs::from_iter([Fact::chained(&[batch, &[size]]), vectors]))
}

fn qr(cx: &Context<'_>) -> Option<Outputs> {
    let (batch, [rows, columns]) = matrices(cx, 0)?;
    let inner = if cx.flag("full_matrices")? { rows } else { smaller(rows, columns) };
    Some(Outputs::from_iter([[rows, inner], [inner, columns]].map(|matrix| Fact::chained(&[batch, &matrix]))))
}

fn svd(cx: &Context<'_>) -> Option<Outputs> {
    let (batch, [rows, columns]) = matrices(cx, 0)?;
    let (least, is_full) = (smaller(rows, columns), cx.flag("full_matrices")?);
    let vectors = [rows, columns].map(|size| Fact::chained(&[batch, &[size, if is_full { size } else { least }]]));
    let vectors = cx.flag("compute_uv")?.then_some(vectors).into_iter().flatten();
    Some([Fact::chained(&[batch, &[least]])].into_iter().chain(vectors).collect())
}

/// For a single diagonal. Bands are left unknown.
fn from_diagonal(cx: &Context<'_>) -> Option<Outputs> {
    let (&length, batch) = cx.dims(0)?.split_last()?;
    let offset = cx.int(1)?;
    let matrix = match [cx.number(2), cx.number(3)] {
        [Known(-1), Known(-1)] => [length + offset.checked_abs().into(); 2],
        given => given,
    };
    Some(Fact::chained(&[batch, &matrix]).into())
}

fn diagonal(cx: &Context<'_>, offset: Num) -> Option<Outputs> {
    let (batch, [rows, columns]) = matrices(cx, 0)?;
    let below = smaller(offset, Known(0));
    Some(Fact::chained(&[batch, &[smaller(rows + below, columns - (offset - below))]]).into())
}
