//! An error's hints, worded as keys.

use super::action::{Action, Setting};
use super::keymap::Context;
use crate::error::{Error, Hint};

/// What the user can do about `error` from inside the explorer.
pub fn remedy(error: &Error) -> Option<String> {
    error.remedy(as_key)
}

/// The cause, and then the remedy.
pub fn explain(error: &Error) -> String {
    remedy(error).map_or_else(|| error.cause.clone(), |remedy| format!("{}. {remedy}", error.cause))
}

/// Where no key will do, the sentence names the command or the flag to start with.
fn as_key(hint: Hint) -> String {
    match hint {
        Hint::NameCheckpoint => "Restart with --checkpoint PATH.".to_owned(),
        Hint::AcceptInitialValues => "`tftui freeze --initial-values` accepts untrained values.".to_owned(),
        Hint::ReadKey => format!("Find it among the weights, with {}.", key_of(Action::ListWeights)),
        Hint::ChooseModel => "Name the one to open.".to_owned(),
        Hint::ChooseFunction => format!("Search with {}, which covers functions too.", key_of(Action::Search)),
        Hint::ChooseSignature => format!("Mark the outputs of one with {}.", key_of(Action::Mark)),
        Hint::ChooseOutputs => format!("Mark the outputs in the tree with {}.", key_of(Action::Mark)),
        Hint::CutAtInputs => format!("To cut a part of the graph off: {}.", option_key(Setting::Inputs)),
        Hint::Overwrite => "Write it again to be asked whether to replace it.".to_owned(),
        Hint::UsePartial => "The explorer shows what could be read.".to_owned(),
        Hint::Reload => format!("Press {} to read the model again.", key_of(Action::Reload)),
        Hint::RaiseMemoryLimit => "`tftui run --max-memory` raises the limit.".to_owned(),
        Hint::RaiseIterationLimit => "`tftui run --max-iterations` raises the limit.".to_owned(),
        Hint::KeepGoing => "`tftui run --keep-going` runs as far as it can.".to_owned(),
        Hint::Optimize => {
            format!("If only training needs it, optimising takes it out: {}.", option_key(Setting::Optimize))
        }
        Hint::SkipVerifying => format!("To write it anyway, turn verifying off: {}.", option_key(Setting::Verify)),
    }
}

fn option_key(setting: Setting) -> String {
    format!("{} in the surgery view", setting.key())
}

/// A key that works in every view comes first, since an error can show in any.
fn key_of(action: Action) -> &'static str {
    let mut bindings = [Context::Everywhere, Context::Explorer].into_iter().flat_map(Context::bindings);
    bindings.find(|binding| binding.action == action).map_or("?", |binding| binding.keys[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_names_a_key_and_no_flag() {
        let error = Error::new("no outputs were detected").hint(Hint::ChooseOutputs);
        assert_eq!(explain(&error), "no outputs were detected. Mark the outputs in the tree with m.");
        assert_eq!(as_key(Hint::Reload), "Press Ctrl-R to read the model again.");
    }
}
