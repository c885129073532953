//! TensorFlow's ops. Their signatures are in `assets/ops.pbtxt`.

use super::row::{Row, row};
use super::traits::Trait::*;

pub const ROWS: &[Row] = &[
    // Where values come from.
    row("Const HostConst", &[Constant]),
    row("Variable", &[Variable, ShapeIsOptional]),
    row("VariableV2", &[Variable]),
    row("VarHandleOp", &[Variable, Handle]),
    row("Placeholder PlaceholderV2", &[Placeholder]),
    row("PlaceholderWithDefault", &[Placeholder, HasDefault]),
    row("QueueDequeue* IteratorGetNext*", &[Dequeues]),
    // Passing a value on.
    row("Identity", &[Identity, Forwards, Spliced]),
    row("RefIdentity", &[Identity, Forwards]),
    row("IdentityN", &[IdentityN]),
    row("StopGradient", &[Forwards, Spliced]),
    row("Snapshot PreventGradient EnsureShape", &[Forwards]),
    row("CheckNumerics", &[Forwards, ChecksNumerics]),
    row("ReadVariableOp", &[Forwards, ReadsVariable]),
    row("NoOp", &[NoOp]),
    // Functions.
    row("PartitionedCall StatefulPartitionedCall", &[Call]),
    row("If StatelessIf Case StatelessCase", &[Branch]),
    row("While StatelessWhile", &[Loop]),
    // TensorFlow 1's control flow.
    row("Switch RefSwitch", &[Switch, Forwards]),
    row("Merge RefMerge", &[Merge]),
    row("Enter RefEnter", &[Enter, Forwards]),
    row("Exit RefExit", &[Exit, Forwards]),
    row("NextIteration RefNextIteration", &[NextIteration]),
    // State.
    row("Assign AssignVariableOp", &[Assigns]),
    row("Restore", &[Restores]),
    row("RestoreV2 RestoreSlice", &[Restores]),
    row("HashTable HashTableV2", &[Table, FixedTable]),
    row("Mutable*HashTable*", &[Table]),
    row("InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2", &[FillsTableFromTensors]),
    row("InitializeTableFromTextFile* InitializeTableFromDataset", &[FillsTableFromOutside]),
];
