//! What can be run, and what the user asks to have run.

use std::path::Path;

use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::model::{MAIN, OutputRef};
use crate::run::inputs::{Settings, Source};
use crate::run::{Input, Job};
use crate::source::is_stdin;

/// Looking into each takes a walk over the model, and for a traced function a copy of it.
const MOST_OFFERED: usize = 16;

/// Which tensors to compute.
#[derive(Clone)]
pub struct Target {
    /// `None` for the usual one.
    pub signature: Option<String>,
    /// These are computed besides the model's outputs.
    pub marked: Vec<OutputRef>,
}

/// One way to call the model.
pub struct Offer {
    pub target: Target,
    pub signature: Option<String>,
    pub inputs: Vec<Input>,
    pub outputs: Vec<String>,
}

pub struct Request {
    pub target: Target,
    /// What was typed for each input that is not left to tftui.
    pub typed: Vec<(Input, String)>,
    pub settings: Settings,
    /// The user has seen what cannot run, and wants the rest.
    pub skips_obstacles: bool,
    /// How many bytes of values to keep.
    pub value_bytes: u64,
}

impl Target {
    /// Nothing is fed yet.
    pub fn job<'a>(&self, analysis: &'a Analysis) -> Result<Job<'a>> {
        let signature = self.signature.as_deref();
        let mut job = match Job::new(analysis, signature, &[]) {
            Err(_) if !self.marked.is_empty() => return Job::new(analysis, signature, &self.marked_names(analysis)),
            job => job?,
        };
        let mut marked = job.output_ports(&self.marked)?;
        marked.retain(|port| job.outputs.iter().all(|output| output.tensor != port.tensor));
        job.outputs.extend(marked);
        Ok(job)
    }

    fn marked_names(&self, analysis: &Analysis) -> Vec<String> {
        let name = |&tensor: &OutputRef| match analysis.model().output(tensor) {
            output if tensor.node.graph == MAIN => output.label(),
            output => format!("{}/{}", output.node.graph().name(), output.label()),
        };
        self.marked.iter().map(name).collect()
    }
}

/// The usual call first, and then the other signatures or traced functions. It is never empty.
pub fn offers(analysis: &Analysis, marked: &[OutputRef]) -> Result<Vec<Offer>> {
    let offer = |signature: Option<&String>| {
        let target = Target { signature: signature.cloned(), marked: marked.to_vec() };
        let job = target.job(analysis)?;
        Ok(Offer {
            signature: job.signature.map(|signature| signature.key.clone()),
            inputs: job.open_inputs(),
            outputs: job.outputs.iter().map(|port| port.label().to_owned()).collect(),
            target,
        })
    };
    let usual: Result<Offer> = offer(None);
    let stated = analysis.model().signatures.iter().map(|signature| &signature.key);
    let keys = stated.chain(analysis.traced_functions().iter().map(|function| &function.key));
    let is_other = |key: &&String| !usual.as_ref().is_ok_and(|usual| usual.signature.as_ref() == Some(*key));
    let others: Vec<_> = keys.filter(is_other).take(MOST_OFFERED).filter_map(|key| offer(Some(key)).ok()).collect();
    match usual {
        Err(error) if others.is_empty() => Err(error),
        usual => Ok(usual.into_iter().chain(others).collect()),
    }
}

impl Request {
    /// Reads the files that were named.
    pub fn sources(&self) -> Result<Vec<(Input, Source)>> {
        let read = |(input, typed): &(Input, String)| {
            let source = source(typed).map_err(|error| error.about(format_args!("input {}", input.port.label())))?;
            Ok((input.clone(), source))
        };
        self.typed.iter().map(read).collect()
    }
}

fn source(typed: &str) -> Result<Source> {
    if is_stdin(Path::new(typed.split('[').next().unwrap_or(typed))) {
        return Err(Error::new("the explorer cannot read standard input").advise("Give a file's path."));
    }
    // A terminal quotes the path of a file that is dropped on it, as for a shell.
    let quoted = ['\'', '"'].into_iter().find_map(|quote| typed.strip_prefix(quote)?.strip_suffix(quote));
    let path = quoted.map_or_else(|| typed.replace("\\ ", " "), str::to_owned);
    if path != typed && Path::new(&path).is_file() { Source::file(&path) } else { Source::parse(typed) }
}
