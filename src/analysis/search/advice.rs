//! What to say in place of an empty list.

use super::filter::Filters;
use super::query::Query;
use super::vocabulary::Purpose;
use crate::closest::closest;
use crate::model::{Model, Node};

pub fn for_lack_of(purpose: Purpose) -> String {
    format!("This model has nothing that is known as its {}.", purpose.noun())
}

pub fn for_no_match(model: &Model, query: &Query) -> Vec<String> {
    let mut advice = Vec::new();
    if query.filters != Filters::default() {
        advice.push("The filters may leave out what you want.".to_owned());
    } else if let Some(wish) = &query.wish {
        advice.push(for_lack_of(wish.purpose));
    }
    if !query.words.is_empty() {
        let names = model.graphs().iter().flat_map(|graph| graph.nodes()).map(Node::name);
        match &closest(&query.words.join("/"), names)[..] {
            [] => advice.push("The model has no nodes.".to_owned()),
            [only] => advice.push(format!("The only name is {only}.")),
            several => advice.push(format!("The closest names are {}.", several.join(", "))),
        }
    }
    advice.push("Try fewer letters, an op, or a word such as input, output or logits.".to_owned());
    advice
}
