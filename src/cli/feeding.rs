//! The arguments that give a run its inputs and its limits, which `run` and `diff --run` share.

use std::path::Path;

use super::out;
use crate::error::{Error, Result};
use crate::run::inputs::{ChannelOrder, Fit, PictureSettings, PixelRange, Provenance, Settings, Source, array_names};
use crate::run::{Input, Job, Limits};
use crate::text::{first_few, shell_word};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct FeedArgs {
    /// A tensor or a signature's key, and its value: a .npy, .npz, .json, .csv, image or WAV file, a JSON value, zeros,
    /// ones or random. With one input, NAME= may be left out. Repeatable [default: seeded samples]
    #[arg(long, value_name = "NAME=SOURCE", allow_hyphen_values = true, help_heading = "Running")]
    input: Vec<String>,
    /// The tensors to compute [default: the detected outputs]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Running")]
    pub outputs: Vec<String>,
    /// The signature to call [default: serving_default]
    #[arg(long, alias = "signature_def", alias = "signature-def", value_name = "KEY", help_heading = "Running")]
    pub signature: Option<String>,
    /// The seed of random inputs
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Running")]
    seed: u64,
    /// The most memory that tensors may take at once
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().memory >> 20, help_heading = "Running")]
    max_memory: u64,
    /// The most turns that all loops together may take
    #[arg(long, value_name = "N", default_value_t = Limits::default().iterations, help_heading = "Running")]
    max_iterations: u64,
    /// What black and white become [default: as the model states, else 0..1 for floats, else the pixels as they are]
    #[arg(long, value_name = "RANGE", allow_hyphen_values = true, help_heading = "Images")]
    image_range: Option<PixelRange>,
    /// The order of the colours [default: as the model states, else rgb, and bgr for caffe]
    #[arg(long, value_name = "ORDER", ignore_case = true, help_heading = "Images")]
    image_channels: Option<ChannelOrder>,
    /// How an image of other proportions is fitted
    #[arg(long, value_name = "FIT", default_value = "stretch", help_heading = "Images")]
    image_fit: Fit,
}

impl FeedArgs {
    pub fn limits(&self) -> Limits {
        Limits { memory: self.max_memory.saturating_mul(1 << 20), iterations: self.max_iterations }
    }

    pub fn settings(&self) -> Settings {
        let picture = PictureSettings { range: self.image_range, order: self.image_channels, fit: self.image_fit };
        Settings { seed: self.seed, picture }
    }

    /// Each `--input`, with the input that `find` has for its name.
    pub fn sources(&self, job: &Job<'_>, find: impl Fn(&str) -> Result<Input>) -> Result<Vec<(Input, Source)>> {
        let mut sources = Vec::new();
        for typed in &self.input {
            let is_bare = typed.starts_with(['[', '{', '"']) || Path::new(typed).exists();
            match typed.split_once('=').filter(|_| !is_bare) {
                Some((name, source)) => {
                    sources.push((find(name)?, parse(source).map_err(|it| it.about(format!("input {name}")))?))
                }
                None => sources.extend(unnamed(job, typed)?),
            }
        }
        Ok(sources)
    }

    /// Says what the inputs are, where they are not simply what was given.
    pub fn tell(&self, jobs: &[Job<'_>]) {
        let mut told = hashbrown::HashSet::new();
        let mut tell_once = |note: String| {
            if told.insert(note.clone()) {
                out::note(&note);
            }
        };
        jobs.iter().flat_map(Job::notes).for_each(&mut tell_once);
        let has = |wanted| jobs.iter().flat_map(|job| &job.feeds).any(|feed| feed.1.provenance == wanted);
        if self.image_range.is_none() && has(Provenance::Picture) {
            out::note("if the model was trained on other values, choose them with --image-range and --image-channels");
        }
        let samples = jobs.iter().flat_map(|job| &job.feeds).filter(|feed| feed.1.provenance == Provenance::Random);
        for (input, _) in samples.filter(|feed| feed.0.expected.shape.dims().is_none() && feed.1.array.rank() == 0) {
            let name = input.port.label();
            // A comparison has no --input-shape.
            let remedy = match jobs.len() {
                1 => format!("set one as in --input-shape {}=1,224,224,3", shell_word(name)),
                _ => "give it a value with --input".to_owned(),
            };
            tell_once(format!("the file gives {name} no shape; {remedy}"));
        }
        if self.input.is_empty() && has(Provenance::Random) {
            out::note("these are sample inputs; give your own with --input NAME=FILE");
        }
    }
}

fn parse(source: &str) -> Result<Source> {
    if source.is_empty() { Err(Error::new("nothing follows the =")) } else { Source::parse(source) }
}

/// Where a signature has two keys for one tensor, both may be given, and the later value is used.
pub fn require_distinct(sources: &[(Input, Source)]) -> Result<()> {
    let mut seen = hashbrown::HashSet::new();
    match sources.iter().find(|(input, _)| !seen.insert((input.port.tensor, &input.port.key))) {
        Some((input, _)) => Err(Error::new(format!("input {} is given twice", input.port.label()))),
        None => Ok(()),
    }
}

/// A source with no name is for the inputs that its arrays are named for, or for the only one, or is a fill for all.
fn unnamed(job: &Job<'_>, typed: &str) -> Result<Vec<(Input, Source)>> {
    let (source, inputs) = (parse(typed)?, job.open_inputs());
    let names = if let Source::File(file, bytes, None) = &source { array_names(file, bytes)? } else { Vec::new() };
    let is_named = |input: &Input| input.expected.names.iter().any(|name| names.contains(name));
    let (named, others): (Vec<_>, Vec<_>) = inputs.into_iter().partition(is_named);
    let data: Vec<_> = others.into_iter().filter(Input::is_data).collect();
    let chosen = match &data[..] {
        _ if !named.is_empty() => named,
        [] => return Err(Error::new(format!("the outputs need no input, so {typed} has no place"))),
        [first, _, ..] if !source.is_sample() => {
            let names = first_few(data.iter().map(|input| input.port.label()), data.len());
            return Err(Error::new(format!("the model has several inputs: {names}"))
                .advise(format!("Name one, as in --input {}={typed}.", shell_word(first.port.label()))));
        }
        _ => data,
    };
    Ok(chosen.into_iter().map(|input| (input, source.clone())).collect())
}
