//! Running the model from the explorer.
//!
//! The `form` makes a `request`, which `work` carries out on another thread. What comes back is a [`Run`], which every
//! pane can read from the state: `cells` words it for rows, and `viewing` opens its tensors.

pub mod cells;
mod comparison;
mod completion;
mod fields;
mod form;
mod request;
mod run;
mod viewing;
mod waiting;
mod work;

pub use comparison::{Comparison, Pair};
pub use form::Form;
pub use run::{Fetched, Run, Suspect, Trouble};
pub use viewing::{record_of, view};
