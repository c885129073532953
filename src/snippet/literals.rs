//! Sample input as Python literals.

use super::call::Feed;
use super::sample::{Filling, GREY};
use super::template::joined;
use super::{example, quote};
use crate::model::{Literal, Nest};
use crate::tensor::{DType, Number};

const INDENT: &str = "    ";

pub fn strings(texts: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> String {
    joined(texts.into_iter().map(quote::python), ", ")
}

/// The lines of a dictionary of sample input.
pub fn entries<'a>(feeds: impl Iterator<Item = (&'a str, &'a Feed<'a>)>) -> String {
    joined(feeds.map(|(key, feed)| format!("{}: {},  # {}", quote::python(key), array(feed), feed.remark)), "\n")
}

pub fn array(feed: &Feed<'_>) -> String {
    let value = match &feed.sample.filling {
        &Filling::Flag(flag) => Literal::Flag(flag).to_string(),
        Filling::Number(number) if feed.dtype.number() == Number::Float => format!("{number:?}"),
        Filling::Number(number) => number.to_string(),
        Filling::Text(text) => quote::python_bytes(text.as_bytes()),
        // NumPy would drop the zeros at the end of bytes that it is given as they are.
        Filling::Bytes(_) if !feed.sample.feeding.features.is_empty() => {
            format!("np.array({}, object)", example::python(&feed.sample.feeding.features))
        }
        Filling::Bytes(bytes) => format!("np.array({}, object)", quote::python_bytes(bytes)),
    };
    let dtype = match (feed.dtype, feed.dtype.number()) {
        (_, Number::Other) => "object".to_owned(),
        (DType::Bool, _) => "bool".to_owned(),
        (DType::Bfloat16, _) => "\"bfloat16\"".to_owned(),
        (dtype, _) => format!("np.{}", dtype.name().trim_start_matches('q')),
    };
    let dims = joined(&feed.sample.dims, ", ");
    match of_pixels(feed, &dims) {
        Some(values) => format!("{values}.astype({dtype})"),
        None => format!("np.full([{dims}], {value}, {dtype})"),
    }
}

/// A grey image, and the arithmetic that the model's files ask for.
fn of_pixels(feed: &Feed<'_>, dims: &str) -> Option<String> {
    let (scaling, _) = feed.sample.feeding.pixels.as_ref()?;
    let fits = scaling.channels() == 1 || feed.sample.dims.last() == Some(&(scaling.channels() as u64));
    let reals = fits.then(|| scaling.formula(&format!("np.full([{dims}], {GREY}.0)")))?;
    let reals = if reals.ends_with(".0)") { reals } else { format!("({reals})") };
    let Some(quantization) = feed.tensor.quantization().filter(|_| feed.dtype.number() != Number::Float) else {
        return Some(reals);
    };
    let (&[scale], zero) = (&quantization.scales[..], quantization.zero_points.first().unwrap_or(&0)) else {
        return None;
    };
    let (least, most) = crate::run::real::integer_range(feed.dtype);
    let shift = format!("{} {}", if *zero < 0 { '-' } else { '+' }, zero.unsigned_abs());
    scale.is_normal().then(|| format!("np.clip(np.round({reals} / {scale}) {shift}, {least}, {most})"))
}

/// Lists and dictionaries with one item on each line. Each tensor is the next of `leaves`: an expression, and a
/// comment on it. `None` if a part of the structure is unknown, or if the leaves are not as many as its tensors.
pub fn nested(nest: &Nest, mut leaves: impl Iterator<Item = (String, String)>) -> Option<String> {
    let mut lines = Vec::new();
    add_lines(nest, "", 0, &mut leaves, &mut lines)?;
    leaves.next().is_none().then(|| lines.join("\n"))
}

/// It recurses only as deep as the file's parser lets a structure nest.
fn add_lines(
    nest: &Nest,
    label: &str,
    depth: usize,
    leaves: &mut impl Iterator<Item = (String, String)>,
    lines: &mut Vec<String>,
) -> Option<()> {
    let (indent, comma) = (INDENT.repeat(depth), if depth == 0 { "" } else { "," });
    let unlabelled = |item| (String::new(), item);
    let ([open, close], items): (_, Vec<_>) = match nest {
        Nest::List(items) => (["[", "]"], items.iter().map(unlabelled).collect()),
        Nest::Tuple(items) => (["(", ")"], items.iter().map(unlabelled).collect()),
        Nest::Dict(entries) => (["{", "}"], entries.iter().map(|(key, it)| (quote::python(key) + ": ", it)).collect()),
        Nest::Tensor => {
            let (value, remark) = leaves.next()?;
            lines.push(format!("{indent}{label}{value}{comma}  # {remark}"));
            return Some(());
        }
        Nest::Literal(value) => {
            lines.push(format!("{indent}{label}{}{comma}", literal(value)));
            return Some(());
        }
        Nest::Opaque => return None,
    };
    if items.is_empty() {
        lines.push(format!("{indent}{label}{open}{close}{comma}"));
        return Some(());
    }
    lines.push(format!("{indent}{label}{open}"));
    items.into_iter().try_for_each(|(label, item)| add_lines(item, &label, depth + 1, leaves, lines))?;
    lines.push(format!("{indent}{close}{comma}"));
    Some(())
}

fn literal(value: &Literal) -> String {
    match value {
        Literal::Text(text) => quote::python(text),
        Literal::Float(number) if !number.is_finite() => format!("float(\"{number}\")"),
        plain => plain.to_string(),
    }
}
