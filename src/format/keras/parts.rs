//! From a configuration and stored weights, whichever files they came in, to a model.

use bytes::Bytes;
use serde_json::Value;

use super::hdf5::{self, Tree};
use super::network::{self, Network};
use super::{graphs, json, weights};
use crate::error::Result;
use crate::format::budget::Budget;
use crate::format::{measure, settings};
use crate::model::{Model, Origin};

/// What the containers have in common. The first three are JSON.
#[derive(Default)]
pub struct Parts {
    pub config: Option<Result<Bytes>>,
    pub training: Option<Bytes>,
    pub metadata: Option<Bytes>,
    pub tree: Tree,
}

impl Parts {
    pub fn into_model(self, mut origin: Origin, budget: &Budget) -> Result<Model> {
        let mut texts = self.config.iter().flatten().chain(&self.training).chain(&self.metadata);
        texts.try_for_each(|text| measure::json(text, budget))?;
        let config = match self.config.clone().map(|config| json::model(&config?)).transpose() {
            Err(error) if self.tree.datasets.is_empty() => return Err(error),
            Err(error) => {
                origin.partial = Some(error);
                None
            }
            Ok(config) => config,
        };
        let networks = config.as_ref().map_or(Ok(Vec::new()), |config| network::all(config, budget))?;
        let weights = weights::collect(&self.tree, &networks, budget)?;
        origin.facts.splice(..0, self.facts(config.as_ref(), networks.first()));
        let cut = (self.tree.missing_bytes > 0).then(|| hdf5::cut_short(self.tree.missing_bytes));
        let fault = cut.or_else(|| self.tree.faults.first().cloned());
        origin.partial = fault.or(origin.partial);
        if origin.partial.is_none() {
            origin.refusals.extend(weights::refusals::all(&self.tree, &networks, &weights));
        }
        graphs::model(origin, &networks, weights, budget)
    }

    fn facts(&self, config: Option<&Value>, main: Option<&Network<'_>>) -> Vec<(&'static str, String)> {
        let parsed = |json: &Option<Bytes>| json.as_deref().and_then(|json| json::parse(json).ok()).unwrap_or_default();
        let (metadata, training) = (parsed(&self.metadata), parsed(&self.training));
        let stated = |key: &str| {
            let of_file = || ["", "model_weights"].iter().find_map(|group| self.tree.groups.get(*group)?.text(key));
            metadata[key].as_str().map(str::to_owned).or_else(of_file)
        };
        let backend = stated("backend").map_or(String::new(), |backend| format!(" on {backend}"));
        let model = config.zip(main).map(|(config, main)| {
            let wiring = if main.is_wired { "" } else { ", whose layers are wired in Python code and not in the file" };
            format!("{} ({}{wiring})", main.name, network::class_of(config))
        });
        let compiled = config.and_then(|config| config.get("compile_config")).unwrap_or(&training);
        let named = |value: &Value| match value["class_name"].as_str() {
            Some(class) if class != "function" => Some(class.to_owned()),
            _ => value.as_str().map(str::to_owned).or_else(|| (!value.is_null()).then(|| settings::spelled(value))),
        };
        let facts = [
            ("Model", model.or_else(|| self.config.is_none().then(|| "weights only, with no layers or wiring".into()))),
            ("Written by", stated("keras_version").map(|version| format!("Keras {version}{backend}"))),
            ("Saved", stated("date_saved").map(|date| date.replace('@', " "))),
            ("Optimizer", named(&compiled["optimizer"]).or_else(|| named(&compiled["optimizer_config"]))),
            ("Loss", named(&compiled["loss"])),
        ];
        facts.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }
}
