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
    row("Identity", &[Identity, Forwards, Spliced, ForwardsAnyType]),
    row("RefIdentity", &[Identity, Forwards]),
    row("IdentityN", &[IdentityN]),
    row("StopGradient", &[Forwards, Spliced, ForwardsAnyType]),
    row("Snapshot", &[Forwards, ForwardsAnyType]),
    row("PreventGradient EnsureShape", &[Forwards]),
    row("CheckNumerics", &[Forwards, ChecksNumerics]),
    row("ReadVariableOp", &[Forwards, ReadsVariable, InspectsVariable]),
    row("NoOp", &[NoOp]),
    // What freezing asks.
    row("ResourceGather* VariableShape*", &[InspectsVariable]),
    row("VarIsInitializedOp* IsVariableInitialized*", &[TestsInitialization]),
    row("Assign* Scatter*Update Scatter*Add Scatter*Sub ResourceScatter* *Apply* *CountUpTo", &[WritesVariable]),
    row("ScatterMul* ScatterDiv* Scatter*Min Scatter*Max *SliceAssign", &[WritesVariable]),
    row("*Iterator* *Queue* *Reader* Mutex*", &[StartsEmpty]),
    // Reaching outside the graph.
    row("ReadFile *MatchingFiles* ImmutableConst RecordInput Skipgram FileSystemSetConfiguration", &[ReadsFiles]),
    row("TFRecord* TextLine* FixedLengthRecord* WholeFileReader* *LMDB* *CSVDataset* *SqlDataset", &[ReadsFiles]),
    row("LoadDataset LoadAndRemapMatrix GenerateVocabRemapping InitializeTableFromText*", &[ReadsFiles]),
    row("Snapshot*Reader *SnapshotChunk* DTensorRestoreV2", &[ReadsFiles]),
    row("WriteFile *DatasetToTFRecord SaveDataset* SnapshotDataset SnapshotDatasetV2", &[WritesFiles]),
    row("CreateSummary*Writer CalibrationStatisticsSaver", &[WritesFiles]),
    row("Save SaveV2 SaveSlices MergeV2Checkpoints", &[Saves]),
    row("Rpc* TryRpc DataServiceDataset* RegisterDataset* DistributedSave", &[UsesNetwork]),
    row("PyFunc* EagerPyFunc*", &[RunsPython]),
    // How a classifier ends.
    row("MatMul BiasAdd Add AddV2 Conv2D", &[EndsLinearLayer]),
    row("Softmax Sigmoid", &[GivesProbabilities]),
    row("ArgMax TopK TopKV2", &[Chooses]),
    row("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits CTCLoss CTCLossV2", &[ScoresLogits]),
    row("Reshape Squeeze ExpandDims", &[Reshapes]),
    row("Cast Dequantize", &[Requantizes]),
    row("Shape ShapeN Size Rank", &[ReadsShape]),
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
