//! Giving two models the same input, whatever each calls it and however each stores it.

use crate::error::{Error, Result};
use crate::ops::Dialect;
use crate::run::inputs::{Expected, Fill, Reading, Settings, Source};
use crate::run::job::{Input, Job, output_of};
use crate::run::real::in_real_units;
use crate::tensor::Shape;
use crate::text::first_few;

/// A frozen graph has the names of the graph that it came from, which may have other outputs besides. Where one
/// model has all of the other's outputs by name, both fetch those.
pub fn same_outputs(jobs: &mut [Job<'_>; 2]) -> Result<()> {
    if jobs.iter().any(|job| job.model().dialect() != Dialect::TensorFlow) {
        return Ok(());
    }
    for (from, to) in [(1, 0), (0, 1)] {
        let graph = jobs[to].model().main();
        let named = jobs[from].outputs.iter().map(|port| Some(graph.require(&port.name).ok()?.output().key()));
        // A signature's tensors are numbered anew with each export.
        if let Some(tensors) = named.collect::<Option<Vec<_>>>().filter(|_| jobs[from].signature.is_none()) {
            jobs[to].outputs = jobs[to].output_ports(&tensors)?;
            break;
        }
    }
    Ok(())
}

/// The first model's input, by its own name or by the second model's.
pub fn input_of_either(jobs: &[Job<'_>; 2], name: &str) -> Result<Input> {
    jobs[0].input_named(name).or_else(|error| {
        let theirs = jobs[1].input_named(name).map_err(|_| error.clone())?;
        let mut pairs = paired_inputs(jobs).into_iter();
        pairs.find(|pair| pair[1].port.tensor == theirs.port.tensor).map(|[ours, _]| ours).ok_or(error)
    })
}

/// `sources` are for inputs of the first model. The others get samples, or are set for inference.
pub fn feed_both(jobs: &mut [Job<'_>; 2], sources: Vec<(Input, Source)>, settings: &Settings) -> Result<()> {
    let (pairs, wants_samples) = (paired_inputs(jobs), !sources.iter().any(|(input, _)| input.is_data()));
    for (ours, source) in sources {
        let paired = pairs.iter().find(|pair| pair[0].port.tensor == ours.port.tensor).map(|pair| pair[1].clone());
        match paired.or_else(|| jobs[1].input_named(&ours.port.name).ok()) {
            Some(theirs) => feed_pair(jobs, [ours, theirs], &source, settings)?,
            None if ours.is_data() => return Err(unmatched(&ours, &jobs[1])),
            None => jobs[0].feed(ours, &source, settings)?,
        }
    }
    if wants_samples {
        for pair in paired_inputs(jobs) {
            feed_pair(jobs, pair, &Source::Filled(Fill::Random, None), settings)?;
        }
        for (own, other) in [(0, 1), (1, 0)] {
            data_inputs(&jobs[own]).first().map_or(Ok(()), |input| Err(unmatched(input, &jobs[other])))?;
        }
    }
    jobs.iter_mut().try_for_each(|job| job.complete(settings).map_err(|error| error.in_file(&job.model().origin.path)))
}

fn unmatched(input: &Input, other: &Job<'_>) -> Error {
    let inputs = other.open_inputs();
    let listed = inputs.iter().map(|input| format!("{} ({})", input.port.label(), input.expected));
    let error = Error::new(format!("it has no input that matches {} ({})", input.port.label(), input.expected));
    let error = error.in_file(&other.model().origin.path);
    if inputs.is_empty() { error } else { error.advise(format!("It takes {}.", first_few(listed, inputs.len()))) }
}

fn data_inputs(job: &Job<'_>) -> Vec<Input> {
    job.open_inputs().into_iter().filter(Input::is_data).collect()
}

/// The open data inputs, by name, and then those that are the only ones left of their shape.
fn paired_inputs(jobs: &[Job<'_>; 2]) -> Vec<[Input; 2]> {
    let ([mut ours, mut theirs], mut pairs) = (jobs.each_ref().map(data_inputs), Vec::new());
    let rules: [fn(&Input, &Input) -> bool; 2] = [share_a_name, could_take_the_same];
    for are_alike in rules {
        let mut position = 0;
        while let Some(one) = ours.get(position) {
            let alike: Vec<_> = (0..theirs.len()).filter(|&at| are_alike(one, &theirs[at])).collect();
            match alike[..] {
                [only] if ours.iter().filter(|rival| are_alike(rival, &theirs[only])).count() == 1 => {
                    pairs.push([ours.remove(position), theirs.remove(only)]);
                }
                _ => position += 1,
            }
        }
    }
    pairs
}

fn share_a_name(ours: &Input, theirs: &Input) -> bool {
    let plain = |name: &String| name.trim_start_matches("serving_default_").trim_end_matches(":0").to_owned();
    ours.expected.names.iter().map(plain).any(|name| theirs.expected.names.iter().any(|other| plain(other) == name))
}

fn could_take_the_same(ours: &Input, theirs: &Input) -> bool {
    common_shape(&ours.expected.shape, &theirs.expected.shape).is_some()
}

fn common_shape(ours: &Shape, theirs: &Shape) -> Option<Shape> {
    let common = match (ours.dims(), theirs.dims()) {
        (Some(ours), Some(theirs)) => Shape::new(ours.iter().zip(theirs).map(|(one, other)| *one.max(other))),
        (None, _) => theirs.clone(),
        (_, None) => ours.clone(),
    };
    (common.refines(ours) && common.refines(theirs)).then_some(common)
}

/// A quantised input is read first. If it takes stored integers, the other gets the real numbers that they stand for.
fn feed_pair(jobs: &mut [Job<'_>; 2], inputs: [Input; 2], source: &Source, settings: &Settings) -> Result<()> {
    let mut expected = [0, 1].map(|side| match source.is_sample() {
        true => jobs[side].expected_of_sample(&inputs[side]),
        false => inputs[side].expected.clone(),
    });
    let (shape, names) =
        (common_shape(&expected[0].shape, &expected[1].shape), expected.each_ref().map(|it| it.names.clone()));
    for side in &mut expected {
        *side = Expected { names: names.concat(), shape: shape.clone().unwrap_or(side.shape.clone()), ..side.clone() };
    }
    let lead = usize::from(expected[0].quantization.is_none() && expected[1].quantization.is_some());
    let blame = |side: usize, error: Error| {
        error.about(format_args!("input {}", inputs[side].port.label())).in_file(&jobs[side].model().origin.path)
    };
    let first = source.read(&expected[lead], settings).map_err(|error| blame(lead, error))?;
    let second = match first.is_stored || expected[lead].quantization.is_none() {
        true => converted(&first, &inputs[lead], &jobs[lead], &expected[1 - lead]),
        false => source.read(&expected[1 - lead], settings),
    };
    let second = second.map_err(|error| blame(1 - lead, error))?;
    jobs[lead].set(inputs[lead].clone(), first);
    jobs[1 - lead].set(inputs[1 - lead].clone(), second);
    Ok(())
}

fn converted(reading: &Reading, input: &Input, job: &Job<'_>, expected: &Expected) -> Result<Reading> {
    expected.conform(in_real_units(&reading.array, output_of(job.model(), input.port.tensor).quantization())?)
}
