//! Values for a model's inputs: files, literals and samples, made to fit the input's dtype and shape.

mod expected;
mod expression;
mod json;
mod npy;
mod picture;
mod python;
mod sample;
mod sound;
mod source;
mod table;

pub use expected::{Content, Expected, Provenance, Reading};
pub use expression::parse_expression;
pub use npy::array_names;
pub use picture::{ChannelOrder, Fit, PictureSettings, PixelRange, takes_pictures};
pub use sample::Fill;
pub use source::{Settings, Source};
