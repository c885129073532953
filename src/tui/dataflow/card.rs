//! What a box says.

use unicode_width::UnicodeWidthStr;

use crate::analysis::dataflow::{Link, Side, Unit};
use crate::analysis::layers::LayerId;
use crate::model::{Node, OutputRef};
use crate::text::{compactly_counted, counted, escape, grouped};
use crate::tui::layers::Chart;
use crate::tui::state::State;

pub const NARROWEST: usize = 14;
const WIDEST: usize = 64;
/// A longer list of inputs is counted instead.
const MOST_NAMED: usize = 2;

/// Which of a box's inputs have an edge drawn to it.
#[derive(Clone, Copy)]
pub enum Drawn {
    All,
    Only(Unit),
    None,
}

/// Its texts are escaped.
#[derive(Default)]
pub struct Card {
    /// In the top border.
    pub title: String,
    pub name: String,
    /// In the bottom border: the shape of its result, and its parameters.
    pub result: String,
    pub parameters: String,
    /// The inputs that have no edge drawn, from the fullest way to say it to the briefest.
    pub undrawn: Vec<String>,
    pub is_faint: bool,
    /// Its edge to the spine is only a control edge.
    pub is_control: bool,
}

impl Card {
    /// `link` leads to it from the spine.
    pub fn new(unit: Unit, link: Option<(&Link, Side)>, drawn: Drawn, chart: &Chart, state: &State) -> Self {
        let card = match unit {
            Unit::Layer(id) => Self::of_layer(id, drawn, chart),
            Unit::Node(node) => Self::of_node(state.model().node(node), link, drawn, state),
        };
        let (is_faint, is_control) =
            link.map_or((false, false), |(link, _)| (link.only_for_training, link.tensor.is_none()));
        Self { is_faint, is_control, ..card }
    }

    pub fn width(&self) -> usize {
        let undrawn = self.undrawn.first().map_or(0, |words| words.width() + 2);
        let parameters = if self.parameters.is_empty() { 0 } else { self.parameters.width() + 3 };
        let widths = [self.name.width() + undrawn + 4, self.title.width() + 7, self.result.width() + parameters + 7];
        widths.into_iter().max().unwrap_or(0).clamp(NARROWEST, WIDEST)
    }

    fn of_layer(id: LayerId, drawn: Drawn, chart: &Chart) -> Self {
        let layers = &chart.network().layers;
        let inputs = layers[id].inputs.iter().filter(|&&input| drawn.lacks(Unit::Layer(input)));
        Self {
            title: escape(&layers[id].kind).into_owned(),
            name: escape(chart.short_name(&layers[id].name)).into_owned(),
            result: layers[id].shape.dims().map(|_| layers[id].shape.to_string()).unwrap_or_default(),
            parameters: if layers[id].parameters > 0 {
                compactly_counted(layers[id].parameters, "param")
            } else {
                String::new()
            },
            undrawn: marks(inputs.map(|&input| chart.short_name(&layers[input].name)).collect()),
            ..Self::default()
        }
    }

    fn of_node(node: Node<'_>, link: Option<(&Link, Side)>, drawn: Drawn, state: &State) -> Self {
        let mut sources: Vec<_> =
            node.sources().map(Node::key).filter(|&source| drawn.lacks(Unit::Node(source))).collect();
        sources.sort_unstable();
        sources.dedup();
        let own = (!node.ports().is_empty()).then(|| node.output(0).key());
        let (result, port) = match link {
            Some((Link { tensor: None, .. }, Side::Inputs)) => ("control".to_owned(), 0),
            Some((link, Side::Inputs)) => (tensor_label(link.tensor, link.tensor_count, state), 0),
            Some((link, Side::Consumers)) => (tensor_label(own, 1, state), link.tensor.map_or(0, |tensor| tensor.port)),
            None => (tensor_label(own, 1, state), 0),
        };
        Self {
            title: escape(node.op()).into_owned() + &if port > 0 { format!(" of :{port}") } else { String::new() },
            name: escape(node.name()).into_owned(),
            result,
            undrawn: marks(sources.into_iter().map(|source| state.model().node(source).name()).collect()),
            ..Self::default()
        }
    }
}

impl Drawn {
    fn lacks(self, input: Unit) -> bool {
        match self {
            Self::All => false,
            Self::Only(unit) => unit != input,
            Self::None => true,
        }
    }
}

fn marks(names: Vec<&str>) -> Vec<String> {
    if names.is_empty() {
        return Vec::new();
    }
    let named = (names.len() <= MOST_NAMED).then(|| format!("◂ {}", escape(&names.join(", "))));
    named.into_iter().chain([format!("◂ {}", counted(names.len(), "input")), format!("◂{}", names.len())]).collect()
}

/// `:1 [?, 10] +2` for three tensors of one node.
fn tensor_label(tensor: Option<OutputRef>, count: usize, state: &State) -> String {
    let Some(output) = tensor.map(|tensor| state.model().output(tensor)) else { return String::new() };
    let shape = state.value_shape(output);
    let parts = [
        (output.port > 0).then(|| format!(":{}", output.port)),
        shape.dims().map(|_| shape.to_string()).or_else(|| Some(output.dtype()?.name().to_owned())),
        (count > 1).then(|| format!("+{}", grouped(count as u64 - 1))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
