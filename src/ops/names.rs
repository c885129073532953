//! The ops that tftui itself writes into a graph.

pub const CONST: &str = "Const";
pub const IDENTITY: &str = "Identity";
pub const IDENTITY_N: &str = "IdentityN";
pub const NO_OP: &str = "NoOp";
pub const PLACEHOLDER: &str = "Placeholder";
pub const STATEFUL_CALL: &str = "StatefulPartitionedCall";
pub const REFERENCE_IDENTITY: &str = "RefIdentity";
pub const MULTIPLY: &str = "Mul";
pub const BIAS_ADD: &str = "BiasAdd";
pub const FILL_TABLE: &str = "LookupTableImportV2";
/// For the tables of TensorFlow before 1.2, whose handles are references.
pub const FILL_OLD_TABLE: &str = "LookupTableImport";
pub const GATHER: &str = "GatherV2";

/// The op that does to a constant what `op` does to a variable's handle, and its attribute for the constant's dtype.
pub fn for_constant(op: &str) -> Option<(&'static str, &'static str)> {
    match op {
        "ReadVariableOp" => Some((IDENTITY, "T")),
        "ResourceGather" => Some((GATHER, "Tparams")),
        "ResourceGatherNd" => Some(("GatherNd", "Tparams")),
        "VariableShape" => Some(("Shape", "T")),
        _ => None,
    }
}

/// The op that routes a value as `op` routes a reference to a variable.
pub fn without_references(op: &str) -> Option<&str> {
    op.strip_prefix("Ref")
        .filter(|plain| ["Identity", "Switch", "Merge", "Enter", "Exit", "NextIteration"].contains(plain))
}
