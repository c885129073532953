//! An error's hints, worded as flags.

use crate::error::Hint;

pub fn as_flag(hint: Hint) -> String {
    let sentence = match hint {
        Hint::NameCheckpoint => "Name this graph's checkpoint with --checkpoint.",
        Hint::AcceptInitialValues => "To accept untrained values, add --initial-values.",
        Hint::ReadKey => "Add --key to read it.",
        Hint::ChooseModel => "Name the one to open.",
        Hint::ChooseFunction => "Name the function with --function.",
        Hint::ChooseSignature => "Choose one with --signature.",
        Hint::ChooseOutputs => "Name the outputs with --outputs.",
        Hint::CutAtInputs => "To cut a part of the graph off, use --inputs.",
        Hint::Overwrite => "Add --force to replace it.",
        Hint::UsePartial => "To use what can be read, add --partial or open it in the explorer.",
        Hint::Reload => "Run the command again.",
        Hint::RaiseMemoryLimit => "Raise the limit with --max-memory.",
        Hint::RaiseIterationLimit => "If they should go on for longer, raise the limit with --max-iterations.",
        Hint::KeepGoing => "To run as far as it can, add --keep-going.",
        Hint::Optimize => "If only training needs it, --optimize takes it out.",
        Hint::SkipVerifying => "To compare on your own data, use --verify-input. To write it anyway, add --no-verify.",
    };
    sentence.to_owned()
}
