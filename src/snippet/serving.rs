//! A request to the REST interface of TensorFlow Serving.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::call::{Call, Feed};
use super::quote;
use super::sample::Filling;
use super::template::{joined, render};
use crate::error::{Error, Result};
use crate::model::{Envelope, Signature};
use crate::ops::Dialect;
use crate::tensor::{DType, Number};

/// A larger sample is built by a few lines of Python, and not written out.
const MOST_WRITTEN: u64 = 64;

pub fn request(call: &Call<'_>) -> Result<String> {
    if !call.model.origin.is_in(Envelope::SavedModel) {
        let can_export = call.model.dialect() == Dialect::TensorFlow;
        let way_out = if can_export { " (`tftui export` makes one)" } else { "" };
        return Err(call.unsuitable(&format!("TensorFlow Serving loads only SavedModels{way_out}")));
    }
    let signature = call.signature.filter(|_| !call.needs_inlining()).ok_or_else(|| match call.is_chosen {
        true => Error::new("TensorFlow Serving gives only the outputs of a signature, and no signature has these"),
        false => Error::new("TensorFlow Serving calls a signature, and this model has none"),
    })?;
    require_json(signature)?;
    let feeds = call.keyed_feeds(signature)?;
    let is_written = |feed: &Feed<'_>| (1..=MOST_WRITTEN).contains(&feed.sample.count()) && feed.sample.dims.len() < 16;
    let is_small = feeds.iter().all(|(_, feed)| is_written(feed));
    let inputs = feeds.iter().map(|(key, feed)| format!("{}: {}", quote::json(key), tensor(feed, is_small)));
    let body =
        format!("{{\"signature_name\": {}, \"inputs\": {{{}}}}}", quote::json(&signature.key), joined(inputs, ", "));

    let folder = call.path.parent().unwrap_or(Path::new("/"));
    let name_of = |folder: &Path| folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let base = folder.parent().filter(|_| name_of(folder).parse::<u64>().is_ok());
    let name =
        name_of(base.unwrap_or(folder)).replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_");
    // The server takes only an absolute path, and an archive is unpacked under the current folder.
    let base = match base.and_then(Path::to_str).filter(|base| quote::shell(base) == *base) {
        Some(base) if Path::new(base).is_relative() => format!("\"$PWD\"/{base}"),
        base => base.unwrap_or("BASE_PATH").to_owned(),
    };
    // The server looks for a meta graph whose only tag is `serve` unless it is told the tags.
    let tags = match call.tags() {
        [only] if only == "serve" => String::new(),
        tags => format!(" --saved_model_tags={}", quote::shell(tags.join(","))),
    };
    let curl = format!("curl http://localhost:8501/v1/models/{name}:predict --data-binary");
    let request = match is_small {
        true => format!("{curl} \\\n  {}", quote::shell(body)),
        false => render!("large_request.sh", curl = curl, body = body),
    };
    Ok(render!("serving.sh", name = name, base = base, tags = tags, request = request))
}

/// The REST interface converts only dense tensors of some dtypes, to JSON and from it.
fn require_json(signature: &Signature) -> Result<()> {
    use DType::{Bool, Float32, Float64, Int8, Int16, Int32, Int64, String, Uint8, Uint32, Uint64};
    for (side, tensors) in [("input", &signature.inputs), ("output", &signature.outputs)] {
        for tensor in tensors {
            let (kind, advice) = match tensor.dtype {
                _ if !tensor.components.is_empty() => {
                    ("sparse or ragged".to_owned(), "Export a signature with a dense tensor for each of its parts.")
                }
                None
                | Some(Float32 | Float64 | Int8 | Int16 | Int32 | Int64 | Uint8 | Uint32 | Uint64 | Bool | String) => {
                    continue;
                }
                Some(dtype) => {
                    (dtype.to_string(), "Use its gRPC interface, or export a signature that casts the tensor.")
                }
            };
            let cause = format!(
                "the {side} {} is {kind}, which TensorFlow Serving's REST interface cannot convert",
                tensor.key
            );
            return Err(Error::unsupported(cause).advise(advice));
        }
    }
    Ok(())
}

/// As JSON if `is_written`, and otherwise as Python.
fn tensor(feed: &Feed<'_>, is_written: bool) -> String {
    let element = match &feed.sample.filling {
        Filling::Flag(flag) if is_written => flag.to_string(),
        Filling::Flag(flag) => (if *flag { "True" } else { "False" }).to_owned(),
        Filling::Number(number) if feed.dtype.number() == Number::Float => format!("{number:?}"),
        Filling::Number(number) => number.to_string(),
        Filling::Text(text) => quote::json(text),
        Filling::Bytes(bytes) => format!("{{\"b64\": \"{}\"}}", BASE64_STANDARD.encode(bytes)),
    };
    let dims = &feed.sample.dims;
    match is_written {
        true => {
            dims.iter().rev().fold(element, |inner, &size| format!("[{}]", joined((0..size).map(|_| &inner), ", ")))
        }
        false => format!("filled({})", joined(std::iter::once(element).chain(dims.iter().map(u64::to_string)), ", ")),
    }
}
