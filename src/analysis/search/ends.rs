//! The inputs and outputs among the matches, found by name, by op or by the key that a signature gives them.

use hashbrown::HashMap;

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
    let outputs: Vec<_> = outputs(analysis).take(MOST_ENDS).collect();
    let results = interface.outputs.iter().zip(&outputs).filter(|(_, (_, reason))| *reason != Reason::Candidate);
    let producers = results.filter_map(|(end, _)| Some((end.producer?, Reason::ComputesOutput))).collect();
    [
        outputs,
        each(&interface.inputs, Reason::Is(Purpose::Input)),
        producers,
        each(&interface.training_inputs, Reason::TrainingInput),
    ]
    .concat()
}

/// The main outputs, and then those of other signatures or the other candidates.
pub fn outputs(analysis: &Analysis) -> impl Iterator<Item = (OutputRef, Reason)> {
    let mut keys = HashMap::new();
    for signature in &analysis.model().signatures {
        for whole in &signature.outputs {
            for tensor in whole.parts().filter_map(|part| part.output) {
                keys.entry(tensor).or_insert((&signature.key, &whole.key));
            }
        }
    }
    analysis.interface().outputs.iter().map(move |end| {
        let reason = match keys.get(&end.tensor) {
            _ if end.is_main => Reason::Is(Purpose::Output),
            Some(&(signature, key)) => Reason::Key { signature: signature.clone(), key: key.clone(), is_output: true },
            None => Reason::Candidate,
        };
        (end.tensor, reason)
    })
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
