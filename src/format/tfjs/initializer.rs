//! A model with lookup tables has a second graph that makes and fills them. Here it becomes a part of the first.

use hashbrown::{HashMap, HashSet};
use serde_json::Value;

use crate::error::Result;
use crate::format::names::Names;
use crate::model::Reference;
use crate::ops::{Dialect, Trait};
use crate::proto::{self, Attr, FunctionDef, GraphDef, NodeDef, schema};
use crate::tensor::DType;

const SCOPE: &str = "modelInitializer";
const IDENTITY: &str = "Identity";
/// Each inlined call leaves one or two identities on the way.
const MAX_IDENTITIES: usize = 64;

#[derive(Default)]
pub struct Merged {
    /// The names in the file of the nodes that were added, by which the manifest knows them.
    pub old_names: HashMap<String, String>,
    /// The keys of the signature's inputs that stand for tables, and that nobody feeds.
    pub bound_inputs: HashSet<String>,
}

/// A graph from TensorFlow 1 has each table in both graphs, under one name. One from TensorFlow 2 has a placeholder
/// for it, which the two signatures pair with its table by a `resourceId`.
pub fn merge(main: &mut GraphDef, file: &Value, signature: &Value) -> Result<Merged> {
    let Some(json) = file.get(SCOPE).filter(|json| json.is_object()) else { return Ok(Merged::default()) };
    let initializer: GraphDef = proto::json::decode(json, &schema::GRAPH_DEF).map_err(|error| error.about(SCOPE))?;
    let added = Added::new(&initializer, main);
    let mut merged = Merged::default();
    let mut fillers = HashMap::<String, Vec<String>>::new();
    for node in &added.nodes {
        let name = added.spell(&node.name);
        let input: Vec<_> = node.input.iter().filter(|it| !it.starts_with('^')).map(|it| added.spell(it)).collect();
        if let (true, Some(table)) = (is(node, Trait::FillsTableFromTensors), input.first()) {
            fillers.entry_ref(Reference::parse(table).node).or_default().push(format!("^{name}"));
        }
        merged.old_names.insert(name.clone(), node.name.clone());
        let mut copy = NodeDef { name, input, ..NodeDef::clone(node) };
        copy.attr.remove("_class");
        main.node.push(copy);
    }

    let made = resources(&file["initializerSignature"]["outputs"]);
    let tables: HashMap<_, _> = made.map(|(id, _, tensor)| (id, tensor)).collect();
    let mut bound = HashMap::new();
    for (id, key, placeholder) in resources(&signature["inputs"]) {
        if let Some(table) = tables.get(&id) {
            bound.insert(Reference::parse(placeholder).node, added.spell(table));
            merged.bound_inputs.insert(key.to_owned());
        }
    }
    for node in &mut main.node {
        if let Some(table) = bound.remove(node.name.as_str()) {
            let awaited = fillers.remove(Reference::parse(&table).node).unwrap_or_default();
            node.op = IDENTITY.to_owned();
            node.input = std::iter::once(table).chain(awaited).collect();
            node.attr = [("T".to_owned(), Attr::Type(DType::Resource.code()).into())].into();
        }
    }
    if let Some(library) = &initializer.library {
        let functions = &mut main.library.get_or_insert_default().function;
        let name_of = |function: &FunctionDef| function.signature.as_ref().map(|it| it.name.clone());
        let known: HashSet<_> = functions.iter().map(name_of).collect();
        functions.extend(library.function.iter().filter(|function| !known.contains(&name_of(function))).cloned());
    }
    Ok(merged)
}

/// The nodes that do the initializer's work. Most of the others are what inlining its calls has left behind.
struct Added<'a> {
    nodes: Vec<&'a NodeDef>,
    new_names: HashMap<&'a str, String>,
    /// The input of each `Identity`.
    passed_on: HashMap<&'a str, &'a str>,
}

impl<'a> Added<'a> {
    fn new(initializer: &'a GraphDef, main: &GraphDef) -> Self {
        let mut taken = Names::default();
        for node in &main.node {
            taken.claim(&node.name);
        }
        let tables: HashSet<_> =
            main.node.iter().filter(|node| is(node, Trait::FixedTable)).map(|it| &it.name).collect();
        let is_shared = |node: &NodeDef| is(node, Trait::FixedTable) && tables.contains(&node.name);
        let (identities, mut nodes): (Vec<_>, Vec<_>) = initializer.node.iter().partition(|node| node.op == IDENTITY);
        nodes.retain(|node| !is(node, Trait::NoOp) && !is_shared(node));
        let new_name = |node: &&'a NodeDef| (node.name.as_str(), taken.unique(&format!("{SCOPE}/{}", node.name), 0));
        let source = |node: &'a NodeDef| Some((node.name.as_str(), node.input.first()?.as_str()));
        let new_names = nodes.iter().map(new_name).collect();
        Self { nodes, new_names, passed_on: identities.into_iter().filter_map(source).collect() }
    }

    /// A tensor of the initializer, as the main graph has it.
    fn spell(&self, tensor: &str) -> String {
        let earlier = |tensor: &&str| self.passed_on.get(Reference::parse(tensor).node).copied();
        let tensor = std::iter::successors(Some(tensor), earlier).take(MAX_IDENTITIES).last().unwrap_or(tensor);
        let name = Reference::parse(tensor).node;
        self.new_names.get(name).map_or_else(|| tensor.to_owned(), |new| tensor.replacen(name, new, 1))
    }
}

fn is(node: &NodeDef, wanted: Trait) -> bool {
    Dialect::TensorFlow.op(&node.op).is(wanted)
}

/// The id, the key and the tensor's name of each resource on one side of a signature.
fn resources(side: &Value) -> impl Iterator<Item = (u64, &str, &str)> {
    let entries = side.as_object().into_iter().flatten();
    entries.filter_map(|(key, tensor)| Some((tensor["resourceId"].as_u64()?, key.as_str(), tensor["name"].as_str()?)))
}
