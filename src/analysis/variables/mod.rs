//! Which stored value each variable holds, and which value stands behind any tensor.

mod bind;
mod captures;
mod initial;
mod ranges;
mod restore;
#[cfg(test)]
mod tests;
mod value;
mod variable;

pub use captures::{ADAPTERS, captured_objects, source};
pub use ranges::constant_value;
pub use restore::Part;
pub use value::StoredValue;
pub use variable::{Route, Variable, Variables};
