//! The expressions of `saved_model_cli run --input_exprs`: literals, and a few calls of NumPy, known by their spelling.

use super::json;
use super::sample::Fill;
use super::source::Source;
use crate::error::{Error, Result};

pub fn parse_expression(typed: &str) -> Result<Source> {
    let call = ["np.", "numpy."].iter().find_map(|prefix| typed.trim().strip_prefix(prefix));
    let source = match call {
        Some(call) => of_call(call),
        None => json::parse(typed).ok().map(Source::Literal),
    };
    source.ok_or_else(|| {
        Error::new(format!("{typed} is not a literal, and tftui evaluates no Python"))
            .advise("Write a list, np.array, np.zeros, np.ones or np.random.rand, or save the value as a .npy file.")
    })
}

/// The dtype is the input's, whatever the call says.
fn of_call(call: &str) -> Option<Source> {
    let (function, rest) = call.split_once('(')?;
    let arguments = rest.strip_suffix(')')?;
    let is_name = |text: &str| text.chars().all(|letter| letter.is_ascii_alphanumeric() || "._='\" ".contains(letter));
    let typed = arguments.rsplit_once("dtype").filter(|(_, dtype)| is_name(dtype));
    let arguments = json::parse(&format!("[{}]", typed.map_or(arguments, |parts| parts.0))).ok()?;
    let (fill, sizes) = match (function, &arguments.as_array()?[..]) {
        ("array" | "asarray", [values]) => return Some(Source::Literal(values.clone())),
        ("zeros", [sizes]) => (Fill::Zeros, sizes),
        ("ones", [sizes]) => (Fill::Ones, sizes),
        ("random.random", [sizes]) => (Fill::Random, sizes),
        ("random.rand", _) => (Fill::Random, &arguments),
        _ => return None,
    };
    let sizes = sizes.as_array().map_or(std::slice::from_ref(sizes), Vec::as_slice);
    let dims = sizes.iter().map(|size| usize::try_from(size.as_u64()?).ok()).collect::<Option<_>>()?;
    Some(Source::Filled(fill, Some(dims)))
}
