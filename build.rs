//! Compiles `proto/` into Rust types and a text-format schema, and packs the op table. Needs no protoc.

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, FieldDescriptor, Kind};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=proto");
    println!("cargo::rerun-if-changed=assets/ops.pbtxt");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);

    let mut files = fs::read_dir("proto")?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "proto"));
    files.sort();
    let descriptors = protox::compile(files, ["proto"])?;
    let pool = DescriptorPool::from_file_descriptor_set(descriptors.clone())?;
    prost_build::Config::new().bytes(["."]).btree_map(["."]).disable_comments(["."]).compile_fds(descriptors)?;

    fs::write(out.join("schema.rs"), schema_tables(&pool)?)?;
    pack_ops(&pool, &out)
}

/// One static per message and enum, so that text can be read and written with no descriptor work at start-up.
fn schema_tables(pool: &DescriptorPool) -> Result<String> {
    let mut code = String::new();
    for message in pool.all_messages() {
        let (name, id) = (message.name(), static_name(message.full_name()));
        writeln!(code, "pub static {id}: MessageType = MessageType {{ name: {name:?}, fields: &[")?;
        for field in message.fields() {
            let (name, number, kind) = (field.name(), field.number(), field_kind(&field)?);
            let repeated = field.is_list() || field.is_map();
            writeln!(
                code,
                "FieldType {{ name: {name:?}, number: {number}, kind: Kind::{kind}, repeated: {repeated} }},"
            )?;
        }
        writeln!(code, "] }};")?;
    }
    for enumeration in pool.all_enums() {
        let values: Vec<_> = enumeration.values().map(|value| (value.name().to_owned(), value.number())).collect();
        writeln!(code, "pub static {}: EnumType = EnumType(&{values:?});", static_name(enumeration.full_name()))?;
    }
    Ok(code)
}

fn field_kind(field: &FieldDescriptor) -> Result<String> {
    Ok(match field.kind() {
        Kind::Message(message) => format!("Message(&{})", static_name(message.full_name())),
        Kind::Enum(enumeration) => format!("Enum(&{})", static_name(enumeration.full_name())),
        Kind::Double => "Double".into(),
        Kind::Float => "Float".into(),
        Kind::Int32 => "Int32".into(),
        Kind::Int64 => "Int64".into(),
        Kind::Uint32 => "Uint32".into(),
        Kind::Uint64 => "Uint64".into(),
        Kind::Fixed32 => "Fixed32".into(),
        Kind::Fixed64 => "Fixed64".into(),
        Kind::Bool => "Bool".into(),
        Kind::String | Kind::Bytes => "Bytes".into(),
        other => return Err(format!("{}: the text schema has no {other:?}", field.full_name()).into()),
    })
}

/// `tf.NodeDef.AttrEntry` becomes `NODE_DEF_ATTR_ENTRY`.
fn static_name(full_name: &str) -> String {
    let mut name = String::new();
    for letter in full_name.trim_start_matches("tf.").chars().filter(|&letter| letter != '.') {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_uppercase());
    }
    name
}

/// Encodes each op on its own and lists where it ends, so that a run decodes only the ops that its model uses.
fn pack_ops(pool: &DescriptorPool, out: &Path) -> Result<()> {
    let op_def = pool.get_message_by_name("tf.OpDef").ok_or("proto/ lacks OpDef")?;
    let mut ops = Vec::new();
    for line in fs::read_to_string("assets/ops.pbtxt")?.lines().filter(|line| !line.starts_with('#')) {
        let op = DynamicMessage::parse_text_format(op_def.clone(), line)?;
        let name = op.get_field_by_name("name").and_then(|name| name.as_str().map(str::to_owned));
        ops.push((name.ok_or("an op has no name")?, op.encode_to_vec()));
    }
    ops.sort();
    let (mut packed, mut index) = (Vec::new(), Vec::new());
    for (name, encoded) in ops {
        let start = packed.len();
        packed.extend(name.as_bytes());
        let name_end = packed.len();
        packed.extend(encoded);
        index.push([start, name_end, packed.len()]);
    }
    fs::write(out.join("ops.bin"), packed)?;
    let code = format!("const COUNT: usize = {};\nstatic INDEX: [[u32; 3]; COUNT] = {index:?};", index.len());
    Ok(fs::write(out.join("ops.rs"), code)?)
}
