//! What a loader runs before a model can answer: the nodes that fill its tables and set its variables.
//!
//! Only the nodes for the state that the fetches use are run, and not the whole of the model's initialiser or saver.
//! Variables need no restoring, as each starts from its value in the checkpoint.

use hashbrown::{HashMap, HashSet};

use super::needs::{Needs, Wiring, input_of, result_of, wiring};
use crate::analysis::Analysis;
use crate::model::{Instance, InstanceOutput, Model, Node};
use crate::ops::Trait;
use crate::run::kernel::state_name;

/// A handle passes through a few nodes on its way. The bound ends a cycle.
const MAX_HOPS: usize = 256;
const FILLS_TABLE: [Trait; 2] = [Trait::FillsTableFromTensors, Trait::FillsTableFromOutside];

/// The nodes to run before `main`, if there are any.
pub fn needs<'a>(analysis: &'a Analysis, main: &Needs<'_>, feeds: &[InstanceOutput]) -> Option<Needs<'a>> {
    let (model, mut pending) = (analysis.model(), state_in(analysis, main.nodes.iter()));
    if pending.is_empty() {
        return None;
    }
    let (mut setters, mut setup) = (setters(analysis), Needs::new(model, feeds));
    // A setter may need state of its own, as when a variable holds the name of a table's file.
    while !pending.is_empty() {
        let found: Vec<_> = pending.iter().filter_map(|name| setters.remove(name)).flatten().collect();
        found.iter().filter(|setter| !main.nodes.contains(*setter)).for_each(|&setter| setup.run(setter));
        pending = if found.is_empty() { HashSet::new() } else { state_in(analysis, setup.nodes.iter()) };
    }
    (!setup.nodes.is_empty()).then_some(setup)
}

fn state_in<'a>(analysis: &Analysis, instances: impl Iterator<Item = &'a Instance>) -> HashSet<String> {
    let nodes = instances.map(|&instance| analysis.model().instance(instance));
    nodes.filter(|node| node.is_any(&[Trait::Table, Trait::Variable])).map(|node| state_name(analysis, node)).collect()
}

/// For each table and variable, the nodes that set it when the model is loaded.
fn setters(analysis: &Analysis) -> HashMap<String, Vec<Instance>> {
    let (model, tree) = (analysis.model(), analysis.model().call_tree());
    let initialises = model.main().upstream(model.init_ops());
    let saver = model.meta.as_ref().and_then(|meta| meta.saver.as_ref());
    let restores =
        model.main().upstream(saver.and_then(|saver| Some(model.main().lookup(&saver.restore_op_name)?.node.id())));
    let (mut stated, mut unstated) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
    for (call, callee) in tree.calls() {
        let graph = model.graph(callee.graph);
        for node in FILLS_TABLE.into_iter().chain([Trait::Assigns]).flat_map(|wanted| graph.nodes_of(wanted)) {
            let (setter, fills_table) = (Instance { call, node: node.id() }, node.is_any(&FILLS_TABLE));
            let outermost = tree.callers(call).last().unwrap_or(setter).node;
            let is_stated = initialises[outermost] || (fills_table && restores[outermost]);
            let Some(owner) = (is_stated || fills_table).then(|| owner_of(model, setter)).flatten() else { continue };
            if is_stated {
                stated.entry(state_name(analysis, owner)).or_default().push(setter);
            } else if owner.is(Trait::FixedTable) {
                // A bare graph names no initialiser, but such a table has only one.
                unstated.entry(state_name(analysis, owner)).or_insert(vec![setter]);
            }
        }
    }
    unstated.extend(stated);
    unstated
}

/// The table or variable whose handle is a node's first input. A function may make it, as well as be given it.
fn owner_of(model: &Model, user: Instance) -> Option<Node<'_>> {
    let mut tensor = input_of(model, user, 0)?;
    for _ in 0..MAX_HOPS {
        let (InstanceOutput { instance, port }, node) = (tensor, model.instance(tensor.instance));
        let passed = model.call_tree().call(instance.call).caller.zip(node.argument_position());
        tensor = match (passed, wiring(model, instance)) {
            (Some((caller, position)), _) => {
                input_of(model, caller, position + usize::from(wiring(model, caller) == Wiring::Branch))?
            }
            (None, Wiring::Call(call)) => result_of(model, call, port)?,
            (None, _) if node.is(Trait::Forwards) => input_of(model, instance, 0)?,
            (None, _) => return Some(node),
        };
    }
    None
}
