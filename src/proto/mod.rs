//! TensorFlow's messages: the types generated from `proto/`, raw access to their bytes, and the op table.

mod attr;
pub mod json;
pub mod numbers;
pub mod ops;
pub mod schema;
pub mod wire;

pub use attr::Attr;
pub use generated::*;

// prost emits every message and accessor, whether or not it is used outside the text schema.
#[allow(dead_code, clippy::all)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/tf.rs"));
}
