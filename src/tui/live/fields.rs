//! The rows of the form, and what has been chosen in them.

use clap::ValueEnum;
use hashbrown::HashMap;

use super::request::Offer;
use crate::run::Input;
use crate::run::inputs::{ChannelOrder, Fit, PictureSettings, PixelRange, takes_pictures};
use crate::tui::widgets::TextInput;

const AUTOMATIC: &str = "auto";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// A position among the offer's inputs.
    Input(usize),
    Range,
    Order,
    Fit,
    Signature,
}

/// It outlives the form and the model, so that a second run takes one key.
#[derive(Clone, Default)]
pub struct Choices {
    /// By the input's label.
    pub typed: HashMap<String, TextInput>,
    pub picture: PictureSettings,
    pub signature: Option<String>,
}

pub fn fields(offer: &Offer, offer_count: usize) -> Vec<Field> {
    let has_picture = offer.inputs.iter().any(|input| input.is_data() && takes_pictures(&input.expected));
    let for_pictures = [Field::Range, Field::Order, Field::Fit].into_iter().filter(|_| has_picture);
    let inputs = (0..offer.inputs.len()).map(Field::Input);
    inputs.chain(for_pictures).chain((offer_count > 1).then_some(Field::Signature)).collect()
}

impl Field {
    pub fn label(self, offer: &Offer) -> &str {
        match self {
            Self::Input(position) => offer.inputs[position].port.label(),
            Self::Range => "Image range",
            Self::Order => "Colours",
            Self::Fit => "Fit",
            Self::Signature => "Signature",
        }
    }
}

/// What an input gets while nothing is typed.
pub fn left_blank(input: &Input) -> String {
    let value = match input.switch {
        _ if input.is_data() => "a sample",
        Some(switch) if switch.for_inference.is_some() => "as for inference",
        _ => "its default",
    };
    format!("{value}, {}", input.expected)
}

impl Choices {
    /// The position of the chosen one, or else the first.
    pub fn offer(&self, offers: &[Offer]) -> usize {
        offers.iter().position(|offer| offer.signature == self.signature).unwrap_or(0)
    }

    pub fn text(&self, input: &Input) -> &str {
        self.typed.get(input.port.label()).map_or("", |typed| typed.text().trim())
    }

    /// What can be chosen in a field, and the position of what is.
    pub fn options(&self, field: Field, offers: &[Offer]) -> (Vec<String>, usize) {
        match field {
            Field::Input(_) => (Vec::new(), 0),
            Field::Range => or_automatic(self.picture.range),
            Field::Order => or_automatic(self.picture.order),
            Field::Fit => (names::<Fit>().collect(), position(self.picture.fit)),
            Field::Signature => {
                let key = |offer: &Offer| offer.signature.clone().unwrap_or_else(|| "none".to_owned());
                (offers.iter().map(key).collect(), self.offer(offers))
            }
        }
    }

    /// Takes the next option or the one before, going round at the ends.
    pub fn step(&mut self, field: Field, forwards: bool, offers: &[Offer]) {
        let (options, chosen) = self.options(field, offers);
        let count = options.len().max(1);
        let next = (chosen + if forwards { 1 } else { count - 1 }) % count;
        match field {
            Field::Input(_) => {}
            Field::Range => self.picture.range = next.checked_sub(1).map(|at| PixelRange::value_variants()[at]),
            Field::Order => self.picture.order = next.checked_sub(1).map(|at| ChannelOrder::value_variants()[at]),
            Field::Fit => self.picture.fit = Fit::value_variants()[next],
            Field::Signature => self.signature = offers[next].signature.clone(),
        }
    }

    pub fn explanation(&self, field: Field) -> String {
        match (field, self.picture.range) {
            (Field::Input(_), _) => {
                "Type a file (image, WAV, .npy, .npz, .csv, .json), JSON such as [[1, 2]], zeros or ones.".to_owned()
            }
            (Field::Range, Some(range)) => format!("Black to white becomes {}.", range.describe()),
            (Field::Range, None) => {
                "The range that the model shows. If it shows none, floats get 0 to 1, and integers \
                                     the pixels as they are."
                    .to_owned()
            }
            (Field::Order, _) => {
                "The order of the colours. Unless the model shows it, rgb, or bgr for caffe.".to_owned()
            }
            (Field::Fit, _) => "An image of other proportions is stretched, or cropped to its middle.".to_owned(),
            (Field::Signature, _) => "Which of the model's functions to call.".to_owned(),
        }
    }
}

/// As the flags of `tftui run` spell them.
fn names<T: ValueEnum>() -> impl Iterator<Item = String> {
    let values = T::value_variants().iter().filter_map(T::to_possible_value);
    values.map(|value| value.get_name().to_owned()).collect::<Vec<_>>().into_iter()
}

fn position<T: ValueEnum + PartialEq>(chosen: T) -> usize {
    T::value_variants().iter().position(|option| *option == chosen).unwrap_or(0)
}

fn or_automatic<T: ValueEnum + PartialEq>(chosen: Option<T>) -> (Vec<String>, usize) {
    ([AUTOMATIC.to_owned()].into_iter().chain(names::<T>()).collect(), chosen.map_or(0, |it| position(it) + 1))
}
