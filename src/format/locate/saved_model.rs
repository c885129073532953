//! The files of a SavedModel's folder.

use bytes::Bytes;

use crate::error::{Error, ErrorKind};
use crate::format::checkpoint::prefix::Prefix;
use crate::source::Member;
use crate::source::gzip::Content;

const GRAPHS: [&str; 4] = ["saved_model.pb", "saved_model.pbtxt", "saved_model.pb.gz", "saved_model.pbtxt.gz"];
const KERAS_METADATA: &str = "keras_metadata.pb";
const OTHER_PARTS: [&str; 7] =
    ["variables", "assets", "assets.extra", "debug", "fingerprint.pb", KERAS_METADATA, "tfhub_module.pb"];

pub fn graph_in(folder: &Member) -> Option<Member> {
    GRAPHS.iter().map(|name| folder.join(name)).find(Member::is_file)
}

/// The graph of the SavedModel that `member` is a file or folder of.
pub fn around(member: &Member) -> Option<Member> {
    // A relative path may start inside the SavedModel.
    graph_above(member).or_else(|| graph_above(&member.at(std::path::absolute(member.path()).ok()?)))
}

fn graph_above(member: &Member) -> Option<Member> {
    let parts = member.path().ancestors().take(3).filter(|path| OTHER_PARTS.iter().any(|part| path.ends_with(part)));
    parts.filter_map(|part| part.parent()).find_map(|folder| graph_in(&member.at(folder)))
}

/// Every file and folder that may belong with `graph`.
pub fn parts(graph: &Member) -> Vec<Member> {
    GRAPHS.iter().chain(&OTHER_PARTS).map(|name| graph.folder().join(name)).collect()
}

/// It only improves the table of layers, so one that cannot be read is no fault.
pub fn keras_metadata(graph: &Member) -> Option<Bytes> {
    let file = Some(graph.folder().join(KERAS_METADATA)).filter(|file| file.is_file() && is_graph(graph))?;
    Some(Content::of(&file).ok()?.bytes)
}

fn is_graph(file: &Member) -> bool {
    GRAPHS.iter().any(|name| file.file_name() == *name)
}

pub fn variables(graph: &Member) -> Prefix {
    Prefix::spelled(&graph.folder().join("variables").join("variables"))
}

/// Why the index of the variables was not found.
pub fn no_variables(variables: &Prefix) -> Error {
    let index = variables.file(".index");
    index.entry().err().filter(|error| error.kind == ErrorKind::NotPermitted).unwrap_or_else(|| {
        Error::missing("the SavedModel's variables are missing")
            .advise("Copy its variables/ folder as well.")
            .in_file(index.path())
    })
}
