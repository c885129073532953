//! The network on one screen: one row a layer, with its edges in lanes beside the rows.
//!
//! A [`Chart`] is a network's tree of blocks, which every pane can read. A [`Sheet`] is how one is folded and sorted in
//! the Layers tab, and a [`Table`] lays its rows out in columns.

mod chart;
mod charts;
mod fitting;
mod lanes;
mod sheet;
mod table;

pub use chart::{Chart, ChartId, EntryId, LayerRef, WHOLE};
pub use charts::{Charts, Opening};
pub use sheet::{Order, Sheet, amounts};
pub use table::Table;
