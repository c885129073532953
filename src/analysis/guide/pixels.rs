//! What the arithmetic at the start of a model shows of the image that it takes.
//!
//! `x / 127.5 - 1` is there to turn 0 to 255 into -1 to 1, and subtracting `[103.94, 116.78, 123.68]` takes ImageNet's
//! mean from blue, green and red. Only such well-known constants count, so any other arithmetic shows nothing.

use super::prelude::Step;
use crate::model::card::Colours;
use crate::ops::Operator;

/// Of red, green and blue, from 0 to 255. Caffe's models and detectors use means within a level or two of it.
const IMAGENET_MEAN: [f32; 3] = [123.68, 116.78, 103.94];

#[derive(Debug, PartialEq)]
pub struct Evidence {
    /// The value of white: 1 or 255.
    pub white: f32,
    pub colours: Option<Colours>,
    /// How many steps it took.
    pub steps: usize,
}

/// The conclusion of the most steps that allow one. A later step may show the colours, and must agree on the range.
pub fn evidence(steps: &[&Step]) -> Option<Evidence> {
    // So far the model has computed `scale * x + offset`, by the channels of the input.
    let (mut scale, mut offset, mut is_reversed) = ([1.0_f32; 3], [0.0_f32; 3], false);
    let mut found: Option<Evidence> = None;
    for (index, step) in steps.iter().enumerate() {
        match step {
            Step::ReversesChannels => is_reversed ^= true,
            Step::Applies(operator, numbers) if matches!(numbers.len(), 1 | 3) => {
                for channel in 0..3 {
                    let number = numbers[if is_reversed { 2 - channel } else { channel } % numbers.len()];
                    let (scale, offset) = (&mut scale[channel], &mut offset[channel]);
                    (*scale, *offset) = match operator {
                        Operator::Add => (*scale, *offset + number),
                        Operator::Subtract => (*scale, *offset - number),
                        Operator::Divide => (*scale / number, *offset / number),
                        _ => (*scale * number, *offset * number),
                    };
                }
                match (conclude(scale, offset), &found) {
                    (Some((white, _)), Some(earlier)) if white != earlier.white => return None,
                    (Some((white, colours)), earlier) => {
                        let colours = colours.or(earlier.as_ref().and_then(|it| it.colours));
                        found = Some(Evidence { white, colours, steps: index + 1 });
                    }
                    (None, _) => {}
                }
            }
            Step::Applies(..) => break,
            Step::DecodesImage(_) | Step::DecodesSound | Step::Resizes(_) => {}
        }
    }
    found
}

fn conclude(scale: [f32; 3], offset: [f32; 3]) -> Option<(f32, Option<Colours>)> {
    let all = |holds: &dyn Fn(usize) -> bool| (0..3).all(holds);
    let is_near = |value: f32, wanted: f32| (value - wanted).abs() <= 0.01 * wanted.abs().max(1.0);
    [255.0_f32, 1.0].into_iter().find_map(|white| {
        // The level, from 0 to 255, that becomes zero.
        let mean = |channel: usize| -offset[channel] / scale[channel] * 255.0 / white;
        let has_means = |order: [usize; 3]| all(&|channel| (mean(channel) - IMAGENET_MEAN[order[channel]]).abs() < 2.0);
        let gives =
            |least, most| all(&|at| is_near(offset[at], least) && is_near(scale[at] * white + offset[at], most));
        let is_unscaled = all(&|channel| is_near(scale[channel], 1.0));
        match () {
            () if !all(&|channel| scale[channel] > 0.0) => None,
            () if has_means([0, 1, 2]) => Some((white, Some(Colours::Rgb))),
            () if has_means([2, 1, 0]) => Some((white, Some(Colours::Bgr))),
            () if gives(-1.0, 1.0) || gives(-0.5, 0.5) || gives(-127.5, 127.5) => Some((white, None)),
            () if !is_unscaled && (gives(0.0, 1.0) || gives(0.0, 2.0) && white > 1.0 || gives(0.0, 255.0)) => {
                Some((white, None))
            }
            () => None,
        }
    })
}
