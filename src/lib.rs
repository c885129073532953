//! A terminal explorer for TensorFlow models. This crate is the `tftui` program; its only public item is [`main`].

// In dependency order: a module imports only from those above it.
mod closest;
mod error;
mod limits;
mod progress;
mod signals;
mod text;

mod source;

mod proto;

mod tensor;

mod ops;

mod model;

// The table of layers is the first to need all of it.
#[allow(dead_code, unused_imports)]
mod operation;

mod format;

mod analysis;

// Not all of it has a caller yet.
#[allow(dead_code, unused_imports)]
mod run;

mod rewrite;

mod snippet;

mod tui;

mod cli;

#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(test)]
mod testing;

/// Runs the program on the arguments of this process.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
