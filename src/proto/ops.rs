//! The ops of stock TensorFlow, packed from `assets/ops.pbtxt` and decoded one at a time.

use std::sync::{Arc, OnceLock};

use prost::Message;

use super::OpDef;

// Defines COUNT, and INDEX: for each op in name order, where its name starts, where it ends, and where its OpDef ends.
include!(concat!(env!("OUT_DIR"), "/ops.rs"));
static PACKED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/ops.bin"));
static DECODED: [OnceLock<Arc<OpDef>>; COUNT] = [const { OnceLock::new() }; COUNT];

impl super::ArgDef {
    /// Whether it stands for any number of tensors.
    pub fn is_list(&self) -> bool {
        !self.number_attr.is_empty() || !self.type_list_attr.is_empty()
    }
}

pub fn stock(name: &str) -> Option<&'static Arc<OpDef>> {
    let part = |start: u32, end: u32| &PACKED[start as usize..end as usize];
    let at = INDEX.binary_search_by(|&[start, end, _]| part(start, end).cmp(name.as_bytes())).ok()?;
    let [_, start, end] = INDEX[at];
    Some(DECODED[at].get_or_init(|| Arc::new(OpDef::decode(part(start, end)).unwrap_or_default())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ops_have_their_arguments_and_defaults() {
        let top_k = stock("TopKV2").unwrap();
        assert_eq!(top_k.output_arg.iter().map(|arg| &arg.name).collect::<Vec<_>>(), ["values", "indices"]);
        let index_type = top_k.attr.iter().find(|attr| attr.name == "index_type").unwrap();
        assert_eq!(index_type.default_value.as_ref().unwrap().type_code(), Some(3));
        assert!(stock("NoSuchOp").is_none());
    }
}
