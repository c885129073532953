//! The vocabularies that an archive keeps beside its weights.

use bytes::Bytes;

use super::{CONFIG, folder_around};
use crate::error::{Error, Result};
use crate::model::{MAIN, Model, Node};
use crate::operation::snake_case;
use crate::source::Zip;

/// The words that a layer has learned, one to a line. Its folder is named as its group of weights is: by its class, and
/// by how many layers of that class come before it.
pub fn learned_vocabulary(model: &Model, node: Node<'_>) -> Result<Bytes> {
    let (member, graph) = (model.origin.member(), node.graph());
    let lacking = || Error::unsupported("its vocabulary is not among its settings, nor in a place where tftui looks");
    let is_first_call = |call: &Node<'_>| call.attr_text("shared_layer").is_none_or(|layer| layer == call.name());
    let own = node.attr_text("shared_layer").unwrap_or_else(|| node.name().to_owned());
    let mut alike = graph.nodes().filter(|other| other.op() == node.op()).filter(is_first_call);
    let ordinal = alike.position(|other| other.name() == own).filter(|_| graph.id() == MAIN).ok_or_else(lacking)?;
    let group = snake_case(node.op()) + &if ordinal == 0 { String::new() } else { format!("_{ordinal}") };
    let folder = match folder_around(member) {
        Some(folder) => folder,
        None => Zip::open(member, member.bytes()?).map_err(|_| lacking())?.into_folder(),
    };
    let file = folder.join("assets").join("layers").join(&group).join("vocabulary.txt");
    if folder.join(CONFIG).is_file() && file.is_file() { file.bytes() } else { Err(lacking()) }
}
