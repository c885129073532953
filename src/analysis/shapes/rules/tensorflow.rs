//! The tables of TensorFlow's ops, taken together.

use std::sync::LazyLock;

use hashbrown::HashMap;

use super::described::described;
use super::prelude::*;
use super::{
    containers, control, elementwise, generators, joining, layout, linear, media, pattern, reduction, sequences,
    slicing, sparse, state, text, windows,
};
use crate::model::Node;
use crate::operation::EmbeddedOp;
use crate::ops::Dialect;
use crate::proto::Attr;
use crate::tensor::DType;

const FAMILIES: &[Table] = &[
    containers::RULES,
    control::RULES,
    elementwise::RULES,
    generators::RULES,
    joining::RULES,
    layout::RULES,
    linear::RULES,
    media::RULES,
    reduction::RULES,
    sequences::RULES,
    slicing::RULES,
    sparse::RULES,
    state::RULES,
    text::RULES,
    windows::RULES,
];

fn entries() -> impl Iterator<Item = (&'static str, Rule)> {
    FAMILIES.iter().copied().flatten().flat_map(|&(ops, rule)| ops.split_ascii_whitespace().map(move |op| (op, rule)))
}

/// Those in the tables, and one of each family that is not.
#[cfg(test)]
pub fn ops() -> impl Iterator<Item = &'static str> {
    let described = "Conv2D Conv3D DepthwiseConv2dNative Conv2DBackpropInput MatMul BatchMatMulV2 Einsum _FusedConv2D";
    entries().map(|entry| entry.0).chain(described.split(' '))
}

pub fn find(op: &str) -> Option<Rule> {
    static BY_OP: LazyLock<HashMap<&str, Rule>> = LazyLock::new(|| entries().collect());
    BY_OP.get(op).copied().or_else(|| Dialect::TensorFlow.op(op).family().map(|_| Compute(described)))
}

/// Applies the rule of this op to a node that has the op's inputs and attributes.
pub fn apply(op: &str, cx: &Context<'_>) -> Option<Outputs> {
    match find(op)? {
        Compute(compute) => compute(cx),
        Pattern(pattern) => pattern::apply(pattern, cx),
        _ => None,
    }
}

/// For a node of another dialect that stands for one of TensorFlow's.
pub fn apply_embedded(cx: &Context<'_>, embedded: &EmbeddedOp, inputs: Vec<&Fact>) -> Option<Outputs> {
    cx.delegate(embedded.node(), inputs, |inner| apply(inner.node.op(), inner))
}

/// For a node of another dialect that does what this op does with these inputs and attributes.
pub fn lower(cx: &Context<'_>, op: &str, inputs: &[Fact], attrs: &[(&str, Attr)]) -> Option<Outputs> {
    let embedded = EmbeddedOp::new(op, attrs.iter().map(|(name, value)| (*name, value.clone().into())))?;
    apply_embedded(cx, &embedded, inputs.iter().collect())
}

/// For the hundreds of stock ops that only make a dataset or a resource: its handle is a scalar.
pub fn by_signature(node: Node<'_>) -> Option<Outputs> {
    let [output] = &crate::proto::ops::stock(node.op())?.output_arg[..] else { return None };
    let is_handle = match DType::from_code(output.r#type)? {
        DType::Resource => true,
        DType::Variant => node.op().contains("Dataset"),
        _ => false,
    };
    is_handle.then(|| Outputs::all(Fact::scalar()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::ops;

    #[test]
    fn each_op_is_real_and_has_one_rule() {
        let mut seen = hashbrown::HashSet::new();
        let wrong = super::ops().filter(|op| !seen.insert(*op) || ops::stock(op).is_none());
        assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn patterns_fit_the_signatures_of_their_ops() {
        let misfits = entries().filter(|&(op, rule)| {
            let (Rule::Pattern(pattern), Some(def)) = (rule, ops::stock(op)) else { return false };
            let (inputs, outputs, _) = pattern::parts(pattern);
            let mut attrs = outputs.split('@').skip(1).filter_map(|rest| rest.split([',', ']', '.']).next());
            let count = outputs.split_whitespace().count();
            inputs.split_whitespace().count() > def.input_arg.len()
                || if outputs.ends_with("...") {
                    count > def.output_arg.len() + 1
                } else {
                    count != def.output_arg.len()
                }
                || attrs.any(|name| def.attr.iter().all(|attr| attr.name != name))
        });
        assert_eq!(misfits.map(|entry| entry.0).collect::<Vec<_>>(), [""; 0]);
    }
}
