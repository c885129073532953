//! A request to the REST interface of TensorFlow Serving.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::call::{Call, Feed};
use super::sample::Value;
use super::template::{joined, render};
use super::{quote, unsuitable};
use crate::error::{Error, Result};
use crate::model::Format;
use crate::tensor::Number;

/// A larger sample is built by a few lines of Python, and not written out.
const MOST_WRITTEN: u64 = 64;

pub fn request(call: &Call<'_>) -> Result<String> {
    if call.model.origin.format != Format::SavedModel {
        return Err(unsuitable(call, "TensorFlow Serving loads only SavedModels"));
    }
    let signature = call.signature.ok_or_else(|| match call.is_chosen {
        true => Error::new("TensorFlow Serving gives only the outputs of a signature, and no signature has these"),
        false => Error::new("TensorFlow Serving calls a signature, and this model has none"),
    })?;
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
    let base = base.and_then(Path::to_str).filter(|base| quote::shell(base) == *base).unwrap_or("BASE_PATH");
    let curl = format!("curl http://localhost:8501/v1/models/{name}:predict --data-binary");
    let request = match is_small {
        true => format!("{curl} \\\n  {}", quote::shell(body)),
        false => render!("large_request.sh", curl = curl, body = body),
    };
    Ok(render!("serving.sh", name = name, base = base, request = request))
}

/// As JSON if `is_written`, and otherwise as Python.
fn tensor(feed: &Feed<'_>, is_written: bool) -> String {
    let element = match &feed.sample.value {
        Value::Flag(flag) if is_written => flag.to_string(),
        Value::Flag(flag) => (if *flag { "True" } else { "False" }).to_owned(),
        Value::Number(number) if feed.dtype.number() == Number::Float => format!("{number:?}"),
        Value::Number(number) => number.to_string(),
        Value::Text(text) => quote::json(text),
        Value::Bytes(bytes) => format!("{{\"b64\": \"{}\"}}", BASE64_STANDARD.encode(bytes)),
    };
    let dims = &feed.sample.dims;
    match is_written {
        true => {
            dims.iter().rev().fold(element, |inner, &size| format!("[{}]", joined((0..size).map(|_| &inner), ", ")))
        }
        false => format!("filled({})", joined(std::iter::once(element).chain(dims.iter().map(u64::to_string)), ", ")),
    }
}
