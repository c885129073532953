//! The outputs that a run has computed.

use crate::cli::out;
use crate::error::Result;
use crate::progress::Progress;
use crate::run::real::applying;
use crate::run::{Array, Job, Outcome, Port, output_of};
use crate::tensor::{Quantization, Statistics, Values};

pub struct Fetched<'a> {
    pub port: &'a Port,
    pub array: Array,
    pub values: Values,
    pub stats: Option<Statistics>,
    pub quantization: Option<&'a Quantization>,
}

impl Fetched<'_> {
    pub fn has_nan(&self) -> bool {
        self.stats.as_ref().is_some_and(|stats| stats.nan > 0)
    }
}

/// With `keep_going`, an output that has no value gets a warning and is left out.
pub fn collect<'a>(job: &'a Job<'_>, outcome: Outcome, keep_going: bool) -> Result<Vec<Fetched<'a>>> {
    let mut fetched = Vec::new();
    for (port, array) in job.outputs.iter().zip(outcome.fetched) {
        match array {
            Ok(array) => {
                let values = array.values()?;
                let quantization = applying(output_of(job.model(), port.tensor).quantization(), array.dtype());
                fetched.push(Fetched {
                    port,
                    stats: values.statistics(&Progress::default())?,
                    array,
                    values,
                    quantization,
                });
            }
            Err(error) if keep_going => out::warning(&error.cause),
            Err(error) => return Err(error),
        }
    }
    Ok(fetched)
}
