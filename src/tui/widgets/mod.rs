//! Parts that views are made of. Each copes with any area, an empty one included.

mod area;
mod line;
mod list;
mod pane;
mod shorten;
mod text_input;

pub use area::{split_left, split_top};
pub use line::{
    Columns, EIGHTHS, cut_short, mark, put, put_lines, span, spans_width, tensor_type, tensor_types, wrap, wrapped,
};
pub use list::{List, highlight, row_area, scrollbar, scrollbar_share};
pub use pane::{pane, popup};
pub use shorten::{neighbourhood, shortened, shortened_among};
pub use text_input::TextInput;
