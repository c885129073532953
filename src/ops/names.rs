//! The ops that tftui itself writes into a graph.

pub const CONST: &str = "Const";
pub const IDENTITY: &str = "Identity";
pub const IDENTITY_N: &str = "IdentityN";
pub const NO_OP: &str = "NoOp";
pub const PLACEHOLDER: &str = "Placeholder";
