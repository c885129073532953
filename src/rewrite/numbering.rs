//! Telling apart things that want the same name.

use hashbrown::HashMap;

/// The last number that each name was given, so that the search for the next does not start over.
#[derive(Default)]
pub struct Numbering(HashMap<String, u64>);

impl Numbering {
    /// `wanted`, or else `wanted_1`, `wanted_2`...
    pub fn first_free(&mut self, wanted: &str, is_taken: &dyn Fn(&str) -> bool) -> String {
        let mut name = wanted.to_owned();
        while is_taken(&name) {
            let number = self.0.entry_ref(wanted).or_default();
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        name
    }
}
