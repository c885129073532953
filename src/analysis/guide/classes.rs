//! The names of the classes of each output: those that the metadata names, that the graph holds, or that a file has.

use serde_json::json;

use super::constants::is_float;
use super::fact::Fact;
use super::held::{Held, same_scores};
use crate::analysis::Analysis;
use crate::format::files::{ModelFile, Whence};
use crate::format::labels::LabelFile;
use crate::model::card::{NamedFile, Purpose};
use crate::model::{Model, Output, OutputRef, Signature};
use crate::ops::Trait;
use crate::text::{counted, first_few};

/// A folder with more files of labels than this holds those of a data set's examples.
const MOST_FILES: usize = 16;
const MOST_OUTPUTS: usize = 64;
/// The output in which models of the Object Detection API give the ids of a label map.
const DETECTED_CLASSES: &str = "detection_classes";

#[derive(Clone, Debug)]
pub struct Classes {
    pub names: Vec<String>,
    /// The output holds the classes' numbers, and not a score for each.
    pub are_ids: bool,
    pub source: String,
    /// The file, if it has just these names, one on each line.
    pub plain_file: Option<ModelFile>,
}

type Candidate<'a> = (&'a ModelFile, LabelFile);

/// An output of real numbers, which may be a score for each class.
struct Scores {
    output: OutputRef,
    count: usize,
    same: Vec<OutputRef>,
}

/// All that may name the classes of a model.
struct Pairing<'a> {
    model: &'a Model,
    files: Vec<Candidate<'a>>,
    held: Vec<Held>,
    scores: Vec<Scores>,
}

impl Classes {
    /// Those of each output, and why any file of labels is not used. `count` gives the size of an output's last axis.
    pub fn of_outputs<'a>(
        analysis: &'a Analysis,
        files: &[ModelFile],
        outputs: &[Output<'a>],
        count: impl Fn(Output<'a>) -> Option<usize>,
    ) -> (Vec<Option<Self>>, Vec<String>) {
        let (model, mut doubts) = (analysis.model(), Vec::new());
        let mut candidates = Vec::new();
        for file in files.iter().filter(|it| matches!(it.purpose, Purpose::Labels | Purpose::IdLabels)).take(MOST_FILES)
        {
            match LabelFile::read(&file.member) {
                Ok(labels) => candidates.push((file, labels)),
                Err(error) => doubts.push(error.to_string()),
            }
        }
        let detected = analysis.interface().outputs.iter().map(|end| model.output(end.tensor));
        let held: Vec<_> = detected.take(MOST_OUTPUTS).filter_map(|output| Held::behind(analysis, output)).collect();
        if candidates.is_empty() && held.is_empty() {
            return (vec![None; outputs.len()], doubts);
        }
        let scores = outputs.iter().take(MOST_OUTPUTS).filter(|it| is_float(**it) || it.quantization().is_some());
        let scores = scores.filter_map(|&output| {
            Some(Scores {
                output: output.key(),
                count: count(output).filter(|&it| it > 1)?,
                same: same_scores(model, output),
            })
        });
        let (pairing, said) = (Pairing { model, files: candidates, held, scores: scores.collect() }, doubts.len());
        let classes: Vec<_> = outputs.iter().map(|output| pairing.classes(output.key(), &mut doubts)).collect();
        if classes.iter().all(Option::is_none) && doubts.len() == said {
            doubts.extend(pairing.misfit());
        }
        doubts.dedup();
        (classes, doubts)
    }

    fn of_file((file, labels): &Candidate<'_>, names: &[String], are_ids: bool) -> Self {
        let source = format!("{}, {}", file.name, file.whence.describe());
        Self { names: names.to_vec(), are_ids, source, plain_file: labels.is_plain(names).then(|| (*file).clone()) }
    }

    pub(super) fn of_constant(held: &Held) -> Self {
        Self { names: held.names.clone(), are_ids: false, source: held.source.clone(), plain_file: None }
    }

    pub(super) fn fact(&self) -> Fact {
        let named: Vec<_> = self.names.iter().filter(|name| !name.is_empty()).collect();
        let each = if self.are_ids { ", by the number that it holds" } else { "" };
        let text = format!("{}{each}: {}", counted(named.len(), "name"), first_few(&named, named.len()));
        Fact::new("labels", text, &self.source).with(json!({ "names": self.names, "by_value": self.are_ids }))
    }
}

impl Pairing<'_> {
    fn classes(&self, output: OutputRef, doubts: &mut Vec<String>) -> Option<Classes> {
        let scores = self.scores.iter().find(|scores| scores.output == output);
        let file_of = |named: &NamedFile| Some((self.files.iter().find(|it| it.0.name == named.name)?, named.purpose));
        match self.model.card.of(output).and_then(|card| card.files.iter().find_map(file_of)) {
            Some((file, Purpose::IdLabels)) => return Some(Classes::of_file(file, file.1.names(), true)),
            Some((file, _)) => return Some(Classes::of_file(file, file.1.for_classes(scores?.count)?, false)),
            None => {}
        }
        // What the metadata gives to one output is not for another.
        let taken = || self.model.card.tensors.iter().flat_map(|card| &card.files);
        let free = self.files.iter().filter(|it| taken().all(|named| named.name != it.0.name));
        match self.name_of(output) {
            DETECTED_CLASSES => {
                let maps = free.filter(|it| it.0.name.ends_with(".pbtxt")).map(|it| (it, it.1.names()));
                return self.choose(maps.collect(), true, doubts);
            }
            name if name.starts_with("detection_") && name != "detection_multiclass_scores" => return None,
            _ => {}
        }
        let scores = scores?;
        let is_sole = self.is_sole(scores);
        let names_it = |held: &&Held| match &held.picked_by {
            Some(picked_by) => picked_by.iter().any(|tensor| scores.same.contains(tensor)),
            None => is_sole && self.are_together(held.output, output),
        };
        if let Some(held) = self.held.iter().filter(names_it).find(|held| held.names.len() == scores.count) {
            return Some(Classes::of_constant(held));
        }
        let fitting: Vec<_> = free.filter_map(|it| Some((it, it.1.for_classes(scores.count)?))).collect();
        if is_sole {
            return self.choose(fitting, false, doubts);
        }
        doubts
            .extend(fitting.first().map(|(it, _)| format!("{} is not used, since it fits several outputs", it.0.name)));
        None
    }

    /// Four labels fit the corners of a box as well as four classes. Of several outputs of one size, only the one that
    /// gives probabilities has the classes.
    fn is_sole(&self, own: &Scores) -> bool {
        let are_probabilities =
            |it: &Scores| it.same.iter().any(|at| self.model.node(at.node).is(Trait::GivesProbabilities));
        let is_rival = |other: &&Scores| {
            other.count == own.count
                && self.are_together(own.output, other.output)
                && !other.same.iter().any(|tensor| own.same.contains(tensor))
                && !self.name_of(other.output).starts_with("detection_")
        };
        self.scores.iter().filter(is_rival).all(|rival| are_probabilities(own) && !are_probabilities(rival))
    }

    /// Whether one call gives both.
    fn are_together(&self, one: OutputRef, other: OutputRef) -> bool {
        let gives = |signature: &Signature, tensor| signature.outputs.iter().any(|it| it.output == Some(tensor));
        self.model.signatures.is_empty() || self.model.signatures.iter().any(|it| gives(it, one) && gives(it, other))
    }

    /// The files that are closest to the model decide, and of those any that are named after it. They must agree.
    fn choose(
        &self,
        mut fitting: Vec<(&Candidate<'_>, &[String])>,
        are_ids: bool,
        doubts: &mut Vec<String>,
    ) -> Option<Classes> {
        let stem = self.model.origin.path.file_stem().unwrap_or_default().to_string_lossy();
        let distance = |file: &ModelFile| {
            (file.whence, file.name.starts_with("../"), file.whence == Whence::Beside && !file.name.starts_with(&*stem))
        };
        let closest = fitting.iter().map(|(it, _)| distance(it.0)).min()?;
        fitting.retain(|(it, _)| distance(it.0) == closest);
        let (first, names) = fitting[0];
        let Some(((other, _), _)) = fitting.iter().find(|(_, other)| *other != names) else {
            return Some(Classes::of_file(first, names, are_ids));
        };
        doubts.push(format!("{} and {} both fit, and differ, so neither is used", first.0.name, other.name));
        None
    }

    /// Its key in a signature, or else its node's name.
    fn name_of(&self, output: OutputRef) -> &str {
        let mut stated = self.model.signatures.iter().flat_map(|signature| &signature.outputs);
        stated.find(|it| it.output == Some(output)).map_or(self.model.node(output.node).name(), |it| &it.key)
    }

    fn misfit(&self) -> Option<String> {
        let (file, labels) = self.files.first()?;
        let counts = std::collections::BTreeSet::from_iter(self.scores.iter().map(|scores| scores.count));
        let found = match counts.len() {
            0 => "no output is known to have that many scores".to_owned(),
            total => format!("the outputs have {} scores", first_few(counts.iter().map(usize::to_string), total)),
        };
        Some(format!("{} is not used: it has {}, and {found}", file.name, labels.describe()))
    }
}
