//! What Keras 2 wrote into a SavedModel about its layers: in `keras_metadata.pb`, and before that in the object graph.

use hashbrown::HashMap;
use serde::Deserialize;

use crate::model::Model;
use crate::ops::Dialect;
use crate::proto::wire;

/// The list of objects, in both messages.
const OBJECTS: u32 = 1;
const RECORD_IDENTIFIER: u32 = 4;
const RECORD_JSON: u32 = 5;
const USER_OBJECT: u32 = 4;
const USER_IDENTIFIER: u32 = 1;
const USER_JSON: u32 = 3;

const MODEL_IDENTIFIERS: [&[u8]; 3] = [b"_tf_keras_network", b"_tf_keras_sequential", b"_tf_keras_model"];

#[derive(Deserialize)]
pub struct Record {
    name: String,
    pub class_name: String,
    #[serde(default)]
    config: Config,
    #[serde(skip)]
    pub is_model: bool,
}

#[derive(Default, Deserialize)]
struct Config {
    activation: Option<serde_json::Value>,
}

/// By the name of the layer, which is also that of its scope.
#[derive(Default)]
pub struct Records(HashMap<String, Record>);

impl Record {
    /// `HardSigmoid`: the name of an activation that tracing has written out as several ops.
    pub fn activation(&self) -> Option<String> {
        let name =
            self.config.activation.as_ref()?.as_str().filter(|name| *name != "linear" && self.is_stock_layer())?;
        Some(crate::operation::camel_case(name))
    }

    /// An author's own class may hold any number of layers.
    pub fn is_stock_layer(&self) -> bool {
        Dialect::Keras.op(&self.class_name).yields().is_some()
    }
}

impl Records {
    pub fn of(model: &Model) -> Self {
        let Some(meta) = &model.meta else { return Self::default() };
        let own_file = wire::repeated(meta.keras_metadata.as_deref().unwrap_or_default(), OBJECTS);
        let objects = wire::repeated(meta.object_graph.as_deref().unwrap_or_default(), OBJECTS);
        let users = objects.filter_map(|object| wire::single(object, USER_OBJECT));
        let records = own_file.filter_map(|object| record(object, RECORD_IDENTIFIER, RECORD_JSON));
        let records = records.chain(users.filter_map(|user| record(user, USER_IDENTIFIER, USER_JSON)));
        Self(records.map(|record| (record.name.clone(), record)).collect())
    }

    pub fn get(&self, scope: &str) -> Option<&Record> {
        self.0.get(scope)
    }
}

fn record(message: &[u8], identifier: u32, json: u32) -> Option<Record> {
    let is_model = MODEL_IDENTIFIERS.contains(&wire::single(message, identifier)?);
    Some(Record { is_model, ..serde_json::from_slice(wire::single(message, json)?).ok()? })
}
