//! The flags of `saved_model_cli run`, and the lines that it prints.

use std::path::PathBuf;

use super::outputs::Fetched;
use crate::cli::Out;
use crate::cli::model_args::ModelArgs;
use crate::cli::out::PLAIN;
use crate::error::{Error, Result};
use crate::run::inputs::{Content, Source, parse_expression};
use crate::run::{Input, Job};

const HEADING: &str = "As in saved_model_cli run, with --signature_def and --overwrite too";
/// NumPy leaves out the middle of a larger array.
const MOST_SHOWN_WHOLE: u64 = 1000;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct CompatibleArgs {
    /// The model, in place of MODEL
    #[arg(long, value_name = "DIR", conflicts_with = "model", help_heading = HEADING)]
    dir: Option<PathBuf>,
    /// The same as --tags
    #[arg(long = "tag_set", alias = "tag-set", value_name = "A,B", value_delimiter = ',', help_heading = HEADING)]
    tag_set: Option<Vec<String>>,
    /// Inputs from files: 'x=a.npy;y=b.npz[name]'
    #[arg(long, value_name = "KEY=FILE;...", help_heading = HEADING)]
    inputs: Option<String>,
    /// Inputs as literals, or as np.zeros, np.ones, np.array or np.random.rand. No Python is evaluated
    #[arg(long = "input_exprs", alias = "input-exprs", value_name = "KEY=VALUE;...", help_heading = HEADING)]
    input_exprs: Option<String>,
    /// Inputs as lists of tf.Example: 'examples=[{"age": [22], "city": ["Oslo"]}]'
    #[arg(long = "input_examples", alias = "input-examples", value_name = "KEY=LIST;...", help_heading = HEADING)]
    input_examples: Option<String>,
    /// Save each output in this folder, as KEY.npy
    #[arg(long, value_name = "DIR", help_heading = HEADING)]
    pub outdir: Option<PathBuf>,
}

impl CompatibleArgs {
    pub fn is_used(&self) -> bool {
        self.dir.is_some()
    }

    pub fn model(&self, given: &ModelArgs) -> ModelArgs {
        let mut model = given.clone().with_path(self.dir.as_deref().unwrap_or(given.path()).to_owned());
        model.tags = self.tag_set.clone().or(model.tags);
        model
    }

    pub fn sources(&self, job: &Job<'_>) -> Result<Vec<(Input, Source)>> {
        let mut examples = entries(job, self.input_examples.as_deref(), parse_expression)?;
        examples.iter_mut().for_each(|(input, _)| input.expected.content = Content::Examples);
        let files = entries(job, self.inputs.as_deref(), Source::file)?;
        Ok([files, entries(job, self.input_exprs.as_deref(), parse_expression)?, examples].concat())
    }
}

fn entries(job: &Job<'_>, list: Option<&str>, parse: fn(&str) -> Result<Source>) -> Result<Vec<(Input, Source)>> {
    let entry = |typed: &str| {
        let (key, value) = typed.split_once('=').ok_or_else(|| Error::new(format!("{typed} is not KEY=VALUE")))?;
        Ok((job.input_named(key.trim())?, parse(value).map_err(|error| error.about(format!("input {key}")))?))
    };
    list.unwrap_or_default().split(';').filter(|typed| !typed.trim().is_empty()).map(entry).collect()
}

pub fn write(out: &mut Out, fetched: &[Fetched<'_>]) -> Result<()> {
    fetched.iter().try_for_each(|Fetched { port, values, .. }| {
        out.line(PLAIN, &format!("Result for output key {}:", port.label()))?;
        let edge = (values.count() > MOST_SHOWN_WHOLE).then_some(3);
        out.raw(|text| values.print(text, edge).and_then(|()| writeln!(text)))
    })
}
