//! All that is known of how to feed one input.

use serde_json::json;

use super::fact::{self, Fact, METADATA};
use super::features::{self, Feature};
use super::pixels;
use super::prelude::{self, Step};
use crate::analysis::Analysis;
use crate::model::card::{Colours, Scaling, TensorCard};
use crate::model::{Node, Output};
use crate::ops::Trait;
use crate::sorting::Arrange;
use crate::tensor::DType;
use crate::text::grouped;

#[derive(Clone, Debug, Default)]
pub struct Feeding {
    /// From pixels of 0 to 255 to the real numbers that the input takes, and where that is stated.
    pub pixels: Option<(Scaling, String)>,
    pub colours: Option<Colours>,
    pub sample_rate: Option<u32>,
    /// Those of a `tf.Example`, by key.
    pub features: Vec<Feature>,
    pub facts: Vec<Fact>,
}

impl Feeding {
    pub fn of(analysis: &Analysis, input: Output<'_>) -> Self {
        let model = analysis.model();
        let mut feeding = Self { facts: fact::stated(model, input), ..Self::default() };
        model.card.of(input.key()).into_iter().for_each(|card| feeding.add_card(card, input));
        feeding.add_features(analysis, input);
        feeding.add_prelude(analysis, input);
        feeding.facts.extend(fact::quantisation(input, true));
        feeding
    }

    fn add_card(&mut self, card: &TensorCard, input: Output<'_>) {
        (self.colours, self.sample_rate) = (card.colours, card.sample_rate);
        self.facts.extend(card.colours.map(|colours| Fact::new("colours", colours.name(), METADATA)));
        let rate =
            |rate: u32| Fact::new("sample rate", format!("{} Hz", grouped(rate.into())), METADATA).with(json!(rate));
        self.facts.extend(card.sample_rate.map(rate));
        let Some(scaling) = &card.scaling else { return };
        if card.colours.is_none() && !is_image(input) {
            return self.facts.push(scaling_fact("normalisation", scaling.formula("x"), scaling, METADATA));
        }
        // TFLite's own libraries give a uint8 input the pixels themselves, whatever they stand for.
        if input.dtype() == Some(DType::Uint8) {
            let meaning = if scaling.formula("").is_empty() {
                String::new()
            } else {
                format!(", standing for {}", scaling.formula("pixel"))
            };
            self.facts.push(scaling_fact("pixels", format!("0 to 255{meaning}"), scaling, METADATA));
        } else {
            self.set_pixels(scaling.clone(), METADATA);
        }
    }

    fn set_pixels(&mut self, scaling: Scaling, source: &str) {
        let text = scaling.describe_for_pixels();
        self.facts.push(scaling_fact("pixels", text, &scaling, source));
        self.pixels = Some((scaling, source.to_owned()));
    }

    fn add_features(&mut self, analysis: &Analysis, input: Output<'_>) {
        let mut all = Vec::new();
        for parser in prelude::readers(analysis.model(), input, Trait::ParsesExamples) {
            all.extend(features::of_parser(analysis, parser).into_iter().flatten().map(|feature| (feature, parser)));
        }
        all.arrange_by(|(one, _), (other, _)| {
            one.key.cmp(&other.key).then(other.required_count().cmp(&one.required_count()))
        });
        all.dedup_by(|(one, _), (other, _)| one.key == other.key);
        for (feature, parser) in all {
            let text = format!("{}: {}", feature.key, feature.describe());
            self.facts.push(Fact::new("tf.Example", text, named(&[parser])).with(feature.json()));
            self.features.push(feature);
        }
    }

    fn add_prelude(&mut self, analysis: &Analysis, input: Output<'_>) {
        let found = prelude::steps(analysis, input);
        let (steps, nodes): (Vec<&Step>, Vec<_>) = found.iter().map(|(step, node)| (step, *node)).unzip();
        if steps.is_empty() {
            return;
        }
        let is_resized = steps.iter().any(|step| matches!(step, Step::Resizes(_)));
        let takes_pixels = input.dtype() != Some(DType::String) && (is_resized || is_image(input));
        let is_stated = analysis.model().card.of(input.key()).is_some_and(|card| card.scaling.is_some());
        if let Some(evidence) = pixels::evidence(&steps).filter(|_| takes_pixels && !is_stated) {
            let sums = found[..evidence.steps].iter().filter(|(step, _)| matches!(step, Step::Applies(..)));
            let source = format!("the arithmetic in {}", named(&Vec::from_iter(sums.map(|(_, node)| *node))));
            if let Some(colours) = evidence.colours.filter(|_| self.colours.is_none()) {
                self.facts.push(Fact::new("colours", colours.name(), "the order of ImageNet's means in the graph"));
                self.colours = Some(colours);
            }
            self.set_pixels(Scaling { mean: vec![0.0], deviation: vec![255.0 / evidence.white] }, &source);
        }
        let text: Vec<_> = steps.iter().map(|step| step.describe()).collect();
        self.facts.push(Fact::new("built in", format!("the model {}", text.join(", then ")), named(&nodes)));
    }
}

fn scaling_fact(topic: &'static str, text: String, scaling: &Scaling, source: &str) -> Fact {
    // By way of their text, so that a float32 does not gain digits.
    let exact = |numbers: &[f32]| Vec::from_iter(numbers.iter().filter_map(|it| it.to_string().parse::<f64>().ok()));
    Fact::new(topic, text, source).with(json!({ "mean": exact(&scaling.mean), "std": exact(&scaling.deviation) }))
}

/// Height and width, with the channels of a picture before or after them.
fn is_image(input: Output<'_>) -> bool {
    let is_side = |size: i64| !(0..8).contains(&size);
    match input.stored_shape().dims() {
        Some(&[_, height, width, 1 | 3] | &[_, 1 | 3, height, width] | &[height, width, 3]) => {
            is_side(height) && is_side(width)
        }
        _ => false,
    }
}

/// The first node and the last.
fn named(nodes: &[Node<'_>]) -> String {
    match (nodes.first().map(|node| node.name()), nodes.last().map(|node| node.name())) {
        (Some(first), Some(last)) if first != last => format!("{first} to {last}"),
        (first, _) => first.unwrap_or_default().to_owned(),
    }
}
