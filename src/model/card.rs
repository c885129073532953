//! What a publisher has written into a model about its use, as TFLite's metadata does.

use super::OutputRef;
use crate::tensor::brief;

#[derive(Clone, Debug, Default)]
pub struct Card {
    pub tensors: Vec<TensorCard>,
    /// The packed files that belong to no one tensor.
    pub files: Vec<NamedFile>,
}

/// About one input or output.
#[derive(Clone, Debug)]
pub struct TensorCard {
    pub tensor: OutputRef,
    /// The publisher's name for it, and a description. Either may be empty.
    pub name: String,
    pub description: String,
    pub colours: Option<Colours>,
    pub scaling: Option<Scaling>,
    pub sample_rate: Option<u32>,
    /// Whatever is only for people to read, each under a topic.
    pub remarks: Vec<(&'static str, String)>,
    pub files: Vec<NamedFile>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colours {
    Rgb,
    Bgr,
    Grey,
}

/// `(x − mean) / deviation`. Each has one number, or one for each channel.
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    pub mean: Vec<f32>,
    pub deviation: Vec<f32>,
}

#[derive(Clone, Debug)]
pub struct NamedFile {
    pub name: String,
    pub purpose: Purpose,
}

/// What a file that comes with a model is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A name for each place along an output's last axis.
    Labels,
    /// A name for each value that an output may hold.
    IdLabels,
    Vocabulary,
    Calibration,
    Index,
    Description,
    Licence,
    Configuration,
    /// The graph reads it, for all that is known.
    Asset,
    Other,
}

impl Card {
    pub fn of(&self, tensor: OutputRef) -> Option<&TensorCard> {
        self.tensors.iter().find(|card| card.tensor == tensor)
    }

    pub fn purpose_of(&self, file: &str) -> Option<Purpose> {
        let mut files = self.tensors.iter().flat_map(|card| &card.files).chain(&self.files);
        files.find(|named| named.name == file && named.purpose != Purpose::Other).map(|named| named.purpose)
    }
}

impl Colours {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rgb => "RGB",
            Self::Bgr => "BGR",
            Self::Grey => "grey",
        }
    }
}

impl Scaling {
    /// `None` unless it can be applied: finite numbers, no deviation of zero, and counts that agree.
    pub fn new(mean: Vec<f32>, deviation: Vec<f32>) -> Option<Self> {
        let counts = [mean.len(), deviation.len()];
        let agree = !counts.contains(&0) && (counts[0] == counts[1] || counts.contains(&1));
        let are_finite = mean.iter().chain(&deviation).all(|number| number.is_finite());
        (agree && are_finite && !deviation.contains(&0.0)).then_some(Self { mean, deviation })
    }

    pub fn channels(&self) -> usize {
        self.mean.len().max(self.deviation.len())
    }

    pub fn apply(&self, value: f64, channel: usize) -> f64 {
        let of = |numbers: &[f32]| f64::from(numbers[channel % numbers.len()]);
        (value - of(&self.mean)) / of(&self.deviation)
    }

    /// `-1 to 1, as (pixel - 127.5) / 127.5`.
    pub fn describe_for_pixels(&self) -> String {
        let ends =
            || [0.0, 255.0].into_iter().flat_map(|level| (0..self.channels()).map(move |at| self.apply(level, at)));
        let range = format!("{} to {}", brief(ends().fold(f64::MAX, f64::min)), brief(ends().fold(f64::MIN, f64::max)));
        match self.formula("pixel") {
            formula if formula == "pixel" => range,
            formula => format!("{range}, as {formula}"),
        }
    }

    /// `(pixel - 127.5) / 127.5`, with no step that changes nothing.
    pub fn formula(&self, operand: &str) -> String {
        let (shifts, scales) = (self.mean.iter().any(|&it| it != 0.0), self.deviation.iter().any(|&it| it != 1.0));
        match (shifts, scales) {
            (false, false) => operand.to_owned(),
            (true, false) => format!("{operand} - {}", spelled(&self.mean)),
            (false, true) => format!("{operand} / {}", spelled(&self.deviation)),
            (true, true) => format!("({operand} - {}) / {}", spelled(&self.mean), spelled(&self.deviation)),
        }
    }
}

/// One number if they are all the same, and otherwise a list. No digit is lost.
pub fn spelled(numbers: &[f32]) -> String {
    match numbers {
        [first, rest @ ..] if rest.iter().all(|other| other == first) => first.to_string(),
        _ => format!("[{}]", numbers.iter().map(f32::to_string).collect::<Vec<_>>().join(", ")),
    }
}

impl Purpose {
    pub fn key(self) -> &'static str {
        match self {
            Self::Labels | Self::IdLabels => "labels",
            Self::Vocabulary => "vocabulary",
            Self::Calibration => "score calibration",
            Self::Index => "search index",
            Self::Description => "description",
            Self::Licence => "licence",
            Self::Configuration => "configuration",
            Self::Asset => "asset",
            Self::Other => "other",
        }
    }
}
