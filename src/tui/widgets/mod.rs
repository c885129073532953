//! Parts that views are made of. Each copes with any area, an empty one included.

mod line;
mod list;
mod pane;
mod text_input;

pub use line::{Columns, put, span, tensor_type, tensor_types, wrap};
pub use list::{List, highlight, row_area, scrollbar};
pub use pane::{pane, popup};
pub use text_input::{Edit, TextInput};
