//! Rules that only move sizes about, written as `inputs -> outputs`, or `inputs -> outputs # multiply-adds`.
//!
//! | Input | Meaning |
//! |---|---|
//! | `_` | Anything. Inputs past the last pattern are not looked at |
//! | `[n,_,3]` | A shape. A letter takes a size, which must be the same wherever the letter appears |
//! | `[*b,n]` | A star takes any number of sizes |
//! | `<h,w>`, `<*s>` | The same for the elements of a small tensor |
//!
//! An output is `?` or a shape. Its sizes are letters, starred letters, numbers, `?`, an attribute as `@name`, or a
//! product of these such as `4.n`. A last `...` repeats the output before it.

use super::prelude::*;

#[derive(Default)]
struct Bindings {
    sizes: Vec<(&'static str, Num)>,
    runs: Vec<(&'static str, Fact)>,
}

/// The inputs, outputs and multiply-adds of a pattern.
pub fn parts(pattern: &'static str) -> (&'static str, &'static str, Option<&'static str>) {
    let (inputs, rest) = pattern.split_once('-').unwrap_or_default();
    let rest = rest.trim_start_matches('>');
    rest.split_once('#').map_or((inputs, rest, None), |(outputs, cost)| (inputs, outputs.trim(), Some(cost.trim())))
}

fn items(term: &'static str) -> impl Iterator<Item = &'static str> + Clone {
    term.trim_matches(['[', ']', '<', '>']).split_terminator(',')
}

pub fn apply(pattern: &'static str, context: &Context<'_>) -> Option<Outputs> {
    let (inputs, results, cost) = parts(pattern);
    let mut bindings = Bindings::default();
    for (index, term) in inputs.split_ascii_whitespace().enumerate() {
        if let Some(dims) = context.dims(index).filter(|_| term.starts_with('[')) {
            bindings.bind(context, index, term, dims)?;
        } else if let Some(numbers) = term.starts_with('<').then(|| context.numbers(index)).flatten() {
            bindings.bind(context, index, term, &numbers)?;
        }
    }
    if let Some(cost) = cost {
        context.count(&[bindings.size(context, cost)]);
    }
    let mut outputs = Outputs::default();
    for term in results.split_ascii_whitespace() {
        match term {
            "..." => outputs.rest = outputs.first.pop()?,
            "?" => outputs.first.push(Fact::default()),
            _ => outputs.first.push(bindings.shape(context, term).unwrap_or_default()),
        }
    }
    Some(outputs)
}

impl Bindings {
    fn bind(&mut self, context: &Context<'_>, input: usize, term: &'static str, mut sizes: &[Num]) -> Option<()> {
        let singles = items(term).filter(|item| !item.starts_with('*')).count();
        let has_run = term.contains('*');
        if sizes.len() < singles || (sizes.len() > singles && !has_run) {
            let (least, unit) =
                (if has_run { "at least " } else { "" }, if term.starts_with('<') { "values" } else { "axes" });
            return context.misfit(format!("input {input} needs {least}{singles} {unit}, not {}", sizes.len()));
        }
        let run_length = sizes.len() - singles;
        for item in items(term) {
            if item.starts_with('*') {
                let run = Fact::chained(&[sizes.split_off(..run_length)?]);
                match self.runs.iter_mut().find(|bound| bound.0 == item) {
                    Some(bound) => bound.1 = context.same(&bound.1, &run)?,
                    None => self.runs.push((item, run)),
                }
                continue;
            }
            let size = sizes.split_off_first()?.size();
            if let Ok(fixed) = item.parse() {
                context.equal(size, Known(fixed))?;
            } else if let Some(bound) = self.sizes.iter_mut().find(|bound| bound.0 == item) {
                bound.1 = context.equal(bound.1, size)?;
            } else if item != "_" {
                self.sizes.push((item, size));
            }
        }
        Some(())
    }

    fn size(&self, context: &Context<'_>, product: &str) -> Num {
        let factor = |factor: &str| match (factor.strip_prefix('@'), factor.parse()) {
            (Some(attr), _) => Num::from(context.node.attr_int(attr)).size(),
            (_, Ok(fixed)) => Known(fixed),
            _ => self.sizes.iter().find(|bound| bound.0 == factor).map_or(Unknown, |bound| bound.1),
        };
        product.split('.').map(factor).fold(Known(1), |product, factor| product * factor)
    }

    fn shape(&self, context: &Context<'_>, term: &'static str) -> Option<Fact> {
        let mut dims = Vec::new();
        for item in items(term) {
            match item.starts_with('*') {
                true => dims.extend(self.runs.iter().find(|bound| bound.0 == item)?.1.dims()?),
                false => dims.push(self.size(context, item)),
            }
        }
        Some(Fact::new(dims))
    }
}
