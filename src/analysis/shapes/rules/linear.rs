//! Quantised matrix products, and linear algebra.

use super::described::follow;
use super::elementwise::{smaller, with_range};
use super::prelude::*;
use crate::operation::{Kind, MatMul};

pub const RULES: Table = &[
    (
        "QuantizedMatMul QuantizedMatMulWithBias QuantizedMatMulWithBiasAndRelu QuantizedMatMulWithBiasAndRequantize \
         QuantizedMatMulWithBiasAndReluAndRequantize QuantizedMatMulWithBiasAndDequantize",
        Compute(|cx| {
            with_range(follow(cx, MatMul::of_node(cx.node, false).map(|product| Kind::MatMul(product).into())))
        }),
    ),
    ("UniformQuantizedDot UniformQuantizedDotHybrid", Pattern("[m,k] [k,n] -> [m,n] # m.k.n")),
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

fn solve(cx: &Context<'_>) -> Option<Outputs> {
    let ((ours, [rows, unknowns]), (theirs, [same, columns])) = (cx.matrices(0)?, cx.matrices(1)?);
    let rows = cx.equal(rows, same)?;
    let unknowns = if cx.node.op() == "MatrixSolveLs" { unknowns } else { cx.equal(rows, unknowns)? };
    Some(Fact::chained(&[&cx.broadcast(ours, theirs)?, &[unknowns, columns]]).into())
}

fn eigen(cx: &Context<'_>) -> Option<Outputs> {
    let (batch, [rows, columns]) = cx.matrices(0)?;
    let size = cx.equal(rows, columns)?;
    let vectors = if cx.flag("compute_v")? { Fact::chained(&[batch, &[size, size]]) } else { Fact::default() };
    Some(Outputs::from_iter([Fact::chained(&[batch, &[size]]), vectors]))
}

fn qr(cx: &Context<'_>) -> Option<Outputs> {
    let (batch, [rows, columns]) = cx.matrices(0)?;
    let inner = if cx.flag("full_matrices")? { rows } else { smaller(rows, columns) };
    Some(Outputs::from_iter([[rows, inner], [inner, columns]].map(|matrix| Fact::chained(&[batch, &matrix]))))
}

fn svd(cx: &Context<'_>) -> Option<Outputs> {
    let (batch, [rows, columns]) = cx.matrices(0)?;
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
    let (batch, [rows, columns]) = cx.matrices(0)?;
    let below = smaller(offset, Known(0));
    Some(Fact::chained(&[batch, &[smaller(rows + below, columns - (offset - below))]]).into())
}
