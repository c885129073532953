//! Replays the cases that `scripts/kernels/compare.py --record` took from the real runtimes.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use base64::Engine;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::analysis::Analysis;
use crate::error::Result;
use crate::format::{self, OpenOptions};
use crate::model::InstanceOutput;
use crate::run::{Array, Options, Plan, Request, in_main};
use crate::tensor::DType;
use crate::testing;

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    file: String,
    /// In Base64.
    model: String,
    inputs: BTreeMap<String, Recorded>,
    outputs: BTreeMap<String, Recorded>,
    tolerance: f64,
    slack: f64,
}

/// As `tftui run --json` prints a tensor.
#[derive(Deserialize)]
struct Recorded {
    dtype: String,
    shape: Vec<usize>,
    values: Vec<Value>,
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for entry in std::fs::read_dir(testing::path("tests/fixtures/kernels")).unwrap() {
        let mut text = String::new();
        flate2::read::GzDecoder::new(std::fs::File::open(entry.unwrap().path()).unwrap())
            .read_to_string(&mut text)
            .unwrap();
        cases.extend(serde_json::from_str::<Vec<Case>>(&text).unwrap());
    }
    cases
}

impl Case {
    pub fn bytes(&self) -> Vec<u8> {
        base64::prelude::BASE64_STANDARD.decode(&self.model).unwrap()
    }

    pub fn read(&self, bytes: Vec<u8>) -> Result<Analysis> {
        format::read(bytes.into(), Path::new(&self.file), &OpenOptions::default()).map(Analysis::new)
    }

    pub fn analysis(&self) -> Analysis {
        self.read(self.bytes()).unwrap()
    }

    pub fn request(&self, analysis: &Analysis) -> (Request, Vec<Array>) {
        let found = |name: &String| in_main(analysis.model().main().require(name).unwrap().output());
        let tensors = |named: &BTreeMap<String, Recorded>| named.keys().map(found).collect::<Vec<InstanceOutput>>();
        (
            Request::new(tensors(&self.inputs), tensors(&self.outputs)),
            self.inputs.values().map(Recorded::array).collect(),
        )
    }

    /// How the outputs differ from the recorded ones, if they do.
    fn difference(&self) -> Result<Option<String>> {
        let analysis = self.analysis();
        let (request, feeds) = self.request(&analysis);
        let outcome = Plan::new(&analysis, request).run(&feeds, Options::default())?;
        for ((name, expected), array) in self.outputs.iter().zip(outcome.fetched) {
            let array = array?;
            let values: Vec<_> = array.values()?.iter().map(|element| json!(element)).collect();
            let is_float = expected.dtype.contains("float") || expected.dtype.contains("complex");
            let slack = if is_float { self.tolerance * largest(&expected.values) } else { 0.0 } + self.slack;
            if (array.dtype().name(), array.dims()) != (&*expected.dtype, &expected.shape[..])
                || !values.iter().zip(&expected.values).all(|(ours, theirs)| is_near(ours, theirs, slack))
            {
                return Ok(Some(format!("{name} is {array} {}, not {}", json!(values), json!(expected.values))));
            }
        }
        Ok(None)
    }
}

impl Recorded {
    fn array(&self) -> Array {
        let dtype = DType::from_name(&self.dtype).unwrap();
        if dtype == DType::String {
            let strings = self.values.iter().map(|value| value.as_str().unwrap().to_owned().into());
            return Array::of_strings(&self.shape, strings.collect()).unwrap();
        }
        let number = |value: &Value| match value {
            Value::Bool(flag) => f64::from(*flag),
            Value::String(word) => word.parse().unwrap(),
            number => number.as_f64().unwrap(),
        };
        Array::new(&self.shape, self.values.iter().map(number).collect()).unwrap().cast(dtype).unwrap()
    }
}

fn largest(values: &[Value]) -> f64 {
    let magnitude =
        |value: &Value| value.as_array().map_or(value.as_f64().unwrap_or(0.0).abs(), |parts| largest(parts));
    values.iter().map(magnitude).fold(1e-3, f64::max)
}

fn is_near(ours: &Value, theirs: &Value, slack: f64) -> bool {
    match (ours, theirs) {
        (Value::Array(ours), Value::Array(theirs)) => ours.iter().zip(theirs).all(|(a, b)| is_near(a, b, slack)),
        (Value::Number(a), Value::Number(b)) if slack > 0.0 => {
            (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() <= slack
        }
        _ => ours == theirs,
    }
}

#[test]
fn kernels_give_what_the_real_runtimes_gave() {
    let cases = cases();
    let fault = |case: &Case| case.difference().unwrap_or_else(|error| Some(error.cause.clone()));
    let faults: Vec<_> = cases.iter().filter_map(|case| Some(format!("{}: {}", case.name, fault(case)?))).collect();
    assert!(cases.len() > 50 && faults.is_empty(), "{}", faults.join("\n"));
}
