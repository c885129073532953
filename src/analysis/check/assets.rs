//! Files that a SavedModel names, and that are not in its folder.

use super::finding::Finding;
use crate::model::{Envelope, Model};
use crate::proto::tensor_info::Encoding;

pub(super) fn check(model: &Model, findings: &mut Vec<Finding>) {
    let file = model.origin.member();
    // A stream has no folder to look in.
    let has_folder = model.origin.is_in(Envelope::SavedModel) && file.has_neighbours();
    for asset in model.meta.iter().flat_map(|meta| &meta.assets).filter(|_| has_folder) {
        let member = file.folder().join("assets").join(&asset.filename);
        if member.is_file() || member.is_folder() {
            continue;
        }
        let node = match asset.tensor_info.as_ref().and_then(|info| info.encoding.as_ref()) {
            Some(Encoding::Name(name)) => model.main().lookup(name).map(|found| found.node.key()),
            _ => None,
        };
        let message = format!("assets/{} is missing. Copy the model's whole folder.", asset.filename);
        findings.push(Finding { node, ..Finding::error("missing_asset", message) });
    }
}
