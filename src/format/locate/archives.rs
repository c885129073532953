//! Choosing the model in an archive, and in a folder that has nothing but archives.

use super::catalogue::{self, Form, Listed};
use super::located::Located;
use super::{folder, packed, saved_model};
use crate::error::{Error, ErrorKind, Result};
use crate::source::{self, Member};
use crate::text::first_few;

/// An archive that lies beside a model is mostly what that was unpacked from, so it counts only where there is no other.
pub fn model_in_folder(folder: &Member) -> Result<Located> {
    folder::model_in(folder).or_else(|error| {
        let mut archives = if error.kind == ErrorKind::Missing { folder.list()? } else { Vec::new() };
        archives.retain(packed::is_archive);
        match &archives[..] {
            [] => Err(error),
            [only] => model_in(only),
            several => Err(folder::several(folder, several)),
        }
    })
}

/// As in a folder. An archive has an end, so it is also searched further down.
pub fn model_in(archive: &Member) -> Result<Located> {
    let top = content(archive)?;
    model_in_folder(&top).or_else(|error| {
        if error.kind != ErrorKind::Missing {
            return Err(error);
        }
        match &catalogue::models_under(&top, catalogue::DEEP)[..] {
            [] if error.cause.ends_with(folder::NO_MODEL) => Err(no_model_in(archive, &top)),
            [] => Err(error),
            [Listed { member, form: Form::SavedModel | Form::Logs }] => folder::model_in(member),
            [Listed { member, .. }] => model_in_folder(&member.folder()),
            several => Err(folder::several(&top, &Vec::from_iter(several.iter().map(|it| it.member.clone())))),
        }
    })
}

/// The archive's content, inside any folders that only wrap it.
pub fn content(archive: &Member) -> Result<Member> {
    let changed = || Error::new("it changed while it was being read").in_file(archive.path());
    let mut folders = source::as_folder(archive)?.ok_or_else(changed)?.with_lone_subfolders();
    let has_model = |folder: &Member| {
        saved_model::graph_in(folder).is_some()
            || folder::directly_in(folder).is_some()
            || folder
                .list()
                .unwrap_or_default()
                .iter()
                .any(|file| folder::is_named_as_a_model(file) || packed::is_archive(file))
    };
    let wrappers = folders[..folders.len() - 1].iter().take_while(|folder| !has_model(folder)).count();
    Ok(folders.swap_remove(wrappers))
}

/// A member that cannot be read may have been the model.
fn no_model_in(archive: &Member, top: &Member) -> Error {
    let members = top.list().unwrap_or_default();
    let names = first_few(members.iter().map(Member::name), members.len());
    members.iter().filter(|member| member.is_file()).find_map(|file| file.bytes().err()).unwrap_or_else(|| {
        let cause = match members.is_empty() {
            true => "the archive is empty".to_owned(),
            false => format!("no model is in this archive, which holds {names}"),
        };
        Error::missing(cause).advise("Check that it is the model's own download.").in_file(archive.path())
    })
}
