//! Arithmetic that changes nothing, as setting a switch leaves it: `x / 1`, `x + 0`, a cast to the same dtype. Also
//! a bias that was never trained.

use super::state::Optimizer;
use crate::analysis::pattern::Pattern::{self, Any, Arithmetic, Constant, Named, OneOf, Op};
use crate::error::Result;
use crate::model::NodeId;
use crate::ops::{Operator, Trait};
use crate::rewrite::draft::{Draft, Link};

const X: Pattern = Named("x", &Any);
const ZERO: Pattern = Named("zero", &Constant);
const ONE: Pattern = Named("one", &Constant);
const NEUTRAL: Pattern = OneOf(&[
    Op(Trait::AddsBias, &[X, Named("bias", &Constant)]),
    Arithmetic(Operator::Add, &X, &ZERO),
    Arithmetic(Operator::Subtract, &X, &ZERO),
    Arithmetic(Operator::Multiply, &X, &ONE),
    Op(Trait::Divides, &[X, ONE]),
    Op(Trait::Casts, &[X]),
]);
/// A few bytes can describe a fill of any length.
const LONGEST_BIAS: u64 = 1 << 20;

pub fn drop_neutral<'a>(_: &mut Optimizer<'a>, draft: &mut Draft<'a>) -> Result<bool> {
    let mut has_changed = false;
    for id in draft.sorted() {
        if let Some(unchanged) = unchanged_input(draft, id) {
            has_changed |= draft.pass_on_only(id, unchanged);
        }
    }
    Ok(has_changed)
}

fn unchanged_input<'a>(draft: &Draft<'a>, id: NodeId) -> Option<Link<'a>> {
    let found = NEUTRAL.find(draft, Link::data(id, 0))?;
    if let Some(bias) = found.get("bias") {
        let bias = draft.known(bias).filter(|bias| bias.count() <= LONGEST_BIAS)?.values().ok()?;
        return found.get("x").filter(|_| bias.iter().all(|value| value.real() == Some(0.0)));
    }
    // Any other constant could broadcast the result to another shape.
    let is_scalar = |link, wanted| {
        draft.known(link).is_some_and(|it| it.dims.is_empty()) && draft.known_number(link) == Some(wanted)
    };
    let is_neutral = match (found.get("zero"), found.get("one")) {
        (Some(zero), _) => is_scalar(zero, 0.0),
        (_, Some(one)) => is_scalar(one, 1.0),
        (None, None) => draft.ask(id, |cast| cast.attr_dtype("SrcT") == cast.attr_dtype("DstT"))?,
    };
    found.get("x").filter(|_| is_neutral)
}
