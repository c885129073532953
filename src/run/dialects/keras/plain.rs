//! Layers with no weights that keep the shape of their input.

use super::layer::{Compute, LayerSite, Table, filled_outside, masked, of_input, single, widened};
use super::operand::Operand;
use crate::error::Result;
use crate::run::array::Array;
use crate::run::kernels::binary::{ADD, MULTIPLY, NOT_EQUAL};
use crate::run::kernels::reduce::{Reduction, reduce};

pub const TABLE: Table = &[
    ("Identity ActivityRegularization", identity),
    (
        "Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D AlphaDropout GaussianDropout GaussianNoise",
        |layer| layer.refuse_settings(&["training"]).and_then(|()| identity(layer)),
    ),
    (
        "RandomFlip RandomRotation RandomZoom RandomTranslation RandomContrast RandomBrightness RandomHue \
         RandomSaturation RandomShear RandomSharpness RandomGrayscale RandomColorJitter RandomErasing",
        |layer| {
            layer.refuse_settings(&["training"])?;
            let dtype = layer.dtype();
            of_input(move |images| images.cast(dtype))
        },
    ),
    ("Masking", masking),
    ("Rescaling", rescaling),
];

pub fn identity(_: LayerSite<'_>) -> Result<Compute> {
    single(|mut given| Ok(masked(given.inputs.take(0)?, given.mask(0))))
}

/// A step is padding if all its features have the one value.
fn masking(layer: LayerSite<'_>) -> Result<Compute> {
    let value = Operand::new(layer.setting(&["mask_value"]))?;
    single(move |mut given| {
        let input = given.inputs.take(0)?;
        let differs = NOT_EQUAL.apply(input.clone(), value.resolve(&given.inputs)?.cast(input.dtype())?)?;
        let mask = reduce(differs, Reduction::Max, &[-1], false)?;
        Ok(masked(filled_outside(widened(mask.clone(), input.rank())?, input, 0.0)?, Some(mask)))
    })
}

fn rescaling(layer: LayerSite<'_>) -> Result<Compute> {
    let (dtype, keeps_mask) = (layer.dtype(), layer.is_keras_3());
    let setting = |key: &str| -> Result<Array> { Operand::new(&layer.config[key])?.into_constant()?.cast(dtype) };
    let (scale, offset) = (setting("scale")?, setting("offset")?);
    single(move |mut given| {
        let scaled = MULTIPLY.apply(given.inputs.take(0)?.cast(dtype)?, scale.clone())?;
        Ok(masked(ADD.apply(scaled, offset.clone())?, given.mask(0).filter(|_| keeps_mask)))
    })
}
