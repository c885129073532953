//! Labels as JSON, and the label maps of the Object Detection API.

use serde_json::{Map, Value};

use super::{ID_KEYS, NAME_KEYS, by_id, key, unreadable};
use crate::error::Result;
use crate::format::text;
use crate::proto::schema::{FieldType, Kind, MessageType};
use crate::proto::wire;

const fn field(name: &'static str, number: u32, kind: Kind, repeated: bool) -> FieldType {
    FieldType { name, number, kind, repeated }
}

const NAME: u32 = 1;
const ID: u32 = 2;
const DISPLAY_NAME: u32 = 3;
static ITEM: MessageType = MessageType {
    name: "StringIntLabelMapItem",
    fields: &[
        field("name", NAME, Kind::Bytes, false),
        field("id", ID, Kind::Int32, false),
        field("display_name", DISPLAY_NAME, Kind::Bytes, false),
    ],
};
static LABEL_MAP: MessageType =
    MessageType { name: "StringIntLabelMap", fields: &[field("item", 1, Kind::Message(&ITEM), true)] };

/// `None` if the text is neither.
pub fn read(whole: &str) -> Option<Result<Vec<String>>> {
    if text::top_level_fields(whole.as_bytes())
        .next()
        .is_some_and(|(name, value)| name == b"item" && text::first_field_names(value).next().is_some())
    {
        return Some(label_map(whole));
    }
    let is_remark = |line: &&str| line.is_empty() || line.starts_with("//") || line.starts_with("# ");
    let remarks = whole.lines().take_while(is_remark).count();
    // The line ends stay, so that an error has the right line.
    let json = "\n".repeat(remarks) + whole.splitn(remarks + 1, '\n').last()?;
    let inside = json.trim_start().strip_prefix(['{', '['])?.trim_start();
    match serde_json::from_str::<Value>(&json) {
        Ok(value) => Some(of_json(&value)),
        Err(error) if inside.starts_with(['"', '{', '[']) => {
            Some(Err(unreadable(format!("it is not valid JSON: {error}"))))
        }
        // A vocabulary may start with `[PAD]`, and Python's own spelling is read line by line.
        Err(_) => None,
    }
}

fn label_map(whole: &str) -> Result<Vec<String>> {
    let translation = text::translate(whole.as_bytes(), &LABEL_MAP)?;
    if let Some(cut) = translation.cut {
        return Err(unreadable(cut));
    }
    let entry = |item: &[u8]| {
        let name = wire::single(item, DISPLAY_NAME).or(wire::single(item, NAME))?;
        let id = wire::fields(item).filter(|field| field.number == ID).last()?.varint()?;
        Some((usize::try_from(id).ok()?, String::from_utf8_lossy(name).into_owned()))
    };
    let entries: Option<Vec<_>> = wire::repeated(&translation.encoded, 1).map(entry).collect();
    by_id(entries.ok_or_else(|| unreadable("an item of the label map lacks its id or its name"))?)
}

/// It recurses only as deep as the JSON parser lets a value nest.
fn of_json(value: &Value) -> Result<Vec<String>> {
    let entries: Option<Vec<_>> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, item)| Some((id_within(item).unwrap_or(at), name_of(item)?))).collect()
        }
        Value::Object(object) => {
            let wrapped = ["id2label", "label2id"].iter().chain(&NAME_KEYS).filter_map(|wanted| under(object, wanted));
            if let Some(inner) = wrapped.into_iter().find(|inner| inner.is_array() || inner.is_object()) {
                return of_json(inner);
            }
            let by_name = object.iter().map(|(name, id)| Some((id.as_u64()?.try_into().ok()?, name.clone())));
            let by_number = object.iter().map(|(id, name)| Some((id.parse().ok()?, name_of(name)?)));
            by_name.collect::<Option<_>>().or_else(|| by_number.collect())
        }
        _ => None,
    };
    by_id(entries.ok_or_else(|| unreadable("the JSON is neither a list of names nor a map between names and numbers"))?)
}

fn under<'a>(object: &'a Map<String, Value>, wanted: &str) -> Option<&'a Value> {
    object.iter().find(|(name, _)| key(name) == wanted).map(|(_, value)| value)
}

fn id_within(item: &Value) -> Option<usize> {
    let id = ID_KEYS.iter().find_map(|wanted| under(item.as_object()?, wanted))?;
    id.as_str().map_or_else(|| id.as_u64()?.try_into().ok(), |text| text.parse().ok())
}

fn name_of(item: &Value) -> Option<String> {
    match item {
        Value::String(name) => Some(name.clone()),
        Value::Number(number) => Some(number.to_string()),
        // Keras's ImageNet index has a synset before each name.
        Value::Array(parts) => parts.last()?.as_str().map(str::to_owned),
        Value::Object(object) => NAME_KEYS.iter().find_map(|wanted| under(object, wanted)?.as_str()).map(str::to_owned),
        Value::Null => Some(String::new()),
        Value::Bool(_) => None,
    }
}
