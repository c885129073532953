//! The step that freezes a model for a tool that cannot read it as it is, and the names that its tensors then have.

use std::ffi::{OsStr, OsString};

use super::call::{Call, Feed, listed};
use super::quote;
use super::template::joined;
use crate::analysis::roles::ModeInput;
use crate::error::{Error, Hint, Result};
use crate::model::{Envelope, Output};
use crate::ops::Trait;
use crate::rewrite::{self, Operation, Report, Request, argument_for};

/// The file to write, which must not be the model itself.
fn file_for(call: &Call<'_>) -> &'static str {
    const USUAL: &str = "frozen.pb";
    if call.model.origin.path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(USUAL)) {
        "optimized.pb"
    } else {
        USUAL
    }
}

/// A binary GraphDef that holds its own weights.
pub struct FrozenGraph<'a> {
    /// What `tftui` takes to write it, but for `-o`. `None` if the model's own file will do.
    pub arguments: Option<Vec<OsString>>,
    file: &'static str,
    /// With the names that they have in it, as the others.
    pub feeds: Vec<Feed<'a>>,
    pub defaults: Vec<String>,
    pub fetches: Vec<String>,
}

impl<'a> FrozenGraph<'a> {
    /// The model's own file if it is such a graph already, and needs no placeholder for `cuts`.
    pub fn of(call: &Call<'a>, cuts: &[Output<'a>]) -> Result<Self> {
        let origin = &call.model.origin;
        let is_binary = origin.is_in(Envelope::GraphDef) && !origin.text && !origin.unpacked;
        if !is_binary || has_variables(call) || !cuts.is_empty() || call.needs_inlining() {
            return Self::written(call, cuts);
        }
        Ok(Self {
            arguments: None,
            file: file_for(call),
            feeds: call.feeds.clone(),
            defaults: call.defaults.iter().map(|tensor| tensor.name()).collect(),
            fetches: call.outputs.iter().map(|tensor| tensor.name()).collect(),
        })
    }

    /// The same for a converter, which cannot be left to feed a switch.
    pub fn without_switches(call: &Call<'a>, cuts: &[Output<'a>]) -> Result<Self> {
        if has_settable_switch(call) { Self::written(call, cuts) } else { Self::of(call, cuts) }
    }

    /// What `tftui freeze` writes. It is planned here, so that a snippet is refused wherever the command would be.
    pub fn written(call: &Call<'a>, cuts: &[Output<'a>]) -> Result<Self> {
        let signature = call.signature.filter(|_| !call.is_chosen || call.needs_inlining());
        let outputs = call.outputs.iter().filter(|_| call.is_chosen || signature.is_none());
        let name = |&tensor: &Output<'_>| argument_for(call.model, tensor).map(|_| tensor.name());
        let mut request = Request {
            operation: Operation::Freeze,
            outputs: outputs.map(name).collect::<Result<_>>()?,
            inputs: cuts.iter().map(|cut| cut.name()).collect(),
            signature: signature.map(|signature| signature.key.clone()),
            optimize: has_settable_switch(call),
            // The command itself verifies, when it is run.
            verify: Some(false),
            ..Request::default()
        };
        // A missing checkpoint is told more plainly here than by the plan.
        arguments(call, &request)?;
        let report = match rewrite::plan(call.analysis, &request) {
            Err(error) if error.hints.contains(&Hint::Optimize) => {
                request.optimize = true;
                rewrite::plan(call.analysis, &request)?.report
            }
            planned => planned?.report,
        };
        let arguments = Some(arguments(call, &request)?);
        let is_kept = |name: &String| report.inputs.iter().any(|input| input.name == *name);
        let feeds = call.feeds.iter().map(|feed| renamed(call, feed, cuts, &report));
        Ok(Self {
            arguments,
            file: file_for(call),
            feeds: feeds.filter_map(Result::transpose).collect::<Result<_>>()?,
            defaults: call.defaults.iter().map(|tensor| tensor.name()).filter(is_kept).collect(),
            fetches: report.outputs.iter().map(|output| output.name.clone()).collect(),
        })
    }

    /// The shell command that writes the file, if one is needed.
    pub fn command(&self) -> Option<String> {
        let words = joined(self.arguments.as_ref()?.iter().map(|word| shell_argument(word)), " ");
        Some(format!("tftui {words} -o {}", self.file))
    }

    pub fn path(&self, call: &Call<'_>) -> OsString {
        if self.arguments.is_some() { self.file.into() } else { call.path.clone().into() }
    }
}

/// A flag stays outside the quotes around its value.
fn shell_argument(word: &OsStr) -> String {
    match word.to_str().filter(|word| word.starts_with("--")).and_then(|word| word.split_once('=')) {
        Some((flag, value)) => format!("{flag}={}", quote::shell(value)),
        None => quote::shell(word),
    }
}

fn has_settable_switch(call: &Call<'_>) -> bool {
    let settable = |feed: &Feed<'_>| ModeInput::of(call.model, feed.tensor.node)?.for_inference;
    call.feeds.iter().any(|feed| settable(feed).is_some())
}

fn has_variables(call: &Call<'_>) -> bool {
    let needed = call.needed();
    call.model.main().nodes_of(Trait::Variable).any(|variable| needed[variable.id()])
}

fn arguments(call: &Call<'_>, request: &Request) -> Result<Vec<OsString>> {
    let mut words = vec!["freeze".into(), call.path.clone().into()];
    let mut add = |flag: &str, value: OsString| words.push([flag.into(), value].into_iter().collect());
    if call.model.meta.as_ref().is_some_and(|meta| meta.tag_sets.len() > 1) {
        add("--tags=", call.tags().join(",").into());
    }
    match call.checkpoint() {
        _ if !has_variables(call) => {}
        Some(prefix) => add("--checkpoint=", prefix.into()),
        None => {
            return Err(Error::missing("the graph has variables, but no checkpoint with their values was found")
                .hint(Hint::NameCheckpoint));
        }
    }
    request.signature.iter().for_each(|key| add("--signature=", key.into()));
    for (flag, names) in [("--inputs=", &request.inputs), ("--outputs=", &request.outputs)] {
        if !names.is_empty() {
            add(flag, listed(names)?.into());
        }
    }
    words.extend(request.optimize.then(|| "--optimize".into()));
    Ok(words)
}

/// `None` for a placeholder that the frozen graph has no use for. That of a signature may have its key as its name.
fn renamed<'a>(call: &Call<'a>, feed: &Feed<'a>, cuts: &[Output<'a>], report: &Report) -> Result<Option<Feed<'a>>> {
    let name = if cuts.iter().any(|cut| cut.key() == feed.tensor.key()) {
        Some(name_after_cut(feed.tensor)?).filter(|name| report.inputs.iter().any(|input| input.name == *name))
    } else if feed.tensor.node.is(Trait::Placeholder) {
        let key = call.signature_input(feed.tensor).map(|input| &input.key);
        let by_key = report.inputs.iter().find(|input| key.is_some() && input.key.as_ref() == key);
        by_key.or(report.inputs.iter().find(|input| input.name == feed.name)).map(|input| input.name.clone())
    } else {
        Some(feed.name.clone())
    };
    Ok(name.map(|name| Feed { name, ..feed.clone() }))
}

/// Freezing gives the placeholder for `batch:1` the name `batch_1`, if that is free.
fn name_after_cut(tensor: Output<'_>) -> Result<String> {
    let own = format!("{}_{}", tensor.node.name(), tensor.port);
    match (tensor.port, tensor.node.graph().find(&own)) {
        (0, _) => Ok(tensor.name()),
        (_, None) => Ok(own + ":0"),
        (_, Some(_)) => Err(Error::new(format!("{} has to become a placeholder with a new name first", tensor.name()))
            .advise("Freeze the graph from that tensor on, and ask for the snippet of the result.")),
    }
}
