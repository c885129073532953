//! The explorer. `session` owns the terminal and the clipboard; `app` turns inputs into a screen and knows neither,
//! so tests drive it directly. Every pane and view reads one [`state::State`].
//!
//! To add something:
//!
//! - **A screen or a popup.** Implement [`view::View`] (`help.rs` is a small one). Add an `Action` that opens it to
//!   `action.rs`, and to `keymap.rs` a `Context` and rows for that action and for its own keys: help, the footer and
//!   the manual follow from those rows. In `Explorer::act`, answer the action with `Effect::open`.
//! - **A column of the Layers tab.** Give it a width in `layers::table::share_out`, and a cell in `Table::line`.
//! - **A part of the detail pane.** Write a [`page::Section`] and list it in `detail::sections`.
//! - **Slow work.** Keep a [`job::Job`], start it with `state.workers`, and take its results in `View::poll` or
//!   `Section::write`. Starting it again cancels the earlier run, so the newest wins. Work that takes a
//!   `Progress` and has one result is a [`task::Task`].
//! - **Copying, a message, going to a node.** Return a [`view::Effect`].
//! - **A text prompt.** Return a [`widgets::TextInput`] from `View::input`, and draw it.
//! - **Writing a file.** Keep a [`save::Save`], which asks for the name and shows the progress.
//! - **Doing what a key does,** as a click on the footer does: `App::perform`.
//! - **The marked outputs** are `State::marked`, and **the last run** is `State::run`.
//! - **A sign beside rows of the tree.** Put [`row_marks::RowMarks`] in `State::row_marks`. `]` and `[` step through them.
//! - **A test.** `harness::Harness` presses keys and returns the drawn screen.
//!   `scripts/screenshot.py` does the same through a real terminal, as a picture.
//!
//! Draw with `widgets` and `theme`, in Unicode and colour: `look` adapts the result to the terminal.

mod action;
mod app;
mod choosing;
mod chrome;
mod clipboard;
mod copy_as;
mod dataflow;
mod detail;
mod differences;
mod events;
mod explorer;
mod files;
mod findings;
mod footer;
#[cfg(test)]
mod harness;
mod help;
mod hints;
mod history;
mod input;
mod job;
mod keymap;
mod layers;
mod lists;
mod live;
mod look;
mod main_path;
mod marks;
mod names;
mod opening;
mod outline;
mod page;
mod palette;
mod printable;
mod row_marks;
mod save;
mod search;
mod session;
mod state;
mod surgery;
mod target;
mod task;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod totals;
mod values;
mod view;
mod widgets;

pub use clipboard::serve_clipboard_if_asked;
pub use session::{Options, Outcome, run};
pub use target::Target;
