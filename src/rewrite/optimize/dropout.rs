//! Removing dropout, in each of the forms that TensorFlow has written it in.
//!
//! ```text
//! x / keep * floor(keep + random)             up to 1.13
//! x * scale * cast(random >= rate)            up to 2.6
//! where(random >= rate, x * scale, 0)         since, and Keras 3 with x / keep and random < keep
//! ```

use super::state::Optimizer;
use crate::analysis::pattern::Pattern::{self, Any, Arithmetic, Constant, Named, OneOf, Op};
use crate::error::Result;
use crate::model::NodeId;
use crate::ops::{Operator, Trait};
use crate::rewrite::draft::{Draft, Link};
use crate::run::Array;
use crate::tensor::Number;

/// Rates and scales are stored rounded, at worst to half precision.
const ROUNDING: f64 = 1e-2;

const RANDOM: Pattern = Named("random", &Op(Trait::DrawsUniform, &[]));
const KEEP: Pattern = Named("keep", &Constant);
const KEPT: Pattern =
    OneOf(&[Op(Trait::AtLeast, &[RANDOM, Named("rate", &Constant)]), Op(Trait::Below, &[RANDOM, KEEP])]);
const MASK: Pattern =
    OneOf(&[Op(Trait::Floor, &[Arithmetic(Operator::Add, &RANDOM, &KEEP)]), Op(Trait::Casts, &[KEPT])]);
const SCALED: Pattern = Named("scaled", &Any);
const DROPOUT: Pattern = OneOf(&[
    Arithmetic(Operator::Multiply, &SCALED, &MASK),
    Op(Trait::Selects, &[KEPT, SCALED, Named("dropped", &Any)]),
]);
const SCALING: Pattern = OneOf(&[
    Arithmetic(Operator::Multiply, &Named("x", &Any), &Named("factor", &Constant)),
    Op(Trait::Divides, &[Named("x", &Any), Named("divisor", &Constant)]),
]);

struct Dropout<'a> {
    input: Link<'a>,
    /// The constants that turn it off if they have these values. Empty if it is off.
    knobs: Vec<(Link<'a>, f64)>,
}

pub fn remove<'a>(optimizer: &mut Optimizer<'a>, draft: &mut Draft<'a>) -> Result<bool> {
    let before = optimizer.done.removed_dropouts;
    for id in draft.sorted() {
        let Some(Dropout { input, knobs }) = find(draft, id) else { continue };
        if !knobs.is_empty() && optimizer.keeps_dropout || !draft.pass_on_only(id, input) {
            continue;
        }
        optimizer.done.removed_dropouts += 1;
        optimizer.active_dropouts.extend((!knobs.is_empty()).then(|| draft.name(id).to_owned()));
        for (link, off) in knobs {
            let stored = draft.constant_behind(link).and_then(|holder| draft.stored_tensor((holder, 0)));
            if let Some((stored, old)) = stored.zip(draft.known(link)) {
                let off = Array::scalar(off)?.cast(old.dtype)?.reshaped(&vec![1; old.dims.len()])?;
                optimizer.fixed.push((stored, off));
            }
        }
    }
    Ok(optimizer.done.removed_dropouts > before)
}

fn find<'a>(draft: &Draft<'a>, id: NodeId) -> Option<Dropout<'a>> {
    let found = DROPOUT.find(draft, Link::data(id, 0))?;
    draft.dtype_of(found.get("random")?.tensor()?).filter(|dtype| dtype.number() == Number::Float)?;
    let (threshold, keep) = match (found.get("keep"), found.get("rate")) {
        (Some(keep), _) => ((keep, 1.0), draft.known_number(keep)?),
        (None, rate) => ((rate?, 0.0), 1.0 - draft.known_number(rate?)?),
    };
    let scaled = found.get("scaled")?;
    if keep == 1.0 {
        return Some(Dropout { input: scaled, knobs: Vec::new() });
    }
    // Without the scale that makes up for it, or with anything but zeros put in, a random mask is no dropout.
    let is_zero = |link: Link<'a>| {
        draft.known_number(link) == Some(0.0) || link.source().is_some_and(|source| draft.is(source, Trait::GivesZeros))
    };
    let scaling = SCALING.find(draft, scaled).filter(|_| found.get("dropped").is_none_or(is_zero))?;
    let (constant, scale) = match (scaling.get("factor"), scaling.get("divisor")) {
        (Some(factor), _) => (factor, draft.known_number(factor)?),
        (None, divisor) => (divisor?, 1.0 / draft.known_number(divisor?)?),
    };
    ((scale * keep - 1.0).abs() < ROUNDING)
        .then_some(Dropout { input: scaling.get("x")?, knobs: vec![threshold, (constant, 1.0)] })
}
