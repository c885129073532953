//! The inputs and outputs among the matches, found by name, by op or by the key that a signature gives them.

use super::hit::{Hit, Reason};
use super::matching::Matcher;
use super::rank::Rank;
use super::vocabulary::Purpose;
use crate::analysis::Analysis;
use crate::analysis::interface::End;
use crate::model::{Model, OutputRef, Signature};

/// A graph that has more ends than this says little by them, and the rest rank as other nodes do.
const MOST_ENDS: usize = 100;

/// Each detected input and output with what it is, the likeliest to be wanted first.
pub fn all(analysis: &Analysis) -> Vec<(OutputRef, Reason)> {
    let interface = analysis.interface();
    let each = |ends: &[End], reason: Reason| -> Vec<_> {
        ends.iter().take(MOST_ENDS).map(|end| (end.tensor, reason.clone())).collect()
    };
    let producers = interface.outputs.iter().take(MOST_ENDS).filter_map(|end| end.producer);
    [
        each(&interface.outputs, Reason::Is(Purpose::Output)),
        each(&interface.inputs, Reason::Is(Purpose::Input)),
        producers.map(|producer| (producer, Reason::ComputesOutput)).collect(),
        each(&interface.training_inputs, Reason::TrainingInput),
    ]
    .concat()
}

pub fn matching(model: &Model, ends: &[(OutputRef, Reason)], matcher: Matcher<'_>) -> Vec<(Rank, Hit)> {
    let by_name = ends.iter().filter_map(|(tensor, reason)| {
        let output = model.output(*tensor);
        // A TFLite operator's further outputs have names of their own.
        let declared = output.node.graph().dialect().declares_tensors().then(|| output.label());
        let names = std::iter::once(output.node.name()).chain(declared.as_deref());
        let rank = names.filter_map(|name| matcher.rank_with_op(name, output.node.op())).min()?.of_interface();
        Some((rank, Hit::of_tensor(*tensor, reason.clone(), rank.tier)))
    });
    let main = model.main_signature();
    let others = model.signatures.iter().filter(|other| main.is_none_or(|main| main.key != other.key));
    main.into_iter().chain(others).flat_map(|signature| by_key(signature, matcher)).chain(by_name).collect()
}

fn by_key(signature: &Signature, matcher: Matcher<'_>) -> Vec<(Rank, Hit)> {
    let mut hits = Vec::new();
    for (tensors, is_output) in [(&signature.inputs, false), (&signature.outputs, true)] {
        for tensor in tensors {
            let Some(rank) = matcher.rank_key(&signature.key, &tensor.key).map(Rank::of_interface) else { continue };
            let reason = Reason::Key { signature: signature.key.clone(), key: tensor.key.clone(), is_output };
            let parts = tensor.parts().filter_map(|part| part.output);
            hits.extend(parts.map(|part| (rank, Hit::of_tensor(part, reason.clone(), rank.tier))));
        }
    }
    hits
}
