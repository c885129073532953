//! A terminal explorer for TensorFlow models. This crate is the `tftui` program; its only public item is [`main`].

// In dependency order: a module imports only from those above it.
mod sorting;

mod closest;
mod error;
mod limits;
mod progress;
mod signals;
mod text;

mod heap;

mod source;

mod proto;

mod tensor;

mod ops;

mod model;

mod operation;

mod format;

mod analysis;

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
