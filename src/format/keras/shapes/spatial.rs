//! Layers that work along one, two or three axes of space: convolutions, pooling, padding and resizing.

use serde_json::Value;

use super::{Context, Dims, Spec, UNKNOWN, numbers, product};

/// A batch of images, sequences or volumes.
#[derive(Clone)]
pub struct Image {
    pub batch: i64,
    pub space: Dims,
    pub channels: i64,
}

/// `("Conv", 2)` for `Conv2D`, and `("ConvTranspose", 2)` for `Conv2DTranspose`.
pub fn family(class: &str) -> Option<(String, usize)> {
    let with = |(axes, mark): (usize, &str)| class.contains(mark).then(|| (class.replacen(mark, "", 1), axes));
    (1..).zip(["1D", "2D", "3D"]).find_map(with)
}

pub fn output(layer: Context<'_>) -> Option<Spec> {
    let (family, axes) = match layer.class {
        "Resizing" | "CenterCrop" | "RandomCrop" => ("Resizing".to_owned(), 2),
        class => family(class)?,
    };
    let mut image = Image::of(layer, &layer.first_of_rank(axes + 2)?)?;
    let (filters, mut dtype) = (layer.size(&["filters", "nb_filter"]), layer.compute_dtype());
    match family.as_str() {
        "Conv"
        | "Convolution"
        | "AtrousConvolution"
        | "SeparableConv"
        | "SeparableConvolution"
        | "LocallyConnected" => {
            image = image.convolved(layer)?;
        }
        "DepthwiseConv" => {
            let channels = product(&[image.channels, layer.size(&["depth_multiplier"])]);
            image = Image { channels, ..image.convolved(layer)? };
        }
        "ConvTranspose" => image = Image { space: transposed(layer, &image.space)?, channels: filters, ..image },
        "Resizing" => image.space = vec![layer.size(&["height"]), layer.size(&["width"])],
        "GlobalMaxPooling" | "GlobalAveragePooling" => {
            (image.space, dtype) =
                (if layer.flag("keepdims") { vec![1; axes] } else { Vec::new() }, layer.passed_dtype());
        }
        family => (image.space, dtype) = (rescaled(layer, family, &image.space)?, layer.passed_dtype()),
    }
    Some(Spec::new(dtype, Some(image.dims(layer))))
}

impl Image {
    pub fn of(layer: Context<'_>, dims: &[i64]) -> Option<Self> {
        let (&batch, rest) = dims.split_first()?;
        let (&channels, space) = if has_channels_first(layer) { rest.split_first()? } else { rest.split_last()? };
        Some(Self { batch, space: space.to_vec(), channels })
    }

    pub fn dims(&self, layer: Context<'_>) -> Dims {
        let (batch, channels) = (&[self.batch][..], &[self.channels][..]);
        if has_channels_first(layer) { [batch, channels, &self.space] } else { [batch, &self.space, channels] }.concat()
    }

    pub fn convolved(self, layer: Context<'_>) -> Option<Self> {
        let axes = self.space.len();
        let size = |keys: &[&str]| keys.iter().map(|key| layer.config[key].as_i64()).collect::<Option<Dims>>();
        let kernel = (per_axis(layer.setting(&["kernel_size", "filter_length"]), axes))
            .or_else(|| size(&["nb_row", "nb_col"]))
            .or_else(|| size(&["kernel_dim1", "kernel_dim2", "kernel_dim3"]))?;
        let strides = per_axis(layer.setting(&["strides", "subsample", "subsample_length"]), axes)?;
        let space = windowed(layer, &self.space, &dilated(layer, kernel)?, &strides)?;
        Some(Self { space, channels: layer.size(&["filters", "nb_filter"]), ..self })
    }
}

fn has_channels_first(layer: Context<'_>) -> bool {
    layer.config["data_format"] == "channels_first" || layer.config["dim_ordering"] == "th"
}

/// A positive number for each axis, or one for all.
fn per_axis(value: &Value, axes: usize) -> Option<Dims> {
    let sizes = numbers(value).filter(|sizes| sizes.iter().all(|size| (1..1 << 20).contains(size)))?;
    if value.is_array() { Some(sizes).filter(|sizes| sizes.len() == axes) } else { Some(sizes.repeat(axes)) }
}

fn dilated(layer: Context<'_>, kernel: Dims) -> Option<Dims> {
    let rates = match layer.setting(&["dilation_rate", "atrous_rate"]) {
        Value::Null => vec![1; kernel.len()],
        rates => per_axis(rates, kernel.len())?,
    };
    kernel.iter().zip(rates).map(|(size, rate)| size.checked_sub(1)?.checked_mul(rate)?.checked_add(1)).collect()
}

/// Applies `rule` to each axis whose size is known. It is given the axis, and a size small enough for arithmetic.
fn each_axis(space: &[i64], rule: impl Fn(usize, i64) -> Option<i64>) -> Option<Dims> {
    let size = |(axis, &size): (usize, &i64)| match size {
        0..0x1_0000_0000 => rule(axis, size).filter(|&size| size >= 0),
        _ => Some(UNKNOWN),
    };
    space.iter().enumerate().map(size).collect()
}

fn windowed(layer: Context<'_>, space: &[i64], window: &[i64], strides: &[i64]) -> Option<Dims> {
    let padding = layer.setting(&["padding", "border_mode"]).as_str()?;
    each_axis(space, |axis, size| {
        let overhang = window.get(axis)?.checked_sub(1)?;
        let starts = match padding {
            "same" | "causal" => size,
            "valid" => size.checked_sub(overhang)?,
            "full" => size.checked_add(overhang)?,
            _ => return None,
        };
        Some(u64::try_from(starts).ok()?.div_ceil(strides[axis] as u64) as i64)
    })
}

fn transposed(layer: Context<'_>, space: &[i64]) -> Option<Dims> {
    let (kernel, strides) =
        (per_axis(&layer.config["kernel_size"], space.len())?, per_axis(&layer.config["strides"], space.len())?);
    let (window, extra) = (dilated(layer, kernel)?, &layer.config["output_padding"]);
    each_axis(space, |axis, size| {
        let (window, stride, extra) = (window[axis], strides[axis], extra.get(axis).unwrap_or(extra).as_i64());
        match (layer.config["padding"].as_str()?, extra) {
            ("same", None) => Some(size * stride),
            ("valid", None) => Some(size * stride + (window - stride).max(0)),
            ("same", Some(extra)) => ((size - 1) * stride + window % 2).checked_add(extra),
            ("valid", Some(extra)) => ((size - 1) * stride + window).checked_add(extra),
            _ => None,
        }
    })
}

fn rescaled(layer: Context<'_>, family: &str, space: &[i64]) -> Option<Dims> {
    let setting = |keys: &[&str]| per_axis(layer.setting(keys), space.len());
    match family {
        "MaxPooling" | "AveragePooling" => {
            let window = setting(&["pool_size", "pool_length"])?;
            windowed(layer, space, &window, &setting(&["strides", "stride"]).unwrap_or(window.clone()))
        }
        "UpSampling" => {
            setting(&["size", "length"]).and_then(|by| each_axis(space, |axis, size| Some(size * by[axis])))
        }
        "ZeroPadding" => {
            each_axis(space, |axis, size| size.checked_add(margins(&layer.config["padding"], axis, space.len())?))
        }
        "Cropping" => {
            each_axis(space, |axis, size| size.checked_sub(margins(&layer.config["cropping"], axis, space.len())?))
        }
        _ => None,
    }
}

/// Both ends of an axis together. One number stands for both.
fn margins(stated: &Value, axis: usize, axes: usize) -> Option<i64> {
    let per_axis = stated.as_array().filter(|list| list.len() == axes).map(|list| &list[axis]);
    match numbers(per_axis.or((axes == 1 || !stated.is_array()).then_some(stated))?)?[..] {
        [both] => both.checked_mul(2),
        [before, after] => before.checked_add(after),
        _ => None,
    }
}
