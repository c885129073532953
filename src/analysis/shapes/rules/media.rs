//! Images, detection, audio and Fourier transforms.

use super::elementwise::{smaller, with_range};
use super::pattern::apply;
use super::prelude::*;

const RESIZE: &str = "[b,_,_,c] <h,w> -> [b,h,w,c]";

pub const RULES: Table = &[
    ("ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor ResizeNearestNeighborGrad", Pattern(RESIZE)),
    ("ScaleAndTranslate ExtractGlimpse ExtractGlimpseV2", Pattern(RESIZE)),
    ("QuantizedResizeBilinear", Compute(|cx| with_range(apply(RESIZE, cx)))),
    ("ResizeBilinearGrad ResizeBicubicGrad ScaleAndTranslateGrad", Pattern("_ [b,h,w,c] -> [b,h,w,c]")),
    ("ImageProjectiveTransformV2 ImageProjectiveTransformV3", Pattern("[b,_,_,c] _ <h,w> -> [b,h,w,c]")),
    ("CropAndResize", Pattern("[_,_,_,c] [n,4] [n] <h,w> -> [n,h,w,c]")),
    ("CropAndResizeGradImage", Pattern("_ _ _ <b,h,w,c> -> [b,h,w,c]")),
    ("CropAndResizeGradBoxes", Pattern("_ _ [n,4] -> [n,4]")),
    (
        "AdjustContrast AdjustContrastv2 AdjustHue AdjustSaturation DrawBoundingBoxes DrawBoundingBoxesV2",
        Pattern("[*a] -> [*a]"),
    ),
    ("RGBToHSV HSVToRGB", Pattern("[*a,3] -> [*a,3]")),
    ("DecodeJpeg DecodePng DecodeBmp", Compute(|cx| Some(Fact::new([Unknown, Unknown, channels(cx)]).into()))),
    ("DecodeAndCropJpeg", Compute(decode_and_crop)),
    ("DecodeImage", Compute(decode_image)),
    ("DecodeGif", Pattern("-> [?,?,?,3]")),
    ("ExtractJpegShape", Pattern("-> [3]")),
    ("EncodeJpeg EncodeJpegVariableQuality EncodeWav", Pattern("-> []")),
    ("EncodePng", Pattern("[*b,_,_,_] -> [*b]")),
    (
        "SampleDistortedBoundingBox SampleDistortedBoundingBoxV2 StatelessSampleDistortedBoundingBox",
        Pattern("-> [3] [3] [1,1,4]"),
    ),
    ("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionWithOverlaps", Pattern("-> [?]")),
    ("NonMaxSuppressionV4", Compute(|cx| Some(Outputs::from_iter([selection(cx)?, Fact::scalar()])))),
    ("NonMaxSuppressionV5", Compute(|cx| Some(Outputs::from_iter([selection(cx)?, selection(cx)?, Fact::scalar()])))),
    ("CombinedNonMaxSuppression", Compute(combined_suppression)),
    ("GenerateBoundingBoxProposals", Pattern("[b,_,_,_] -> [b,@post_nms_topn,4] [b,@post_nms_topn]")),
    ("DecodeWav", Pattern("-> [@desired_samples,@desired_channels] []")),
    ("AudioSpectrogram", Compute(spectrogram)),
    ("Mfcc", Pattern("[c,t,_] -> [c,t,@dct_coefficient_count]")),
    ("AudioMicrofrontend", Compute(microfrontend)),
    (
        "FFT FFT2D FFT3D IFFT IFFT2D IFFT3D BatchFFT BatchFFT2D BatchFFT3D BatchIFFT BatchIFFT2D BatchIFFT3D",
        Pattern("[*a] -> [*a]"),
    ),
    ("RFFT", Compute(|cx| real_transform(cx, 1))),
    ("RFFT2D", Compute(|cx| real_transform(cx, 2))),
    ("RFFT3D", Compute(|cx| real_transform(cx, 3))),
    ("IRFFT", Pattern("[*b,_] <n> -> [*b,n]")),
    ("IRFFT2D", Pattern("[*b,_,_] <m,n> -> [*b,m,n]")),
    ("IRFFT3D", Pattern("[*b,_,_,_] <l,m,n> -> [*b,l,m,n]")),
];

/// 0 asks for as many as the picture has.
fn channels(cx: &Context<'_>) -> Num {
    cx.node.attr_int("channels").filter(|&channels| channels > 0).into()
}

fn decode_and_crop(cx: &Context<'_>) -> Option<Outputs> {
    let [_, _, height, width] = cx.numbers(1).and_then(|window| window.try_into().ok()).unwrap_or([Unknown; 4]);
    Some(Fact::new([height, width, channels(cx)]).into())
}

/// An animation has one more axis.
fn decode_image(cx: &Context<'_>) -> Option<Outputs> {
    (!cx.flag("expand_animations")?).then(|| Fact::new([Unknown, Unknown, channels(cx)]).into())
}

fn selection(cx: &Context<'_>) -> Option<Fact> {
    Some(Fact::new([if cx.flag("pad_to_max_output_size")? { cx.number(2) } else { Unknown }]))
}

fn combined_suppression(cx: &Context<'_>) -> Option<Outputs> {
    let [batch, _, classes] = cx.ranked(1)?;
    let batch = cx.equal(batch, cx.length(0))?;
    let kept = if cx.flag("pad_per_class")? { smaller(cx.number(3), cx.number(2) * classes) } else { cx.number(3) };
    let dims = [batch, kept, Known(4)];
    Some([3, 2, 2, 1].into_iter().map(|rank| Fact::chained(&[&dims[..rank]])).collect())
}

fn frames(samples: Num, window: Num, stride: Num) -> Num {
    match samples - window {
        Known(..0) => Known(0),
        room => room.floor_div(stride) + Known(1),
    }
}

fn spectrogram(cx: &Context<'_>) -> Option<Outputs> {
    let [samples, channels] = cx.ranked(0)?;
    let (window, stride) = (cx.node.attr_int("window_size")?, cx.node.attr_int("stride")?);
    let bins = u32::try_from(window).ok()?.checked_next_power_of_two()? / 2 + 1;
    Some(Fact::new([channels, frames(samples, Known(window), Known(stride)), Known(bins.into())]).into())
}

fn microfrontend(cx: &Context<'_>) -> Option<Outputs> {
    let attr = |name| Num::from(cx.node.attr_int(name));
    let width = attr("num_channels") * (attr("left_context") + attr("right_context") + Known(1));
    let per_millisecond = attr("sample_rate").floor_div(Known(1000));
    // At other rates, the op and its own shape function round differently.
    let is_exact = per_millisecond * Known(1000) == attr("sample_rate");
    let count = frames(cx.length(0), attr("window_size") * per_millisecond, attr("window_step") * per_millisecond);
    Some(Fact::new([if is_exact { count.ceil_div(attr("frame_stride")) } else { Unknown }, width]).into())
}

fn real_transform(cx: &Context<'_>, axes: usize) -> Option<Outputs> {
    let dims = cx.dims(0)?;
    let mut lengths = cx.numbers(1).filter(|lengths| lengths.len() == axes).unwrap_or(vec![Unknown; axes]);
    if lengths[axes - 1] != Known(0) {
        lengths[axes - 1] = lengths[axes - 1].floor_div(Known(2)) + Known(1);
    }
    Some(Fact::chained(&[&dims[..dims.len().checked_sub(axes)?], &lengths]).into())
}
