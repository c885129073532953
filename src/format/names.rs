//! Names for nodes in formats that leave them out or repeat them.

use hashbrown::HashSet;

/// The names given out so far.
#[derive(Default)]
pub struct Names(HashSet<String>);

/// `dense` for `dense_12`: the name as it was before a number made it unique.
pub fn unnumbered(name: &str) -> Option<&str> {
    name.rsplit_once('_').filter(|(_, number)| number.parse::<u32>().is_ok()).map(|(stem, _)| stem)
}

impl Names {
    /// Takes `name` if it is free.
    pub fn claim(&mut self, name: &str) -> bool {
        !name.is_empty() && !self.0.contains(name) && self.0.insert(name.to_owned())
    }

    /// `name` if it is free, and otherwise `name@number`, where the number is something that tells this one apart.
    pub fn unique(&mut self, name: &str, number: usize) -> String {
        let (mut name, mut number) = (name.to_owned(), number);
        while !self.claim(&name) {
            // The count is new each time, so a number that keeps coming cannot make ever longer names.
            (name, number) = (format!("{name}@{number}"), self.0.len());
        }
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_is_given_twice_and_none_is_empty() {
        let mut names = Names::default();
        assert_eq!(["a@2", "a", "a", "a", ""].map(|name| names.unique(name, 2)), ["a@2", "a", "a@2@2", "a@2@3", "@2"]);
    }
}
