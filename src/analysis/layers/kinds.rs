//! What a layer does, in the words of the field: `Conv 3×3 /2 · BN · ReLU`.

use std::borrow::Cow;

use super::flow::{Dependence, Depth, Flow, StepId, the_only};
use super::idioms::{Idiom, IdiomKind, Idioms, is_softmax};
use super::layer::Layer;
use super::parts::Part;
use super::records::Record;
use super::scopes::cell_kind;
use crate::analysis::Analysis;
use crate::analysis::pattern::Pattern::{self, Any};
use crate::model::{InstanceOutput, Node};
use crate::operation::{self, Kind};
use crate::ops::{Family, Nonlinearity, Operator, Trait};
use crate::sorting::Arrange;
use crate::text::counted;

/// A scope such as a detector's post-processing holds dozens of ops.
const MAX_WORDS: usize = 4;
/// Only this many words of a layer are looked through for one that is said twice.
const MAX_DISTINCT: usize = 256;
/// How far the weights that a step takes are followed, to see what they are made of.
const MAX_SERVING: usize = 12;

const SCALE: &str = "Scale";
const BIAS: &str = "Bias";
const BATCH_NORM: &str = "BN";
const LAYER_NORM: &str = "LayerNorm";
const DROPOUT: &str = "Dropout";

/// The root of a constant is a plain scale, and that of a variance has an epsilon added first.
const ROOT_OF_VARIANCE: Pattern = Pattern::Op(Trait::Root, &[Pattern::Arithmetic(Operator::Add, &Any, &Any)]);

/// One term of a kind.
struct Word {
    text: Cow<'static, str>,
    part: Part,
}

fn word(text: impl Into<Cow<'static, str>>, part: Part) -> Word {
    Word { text: text.into(), part }
}

pub struct Kinds<'a> {
    pub analysis: &'a Analysis,
    pub flow: &'a Flow<'a>,
    pub idioms: &'a Idioms,
}

pub struct Described {
    pub kind: String,
    /// The most telling of its parts.
    pub part: Part,
    /// There is more inside than the kind says.
    pub is_abridged: bool,
}

impl Kinds<'_> {
    pub fn of(&self, steps: &[StepId], record: Option<&Record>) -> Described {
        let mut words = Vec::new();
        for &step in steps {
            match self.idioms.around(step) {
                Some(idiom) if steps.binary_search(&idiom.steps[0]).is_ok() => {
                    words.extend((step == idiom.steps[0]).then(|| self.of_idiom(idiom)).into_iter().flatten());
                }
                _ => self.add_step(step, &mut words),
            }
        }
        if let Some(cell) = self.unrolled_cell(steps) {
            return Described { kind: format!("{cell} cell"), part: Part::Product, is_abridged: true };
        }
        let part = words.iter().map(|word| word.part).max().unwrap_or(Part::Routing);
        let mut words = telling(words, part);
        let heavy = steps.iter().filter(|&&step| self.flow.steps[step].part.is_heavy()).count();
        let is_abridged = words.len() > MAX_WORDS || heavy > 1;
        let is_vague = part == Part::Loop
            || record.and_then(Record::activation).is_none()
                && matches!(part, Part::Branch | Part::Other | Part::Elementwise | Part::Layout);
        if let Some(record) = record.filter(|record| record.is_stock_layer() && is_vague && steps.len() > 1) {
            words = vec![word(record.class_name.clone(), part)];
        }
        let weighted = usize::from(part == Part::Product);
        if let Some(activation) =
            record.and_then(Record::activation).filter(|_| part != Part::Loop && words.len() > weighted + 1)
        {
            words.truncate(weighted);
            words.push(word(activation, Part::Activation));
        }
        if words.len() > MAX_WORDS {
            let mut parts: Vec<_> = words.iter().map(|word| word.part).collect();
            parts.arrange();
            words.retain(|word| word.part >= parts[parts.len() - MAX_WORDS]);
            words.truncate(MAX_WORDS - 1);
            words.push(word("…", part));
        }
        Described { kind: joined(words.iter().map(|word| &*word.text)), part, is_abridged }
    }

    /// A cell that runs outside a loop, once or for each step of a sequence. Its gates would say less than its name.
    fn unrolled_cell(&self, steps: &[StepId]) -> Option<&'static str> {
        let heavy = steps.iter().map(|&step| &self.flow.steps[step]).filter(|step| step.part.is_heavy());
        let cell = the_only(heavy.map(|step| cell_kind(step.node.name()).filter(|_| step.part == Part::Product)));
        let is_whole = self.flow.depth == Depth::WholeModel && steps.len() > 1;
        cell.flatten().filter(|_| is_whole)
    }

    fn add_step(&self, id: StepId, words: &mut Vec<Word>) {
        let step = &self.flow.steps[id];
        let is_join = self.flow.sources(id).nth(1).is_some();
        if step.part == Part::Input {
            return words.push(word("Input", Part::Input));
        }
        if step.node.is(Trait::Variable) || step.node.is(Trait::Constant) {
            return words.push(word("Stored value", step.part));
        }
        if step.part == Part::Loop {
            return words.push(word(self.of_loop(id), Part::Loop));
        }
        let mut operation = self.analysis.operation(step.instance);
        if let Some(Kind::Conv(conv)) = operation.as_mut().map(|operation| &mut operation.kind)
            && let Some(blocks) =
                self.interleaving_before(id).filter(|blocks| blocks.len() <= conv.window.dilations.len())
        {
            // A convolution along one axis runs as one along two, of which the first has a single element.
            conv.window
                .dilations
                .iter_mut()
                .rev()
                .zip(blocks.into_iter().rev())
                .for_each(|(axis, block)| *axis = axis.saturating_mul(block));
        }
        let adjustment = (!is_join && !step.node.graph().dialect().has_layers_as_nodes()).then(|| self.adjustment(id));
        words.push(match (adjustment.flatten(), &operation) {
            (Some(adjustment), _) => adjustment,
            (None, Some(operation)) if !is_join && self.takes_weights(id) => {
                word(operation.label_with_weights(), step.part)
            }
            // A join is a layer in its own right, where arithmetic with a constant is not.
            (None, Some(operation)) => {
                word(operation.label(), if is_join { step.part.max(Part::Other) } else { step.part })
            }
            (None, None) => word(operation::plain_label(step.node), step.part),
        });
        words.extend(
            operation.iter().flat_map(|operation| operation.fused_labels()).map(|text| word(text, Part::Activation)),
        );
    }

    /// TensorFlow dilates a convolution by moving blocks of its input into the batch, and back afterwards.
    fn interleaving_before(&self, step: StepId) -> Option<Vec<i64>> {
        let before = std::iter::successors(self.flow.only_source(step), |&step| self.flow.only_source(step));
        let mut layout = before.take(2).take_while(|&step| self.flow.steps[step].part == Part::Layout);
        let moves = layout.find(|&step| self.flow.steps[step].node.is(Trait::Interleaves))?;
        let moves_back = |step: &StepId| self.flow.steps[*step].node.is(Trait::Interleaves);
        let after = std::iter::successors(Some(step), |&step| the_only(self.flow.users(step)).copied());
        after.skip(1).take(2).find(moves_back)?;
        small_integers(self.flow.steps[self.flow.links(moves).get(1)?.from].node, self.analysis)
    }

    fn takes_weights(&self, step: StepId) -> bool {
        let operands = &self.flow.links(step);
        let weight = if self.flow.steps[step].part == Part::Lookup { operands.get(..1) } else { operands.get(..2) };
        weight.unwrap_or(operands).iter().any(|link| !self.flow.steps[link.from].is_data())
    }

    /// A step that scales or shifts its data by something that is not data.
    fn adjustment(&self, id: StepId) -> Option<Word> {
        let step = &self.flow.steps[id];
        let operands =
            || self.flow.links(id).iter().map(|link| &self.flow.steps[link.from]).filter(|from| !from.is_data());
        let is_random = operands().any(|operand| operand.dependence == Dependence::Random);
        // Keras 2 runs a layer norm as a batch norm of a reshaped tensor, with ones for its scale.
        if step.node.is(Trait::NormalisesBatch) && operands().any(|operand| operand.node.is(Trait::Fills)) {
            return (step.node.attr_bool("is_training") == Some(true) && self.follows_layout(id))
                .then(|| word(LAYER_NORM, Part::Norm));
        }
        Some(match operator(step.node) {
            _ if is_random && step.node.is(Trait::Selects) => word(DROPOUT, Part::Dropout),
            Some(Operator::Multiply) if is_random => word(DROPOUT, Part::Dropout),
            Some(Operator::Add) if is_random => word("Noise", Part::Dropout),
            Some(Operator::Multiply | Operator::Divide) if self.is_served_by(id, &ROOT_OF_VARIANCE) => {
                word(BATCH_NORM, Part::Norm)
            }
            Some(Operator::Multiply | Operator::Divide) => word(SCALE, Part::Elementwise),
            Some(Operator::Add | Operator::Subtract) => word(BIAS, Part::Elementwise),
            _ => return None,
        })
    }

    fn follows_layout(&self, step: StepId) -> bool {
        self.flow.only_source(step).is_some_and(|source| self.flow.steps[source].part == Part::Layout)
    }

    /// Whether a step's other operand is worked out from weights in this way.
    fn is_served_by(&self, step: StepId, wanted: &Pattern) -> bool {
        let mut reached = vec![step];
        for place in 0..MAX_SERVING {
            let Some(&next) = reached.get(place) else { break };
            let sources = self.flow.links(next).iter().map(|link| link.from).take(MAX_SERVING);
            reached.extend(sources.filter(|&from| self.flow.steps[from].dependence == Dependence::Stored));
        }
        reached[1..].iter().any(|&step| wanted.find(self.flow, step).is_some())
    }

    fn of_loop(&self, step: StepId) -> &'static str {
        let (step, model) = (&self.flow.steps[step], self.flow.model);
        let tree = model.call_tree();
        let bodies = tree.made_by(step.instance).flat_map(|call| model.graph(tree.call(call).graph).listed_nodes());
        let products = step
            .instances()
            .map(|member| model.instance(member))
            .chain(bodies)
            .filter(|&node| Part::of(node) == Part::Product);
        the_only(products.map(|product| cell_kind(product.name()))).flatten().unwrap_or("Loop")
    }

    fn of_idiom(&self, idiom: &Idiom) -> Vec<Word> {
        if idiom.kind == IdiomKind::Attention {
            return vec![word(self.of_attention(idiom), Part::Product)];
        }
        let mut words = Vec::new();
        idiom.steps.iter().for_each(|&step| self.add_step(step, &mut words));
        let named = words.iter().find(|word| matches!(word.part, Part::Norm | Part::Dropout));
        match named.map(|named| word(named.text.clone(), named.part)).or_else(|| self.of_diamond(idiom)) {
            Some(known) => vec![known],
            None => words.into_iter().map(|inner| word(inner.text, inner.part.min(Part::Elementwise))).collect(),
        }
    }

    fn of_attention(&self, idiom: &Idiom) -> String {
        let softmax = idiom.steps.iter().map(|&step| &self.flow.steps[step]).find(|step| is_softmax(step.node));
        let scores =
            softmax.map(|step| self.analysis.shapes().of_instance(InstanceOutput { instance: step.instance, port: 0 }));
        match scores.as_ref().and_then(|scores| scores.dims()) {
            Some(&[_, heads, _, _]) if heads > 1 => format!("Attention {heads} heads"),
            _ => "Attention".to_owned(),
        }
    }

    /// Each name needs all the ops of its formula and no other kind of op, so that a lookalike keeps its own ops' names.
    fn of_diamond(&self, idiom: &Idiom) -> Option<Word> {
        let nodes: Vec<_> = idiom
            .steps
            .iter()
            .map(|&step| &self.flow.steps[step])
            .filter(|step| !step.part.serves())
            .map(|step| step.node)
            .collect();
        let has = |wanted: Trait| nodes.iter().any(|node| node.is(wanted));
        if has(Trait::Root) && idiom.steps.iter().any(|&step| self.flow.steps[step].part == Part::Reduction) {
            return Some(word(self.of_normalisation(idiom), Part::Norm));
        }
        let mut functions: Vec<_> = nodes.iter().filter_map(|&node| nonlinearity(node)).collect();
        functions.dedup();
        let count = |wanted: Operator| nodes.iter().filter(|&&node| operator(node) == Some(wanted)).count();
        let is_gated = operator(*nodes.last()?) == Some(Operator::Multiply);
        let name = match functions[..] {
            [] if is_gated && has(Trait::ErrorFunction) => "GELU",
            [Nonlinearity::Tanh] if is_gated && count(Operator::Add) == 2 && count(Operator::Multiply) >= 3 => "GELU",
            [Nonlinearity::Sigmoid] if is_gated && count(Operator::Multiply) + 1 == nodes.len() => "Swish",
            [Nonlinearity::Softplus, Nonlinearity::Tanh] if is_gated && nodes.len() == 3 => "Mish",
            [Nonlinearity::Relu6] if is_gated && count(Operator::Add) <= 1 && nodes.len() <= 4 => "HardSwish",
            [] if nodes.len() == 2 && count(Operator::Maximum) == 1 && count(Operator::Multiply) == 1 => "LeakyReLU",
            [Nonlinearity::Relu]
                if !is_gated
                    && count(Operator::Multiply) > 0
                    && nodes.len() <= 7
                    && (has(Trait::Negates) || has(Trait::Magnitude) || count(Operator::Minimum) == 1) =>
            {
                "PReLU"
            }
            _ => return None,
        };
        Some(word(name, Part::Activation))
    }

    /// Told by the axes of the first mean. Those of a tensor that was laid out anew for it say little.
    fn of_normalisation(&self, idiom: &Idiom) -> &'static str {
        let mut reductions = idiom.steps.iter().filter(|&&step| self.flow.steps[step].part == Part::Reduction);
        let Some(&first) = reductions.next() else { return "Normalize" };
        let step = &self.flow.steps[first];
        let input = self.flow.links(first).first().map(|link| self.analysis.shapes().of_instance(link.tensor));
        let rank = input.as_ref().and_then(|shape| shape.dims()).map_or(0, <[i64]>::len) as i64;
        let axes = self
            .flow
            .links(first)
            .get(1)
            .and_then(|axes| small_integers(self.flow.steps[axes.from].node, self.analysis));
        let axes: Vec<_> =
            axes.unwrap_or_default().into_iter().map(|axis| if axis < 0 { axis + rank } else { axis }).collect();
        let is_mean = step.node.family() == Some(Family::Reduce(crate::ops::Reducer::Average));
        match (axes == [rank - 1], is_mean, reductions.next().is_some()) {
            (true, true, true) => LAYER_NORM,
            (true, true, false) => "RMSNorm",
            (true, false, false) => "L2Norm",
            (false, true, true) if rank > 1 && !self.follows_layout(first) && axes.iter().copied().eq(0..rank - 1) => {
                BATCH_NORM
            }
            _ => "Normalize",
        }
    }
}

fn small_integers(holder: Node<'_>, analysis: &Analysis) -> Option<Vec<i64>> {
    let tensor =
        analysis.value_of(holder)?.tensor.ok().filter(|tensor| tensor.count() <= operation::MAX_RANK as u64)?;
    tensor.values().ok()?.iter().map(|element| element.integer()).collect()
}

fn operator(node: Node<'_>) -> Option<Operator> {
    match node.family() {
        Some(Family::Arithmetic(operator)) => Some(operator),
        _ => node.is(Trait::Adds).then_some(Operator::Add),
    }
}

pub fn is_arithmetic(node: Node<'_>) -> bool {
    use Operator::{Add, Divide, Multiply, Subtract};
    matches!(operation::family(node), Some(Family::Arithmetic(Add | Subtract | Multiply | Divide)))
}

fn nonlinearity(node: Node<'_>) -> Option<Nonlinearity> {
    if let Some(Family::Activation(nonlinearity)) = node.family() { Some(nonlinearity) } else { None }
}

/// Drops the words that go without saying beside the others, of which `most` is the most telling part.
fn telling(words: Vec<Word>, most: Part) -> Vec<Word> {
    let is_normalised = words.iter().any(|word| matches!(word.part, Part::Norm | Part::Dropout));
    let mut kept: Vec<Word> = Vec::new();
    for word in words {
        let is_implied = match most {
            Part::Loop => {
                word.part <= Part::Reduction && !matches!(word.part, Part::Dropout | Part::Activation | Part::Norm)
            }
            Part::Lookup => word.part <= Part::Elementwise,
            _ if word.part == Part::Slicing => most.is_heavy(),
            _ if word.text == SCALE => is_normalised,
            _ if word.text == BIAS => is_normalised || most > Part::Norm,
            _ => word.part.serves() && word.part < most,
        };
        let is_said = kept
            .iter()
            .take(MAX_DISTINCT)
            .any(|earlier| earlier.text == word.text || earlier.text == SCALE && word.text == BIAS);
        if !is_implied && !is_said {
            kept.push(word);
        }
    }
    kept
}

pub fn joined<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.collect::<Vec<_>>().join(" · ")
}

impl Layer {
    /// The first word of each term of its kind, without the terms that only scale or shift by stored values: `Conv`
    /// and `ReLU` for `Conv 3×3 · BN · ReLU`.
    pub fn main_words(&self) -> impl Iterator<Item = &str> {
        let terms = self.kind.split(" · ").filter(|term| ![BATCH_NORM, BIAS, SCALE].contains(term));
        terms.filter_map(|term| term.split(' ').next())
    }

    /// Whether a converter may fold the layer after it into its weights and its bias.
    pub fn could_take_in(&self, next: &Self) -> bool {
        let is_linear = self.part == Part::Product && self.main_words().count() == 1;
        is_linear && next.inputs.len() == 1 && (next.is_arithmetic || next.main_words().next().is_none())
    }
}

/// For a folded group, how many it has of the layers that say most: `10 Conv, 3 Add`.
pub fn of_many(layers: &[Layer]) -> String {
    const MOST_NAMED: usize = 3;
    let mut counts: Vec<(&str, usize)> = Vec::new();
    let telling = layers.iter().filter(|layer| layer.part.is_heavy() || layer.inputs.len() > 1);
    for word in telling.filter_map(|layer| layer.kind.split(' ').next()) {
        match counts.iter().position(|count| count.0 == word) {
            Some(known) => counts[known].1 += 1,
            None if counts.len() <= MOST_NAMED => counts.push((word, 1)),
            None => {}
        }
    }
    let named = counts.iter().take(MOST_NAMED);
    let named: Vec<_> =
        named.map(|&(word, count)| if count > 1 { format!("{count} {word}") } else { word.to_owned() }).collect();
    match counts.len() {
        0 => counted(layers.len(), "layer"),
        1..=MOST_NAMED => named.join(", "),
        _ => named.join(", ") + ", …",
    }
}
