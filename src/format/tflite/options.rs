//! An operator's built-in or custom options, as attributes.

use std::sync::Arc;

use prost::Message;
use serde_json::{Map, Value};

use super::file::ModelFile;
use super::flatbuffer::{Scalar, Table, damaged};
use super::flexbuffer;
use super::schema::{self, Field};
use crate::error::Result;
use crate::format::settings::{self, Attrs};
use crate::model::Settings;
use crate::proto::{Attr, AttrList, AttrValue, NodeDef};

/// There are two unions, since the first ran out of numbers. Each has a slot for its type and the next for its table.
const UNIONS: [(&str, usize); 2] = [("BuiltinOptions", 3), ("BuiltinOptions2", 11)];
const CUSTOM_OPTIONS: usize = 5;
const LARGE_OPTIONS_OFFSET: usize = 9;
const LARGE_OPTIONS_SIZE: usize = 10;

/// Options this large are a compiled program for an accelerator, not settings.
const MAX_DECODED_BYTES: usize = 1 << 20;
const MAX_SHOWN_BYTES: usize = 256;

/// The attributes, and the whole of any FlexBuffer map among the options, since they show only a summary of that.
pub fn read(file: &ModelFile<'_>, operator: Table<'_>, op: &str) -> Result<(Attrs, Option<Box<Settings>>)> {
    let (mut attrs, mut whole) = (Attrs::new(), Map::new());
    for (union, slot) in UNIONS {
        let name = schema::member(union, operator.scalar::<u8>(slot)?.into()).unwrap_or_default();
        let Some(options) = operator.table(slot + 1)? else { continue };
        for field in schema::fields(name) {
            if field.kind == "[uint8]" {
                attrs.extend(opaque(file, field.name, options.bytes(field.slot)?, &mut whole)?);
            } else {
                let value = value(options, field)?;
                attrs.insert(field.name.to_owned(), with_subgraphs_named(file, field.name, value)?);
            }
        }
    }
    let custom = match operator.scalar::<u64>(LARGE_OPTIONS_OFFSET)? {
        0 | 1 => file.bytes.slice_ref(operator.bytes(CUSTOM_OPTIONS)?),
        offset => crate::source::part(file.bytes, offset, operator.scalar(LARGE_OPTIONS_SIZE)?)
            .ok_or_else(|| damaged("an operator's options lie outside the file"))?,
    };
    let flex_node = op.starts_with("Flex").then(|| flexbuffer::flex_node_def(&custom)).flatten();
    file.budget.spend(flex_node.map_or(0, |encoded| 16 * encoded.len()))?;
    match flex_node.and_then(|encoded| NodeDef::decode(encoded).ok()) {
        Some(node) => attrs.extend(node.attr),
        None => attrs.extend(opaque(file, "custom_options", &custom, &mut whole)?),
    }
    file.budget.spend(attrs.len() * size_of::<AttrValue>())?;
    let settings =
        (!whole.is_empty()).then(|| Box::new(Settings { values: Arc::new(whole.into()), ..Settings::default() }));
    Ok((attrs, settings))
}

fn value(options: Table<'_>, field: &Field) -> Result<AttrValue> {
    fn integer<T: Scalar + Into<i64>>(options: Table<'_>, field: &Field) -> Result<i64> {
        Ok(options.stored::<T>(field.slot)?.map_or_else(|| field.default.parse().unwrap_or(0), Into::into))
    }
    fn integers<T: Scalar + Into<i64>>(options: Table<'_>, field: &Field) -> Result<AttrValue> {
        Ok(settings::integers(options.numbers::<T>(field.slot)?.into_iter().map(Into::into).collect()))
    }
    let list = |list: AttrList| Ok(Attr::List(list).into());
    let number = match field.kind {
        "int8" => integer::<i8>(options, field)?,
        "int32" => integer::<i32>(options, field)?,
        "uint32" => integer::<u32>(options, field)?,
        "int64" => integer::<i64>(options, field)?,
        "bool" => return Ok(Attr::B(integer::<u8>(options, field)? != 0).into()),
        "float32" => {
            return Ok(Attr::F(options.stored(field.slot)?.or(field.default.parse().ok()).unwrap_or(0.0)).into());
        }
        "string" => return Ok(settings::text(options.text(field.slot)?)),
        "[bool]" => {
            let b = options.numbers::<u8>(field.slot)?.iter().map(|&byte| byte != 0).collect();
            return list(AttrList { b, ..Default::default() });
        }
        "[int32]" => return integers::<i32>(options, field),
        "[uint32]" => return integers::<u32>(options, field),
        "[int64]" => return integers::<i64>(options, field),
        "[float32]" => return list(AttrList { f: options.numbers(field.slot)?, ..Default::default() }),
        other => return Ok(settings::text(format!("(a {other}, which is not read)"))),
    };
    let dtype = schema::dtype(number).filter(|_| field.enumeration == "TensorType");
    Ok(match (dtype, schema::member(field.enumeration, number)) {
        (Some(dtype), _) => Attr::Type(dtype.code()).into(),
        (None, Some(member)) => settings::text(member),
        (None, None) => Attr::I(number).into(),
    })
}

/// Turns the number of a subgraph into a call of it. One that is not there is named all the same, for `check` to find.
fn with_subgraphs_named(file: &ModelFile<'_>, field: &str, value: AttrValue) -> Result<AttrValue> {
    let call = |&index: &i64| {
        let name = usize::try_from(index).ok().and_then(|index| file.subgraph_names.get(index));
        file.budget.spend(name.map_or(0, String::len) + 64)?;
        Ok(settings::function(&name.cloned().unwrap_or_else(|| format!("subgraph_{index}"))))
    };
    Ok(match &value.value {
        _ if !field.contains("subgraph") && field != "called_computations" => value,
        // The main graph is no function, so there is nothing to step into.
        Some(Attr::I(index)) if *index != 0 => Attr::Func(call(index)?).into(),
        Some(Attr::List(list)) => {
            Attr::List(AttrList { func: list.i.iter().map(call).collect::<Result<_>>()?, ..Default::default() }).into()
        }
        _ => value,
    })
}

/// The entries of a FlexBuffer map, which are also added to `whole`, or else one attribute that shows the bytes.
fn opaque(file: &ModelFile<'_>, name: &str, bytes: &[u8], whole: &mut Map<String, Value>) -> Result<Attrs> {
    let decodable = Some(bytes).filter(|bytes| bytes.len() <= MAX_DECODED_BYTES).unwrap_or_default();
    file.budget.spend(16 * decodable.len())?;
    Ok(match flexbuffer::decode(decodable) {
        Some(Value::Object(entries)) => {
            let attrs =
                entries.iter().filter_map(|(key, value)| Some((key.clone(), settings::attribute(value)?))).collect();
            whole.extend(entries);
            attrs
        }
        _ if bytes.is_empty() => Attrs::new(),
        _ if bytes.len() <= MAX_SHOWN_BYTES => [(name.to_owned(), Attr::S(bytes.to_vec().into()).into())].into(),
        _ => [(format!("{name}_bytes"), Attr::I(bytes.len() as i64).into())].into(),
    })
}
