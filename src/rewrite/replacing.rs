//! Making a node of a draft something simpler, under its own name and in its own branch or loop.

use super::draft::{Draft, Link, LinkKind, OUTPUT_SHAPES};
use crate::model::NodeId;
use crate::ops::{Trait, names};
use crate::sorting::Arrange;
use crate::tensor::{DType, Values};

impl<'a> Draft<'a> {
    /// Control inputs under which a node runs only where and when `link` has a value. In TensorFlow 1, that is how a
    /// constant belongs to a branch or a loop. Those that turn out to be idle are dropped by the optimiser.
    pub fn anchors(&mut self, link: Link<'a>) -> Vec<Link<'a>> {
        let Some((source, port)) = link.tensor() else { return Vec::new() };
        if self.is(source, Trait::Constant) {
            return self.links_of_kind(source, LinkKind::Control).collect();
        }
        // A wait for a `Switch` itself would end whichever way it goes.
        let pivot = match self.dtype_of((source, port)).filter(|_| self.is(source, Trait::Switch)) {
            Some(dtype) => self.add_identity(&format!("{}/pivot", self.name(source)), link, dtype),
            None => source,
        };
        vec![Link::new(pivot, LinkKind::Control)]
    }

    /// The node's control inputs, and the anchors of its data inputs.
    pub fn anchors_of(&mut self, id: NodeId) -> Vec<Link<'a>> {
        let mut anchors: Vec<_> = self.links_of_kind(id, LinkKind::Control).collect();
        for input in self.inputs(id).collect::<Vec<_>>() {
            anchors.extend(self.anchors(input));
        }
        anchors.arrange_by_key(|link| link.source());
        anchors.dedup_by_key(|link| link.source());
        anchors
    }

    /// Makes the node another op on other data inputs. It keeps its control inputs.
    pub fn become_op(&mut self, id: NodeId, op: &str, dtype: DType, inputs: &[Link<'a>]) {
        let controls: Vec<_> = self.links_of_kind(id, LinkKind::Control).collect();
        self.replace_op(id, op);
        self.remove_attr(id, OUTPUT_SHAPES);
        self.set_dtype(id, "T", dtype);
        self.set_links(id, inputs.iter().copied().chain(controls));
    }

    /// Makes the node an `Identity` of `input`. Returns false, with nothing done, if its dtype is unknown.
    pub fn pass_on_only(&mut self, id: NodeId, input: Link<'a>) -> bool {
        let Some(dtype) = self.dtype_of((id, 0)) else { return false };
        // What comes into a loop from outside is there in every turn, and one more. Another operand may be what kept
        // the node to the turns of the body.
        let is_outer =
            self.constant_behind(input).is_some() || input.source().is_some_and(|it| self.is(it, Trait::Enter));
        let anchors = if is_outer { self.anchors_of(id) } else { self.links_of_kind(id, LinkKind::Control).collect() };
        self.become_op(id, names::IDENTITY, dtype, &[]);
        self.set_links(id, [input].into_iter().chain(anchors));
        true
    }

    /// Makes the node one that only waits for what it took.
    pub fn become_no_op(&mut self, id: NodeId) {
        let anchors = self.anchors_of(id);
        self.replace_op(id, names::NO_OP);
        self.remove_attr(id, OUTPUT_SHAPES);
        self.set_links(id, anchors);
    }

    pub fn become_constant(&mut self, id: NodeId, values: Values, anchors: Vec<Link<'a>>) {
        self.replace_op(id, names::CONST);
        self.remove_attr(id, OUTPUT_SHAPES);
        self.set_dtype(id, "dtype", values.dtype());
        self.set_links(id, anchors);
        self.edit(id).value = Some(values);
    }

    /// Adds a constant named `beside`'s name and then `role`.
    pub fn add_constant(&mut self, beside: NodeId, role: &str, values: Values, anchors: Vec<Link<'a>>) -> Link<'a> {
        let id = self.add_copy(&format!("{}/{role}", self.name(beside)), None);
        self.become_constant(id, values, anchors);
        Link::data(id, 0)
    }

    pub fn set_input(&mut self, id: NodeId, position: usize, input: Link<'a>) {
        let mut links = self.links(id).to_vec();
        links[position] = input;
        self.set_links(id, links);
    }
}
