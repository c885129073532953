//! A network's blocks and layers as one tree in a flat pre-order array, with the edges both ways.

use std::ops::Range;
use std::sync::Arc;

use crate::analysis::Analysis;
use crate::analysis::layers::{Block, BlockKind, Layer, LayerId, Network};
use crate::model::ids::id_type;
use crate::model::{Id, NodeRef, OutputRef};

id_type! {
    /// The whole network, or the inside of one layer that has been opened.
    ChartId
}

id_type! {
    /// A block or a layer. Its descendants are the ids that directly follow its own.
    EntryId
}

pub const WHOLE: ChartId = ChartId::new(0);

/// A selected layer or block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LayerRef {
    pub chart: ChartId,
    pub entry: EntryId,
    /// Its result, which is what gets copied or marked.
    pub output: OutputRef,
    /// The node that does its main work.
    pub main: NodeRef,
}

struct Entry {
    parent: Option<EntryId>,
    /// Among its parent's children.
    position: u32,
    size: u32,
}

pub struct Chart {
    pub id: ChartId,
    /// The layer that this is the inside of.
    pub opened_from: Option<LayerRef>,
    analysis: Arc<Analysis>,
    inside: Option<Network>,
    entries: Vec<Entry>,
    /// For each layer, its entry.
    leaves: Vec<EntryId>,
    /// Each edge as its source and its user, sorted.
    edges: Vec<(LayerId, LayerId)>,
    /// The scopes that every layer but the inputs lies in, with the last slash.
    common_scope: String,
}

impl Chart {
    /// Waits for the analysis.
    pub fn whole(analysis: Arc<Analysis>) -> Self {
        Self::new(WHOLE, None, analysis, None)
    }

    /// What lies inside one of this chart's layers, if anything does.
    pub fn inside(&self, entry: EntryId, id: ChartId) -> Option<Self> {
        let inside = Network::inside(&self.analysis, self.layer(entry)?)?;
        Some(Self::new(id, Some(self.reference(entry)), self.analysis.clone(), Some(inside)))
    }

    fn new(id: ChartId, opened_from: Option<LayerRef>, analysis: Arc<Analysis>, inside: Option<Network>) -> Self {
        let network = inside.as_ref().unwrap_or_else(|| analysis.layers());
        let (mut entries, mut leaves) = (Vec::new(), Vec::new());
        flatten(&network.blocks, None, &mut entries, &mut leaves);
        let users = LayerId::enumerate(&network.layers);
        let mut edges: Vec<_> =
            users.flat_map(|(user, layer)| layer.inputs.iter().map(move |&of| (of, user))).collect();
        edges.sort_unstable();
        // The first such question builds an index, which a key should not have to wait for.
        if let Some(first) = network.layers.first() {
            network.layer_of(analysis.model(), analysis.model().call_tree().stored(first.main));
        }
        let common_scope = common_scope(&network.layers).to_owned();
        Self { id, opened_from, analysis, inside, entries, leaves, edges, common_scope }
    }

    pub fn network(&self) -> &Network {
        self.inside.as_ref().unwrap_or_else(|| self.analysis.layers())
    }

    /// Whether there is anything to see but inputs.
    pub fn has_layers(&self) -> bool {
        self.network().layers.iter().any(|layer| !layer.is_input())
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn block(&self, id: EntryId) -> &Block {
        let Entry { parent, position, .. } = self.entries[id];
        &parent.map_or(&self.network().blocks, |parent| &self.block(parent).children)[position as usize]
    }

    /// `None` for a block of several.
    pub fn layer(&self, id: EntryId) -> Option<&Layer> {
        let block = self.block(id);
        (block.kind == BlockKind::Layer).then(|| &self.network().layers[block.last()])
    }

    pub fn layers(&self, id: EntryId) -> &[Layer] {
        &self.network().layers[self.block(id).layers.clone()]
    }

    /// The layer whose result is the entry's.
    pub fn last(&self, id: EntryId) -> &Layer {
        &self.network().layers[self.block(id).last()]
    }

    pub fn leaf(&self, layer: LayerId) -> EntryId {
        self.leaves[layer]
    }

    pub fn parent(&self, id: EntryId) -> Option<EntryId> {
        self.entries[id].parent
    }

    /// The nearest first.
    pub fn ancestors(&self, id: EntryId) -> impl Iterator<Item = EntryId> {
        std::iter::successors(self.parent(id), |&id| self.parent(id))
    }

    /// An entry and everything under it.
    pub fn subtree(&self, id: EntryId) -> Range<usize> {
        id.index()..id.index() + self.entries[id].size as usize
    }

    /// With no parent, the top of the tree.
    pub fn children(&self, parent: Option<EntryId>) -> impl Iterator<Item = EntryId> {
        let Range { start, end } = parent.map_or(0..self.count(), |id| id.index() + 1..self.subtree(id).end);
        let within = move |index: usize| (index < end).then_some(EntryId::new(index));
        std::iter::successors(within(start), move |&child| within(self.subtree(child).end))
    }

    /// The smallest entry that holds both layers, or else the first layer's own.
    pub fn around(&self, first: LayerId, last: LayerId) -> EntryId {
        let leaf = self.leaf(first);
        let mut enclosing = std::iter::once(leaf).chain(self.ancestors(leaf));
        enclosing.find(|&id| self.block(id).layers.contains(&last.index())).unwrap_or(leaf)
    }

    pub fn layer_of(&self, node: NodeRef) -> Option<LayerId> {
        self.network().layer_of(self.analysis.model(), node)
    }

    /// In execution order.
    pub fn users(&self, layer: LayerId) -> impl Iterator<Item = LayerId> {
        self.edges_from(layer.index()..layer.index() + 1).iter().map(|edge| edge.1)
    }

    /// The layers outside an entry whose results it takes, each once.
    pub fn entering(&self, id: EntryId) -> Vec<LayerId> {
        let start = self.block(id).layers.start;
        let inputs = self.layers(id).iter().flat_map(|layer| &layer.inputs).copied();
        each_once(inputs.filter(|input| input.index() < start))
    }

    /// The layers outside an entry that take its results, each once.
    pub fn leaving(&self, id: EntryId) -> Vec<LayerId> {
        let own = &self.block(id).layers;
        each_once(self.edges_from(own.clone()).iter().map(|edge| edge.1).filter(|user| user.index() >= own.end))
    }

    /// A name without the start that a block around it already says. An input of a signature goes by its key.
    pub fn label(&self, id: EntryId) -> &str {
        if let Some(key) = self.layer(id).filter(|layer| layer.is_input()).and_then(|input| self.key_of(input)) {
            return key;
        }
        let name = &self.block(id).name;
        let rest = |outer| name.strip_prefix(&self.block(outer).name)?.strip_prefix(['/', '_']);
        self.ancestors(id).filter_map(rest).find(|rest| !rest.is_empty()).unwrap_or_else(|| self.short_name(name))
    }

    fn key_of(&self, input: &Layer) -> Option<&str> {
        let mut keyed = self.analysis.model().signatures.iter().flat_map(|signature| &signature.inputs);
        let key = &keyed.find(|part| part.output == Some(self.result(input)))?.key;
        // Only TensorFlow 2 makes the name from the key. An older model's name may say more than `inputs` does.
        input.name.trim_end_matches(":0").strip_suffix(key.as_str())?.ends_with('_').then_some(key)
    }

    /// A name without the scopes that all the others have too.
    pub fn short_name<'a>(&self, name: &'a str) -> &'a str {
        name.strip_prefix(&self.common_scope).filter(|rest| !rest.is_empty()).unwrap_or(name)
    }

    pub fn result(&self, layer: &Layer) -> OutputRef {
        OutputRef { node: self.analysis.model().call_tree().stored(layer.output.instance), port: layer.output.port }
    }

    pub fn reference(&self, entry: EntryId) -> LayerRef {
        let last = self.last(entry);
        let main = match self.block(entry).kind {
            BlockKind::Chain => self.layers(entry).iter().rev().max_by_key(|link| link.parameters).unwrap_or(last),
            BlockKind::Layer | BlockKind::Group | BlockKind::Repeat { .. } => last,
        };
        let main = self.analysis.model().call_tree().stored(main.main);
        LayerRef { chart: self.id, entry, output: self.result(last), main }
    }

    pub fn reference_to(&self, layer: LayerId) -> LayerRef {
        self.reference(self.leaf(layer))
    }

    fn edges_from(&self, sources: Range<usize>) -> &[(LayerId, LayerId)] {
        let first_from = |source: usize| self.edges.partition_point(|edge| edge.0.index() < source);
        &self.edges[first_from(sources.start)..first_from(sources.end)]
    }
}

/// The tree of blocks is shallow, so this may recurse.
fn flatten(blocks: &[Block], parent: Option<EntryId>, entries: &mut Vec<Entry>, leaves: &mut Vec<EntryId>) {
    for (position, block) in blocks.iter().enumerate() {
        let id = EntryId::new(entries.len());
        entries.push(Entry { parent, position: position as u32, size: 0 });
        leaves.extend((block.kind == BlockKind::Layer).then_some(id));
        flatten(&block.children, Some(id), entries, leaves);
        entries[id].size = (entries.len() - id.index()) as u32;
    }
}

fn each_once(layers: impl Iterator<Item = LayerId>) -> Vec<LayerId> {
    let mut seen = hashbrown::HashSet::new();
    layers.filter(|&layer| seen.insert(layer)).collect()
}

/// An output is often renamed out of the scope that holds all the rest.
fn common_scope(layers: &[Layer]) -> &str {
    let mut names = layers.iter().filter(|layer| !layer.is_input() && !layer.is_output).map(|layer| &layer.name);
    let Some(first) = names.next() else { return "" };
    let shared = |name: &String| first.bytes().zip(name.bytes()).take_while(|(ours, theirs)| ours == theirs).count();
    let length = names.map(shared).min().unwrap_or(0);
    first.as_bytes()[..length].iter().rposition(|&byte| byte == b'/').map_or("", |slash| &first[..=slash])
}
