//! Fitting a layer's name and kind into a narrow column, so that they can still be read.

use unicode_width::UnicodeWidthStr;

use crate::text::escape;
use crate::tui::widgets::{cut_short, shortened_among};

/// Applied in turn, until the kind fits.
const ABBREVIATIONS: [(&str, &str); 6] =
    [(" · ", "·"), (" /", "/"), ("the same", "same"), ("Average", "Avg"), ("Depthwise", "Dw"), ("Separable", "Sep")];

pub fn fitted_kind(kind: &str, width: usize) -> String {
    let shorter =
        |kind: String, (long, short): (&str, &str)| if kind.width() > width { kind.replace(long, short) } else { kind };
    cut_short(&ABBREVIATIONS.into_iter().fold(escape(kind).into_owned(), shorter), width)
}

/// Its last scopes whole, or else its start and its number. Only if one of the `others` in sight would then look the
/// same is it cut wherever that tells them apart.
pub fn fitted_name(name: &str, width: usize, others: &[&str]) -> String {
    let plain = plainly_cut(&escape(name), width);
    let has_twin = others.iter().any(|&other| other != name && plainly_cut(&escape(other), width) == plain);
    if has_twin { shortened_among(name, width, others) } else { plain }
}

/// `first…last`. Both ends give up the words after their number before either is cut: `block2a…block3b`.
pub fn fitted_span(name: &str, width: usize) -> String {
    fn numbered(end: &str) -> Option<&str> {
        let digit = end.find(|letter: char| letter.is_ascii_digit())?;
        let words_after = |&(at, _): &(usize, &str)| at > digit && end[at + 1..].starts_with(char::is_alphabetic);
        Some(end.match_indices(['_', '/']).find(words_after).map_or(end, |(at, _)| &end[..at]))
    }
    let ends = name
        .split_once('…')
        .filter(|_| name.width() > width)
        .and_then(|(first, last)| numbered(first).zip(numbered(last)));
    let shorter = ends.filter(|(first, last)| first != last).map(|(first, last)| format!("{first}…{last}"));
    cut_short(shorter.as_deref().unwrap_or(name), width).replace("……", "…")
}

fn plainly_cut(name: &str, width: usize) -> String {
    let mut ends = name.match_indices('/').map(|(at, _)| &name[at..]);
    match ends.find(|end| end.width() < width && end.len() > 1) {
        _ if name.width() <= width => name.to_owned(),
        Some(end) => format!("…{end}"),
        None => {
            let last = name.trim_end_matches('/').rsplit('/').next().unwrap_or(name);
            let words = last.trim_end_matches(|letter: char| letter.is_ascii_digit() || "_@…:".contains(letter));
            let number = &last[words.len()..];
            let number = if 2 * number.width() < width { number } else { "" };
            let start = cut_short(&last[..last.len() - number.len()], width - number.width());
            cut_short(&(start + number).replace("……", "…"), width)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_whole_scopes_or_its_start_and_its_number() {
        let names =
            ["module/hub_input/images", "global_average_pooling2d_1", "conv1d_transpose_2…23", "a/attention_output"];
        assert_eq!(
            names.map(|name| fitted_name(name, 14, &names)),
            ["…/images", "global_aver…_1", "conv1d_t…_2…23", "attention_out…"]
        );
    }

    #[test]
    fn a_span_keeps_both_of_its_ends() {
        let names = [
            "block2a_expand…block3b_add",
            "conv2d_15_bn…mixed_3_relu",
            "stem_conv_first…head_conv_last",
            "a1_bn…b2_bn",
        ];
        assert_eq!(
            names.map(|name| fitted_span(name, 17)),
            ["block2a…block3b", "conv2d_15…mixed_3", "stem_conv_first…", "a1_bn…b2_bn"]
        );
    }

    #[test]
    fn names_that_start_alike_are_still_told_apart_at_any_width() {
        let names = ["conv2_block1_preact_relu", "conv2_block1_preact_norm", "日本語/名前//"];
        for width in 0..30 {
            let fitted = names.map(|name| fitted_name(name, width, &names));
            assert!(fitted.iter().all(|name| name.width() <= width), "{fitted:?}");
            assert!(width < 6 || fitted[0] != fitted[1], "{fitted:?}");
        }
    }

    #[test]
    fn a_kind_is_abbreviated_before_it_is_cut() {
        let kinds = ["Conv 7×7 /2 · BN · ReLU", "DepthwiseConv 3×3 /2 · BN", "Dense · ReLU"];
        assert_eq!(kinds.map(|kind| fitted_kind(kind, 18)), ["Conv 7×7/2·BN·ReLU", "DwConv 3×3/2·BN", "Dense · ReLU"]);
    }
}
