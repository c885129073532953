//! The numbers of the fields of a graph that are read and written without decoding their message.

pub const GRAPH_NODE: u32 = 1;
pub const GRAPH_LIBRARY: u32 = 2;
pub const GRAPH_VERSIONS: u32 = 4;

pub const NODE_NAME: u32 = 1;
pub const NODE_OP: u32 = 2;
pub const NODE_INPUT: u32 = 3;
pub const NODE_DEVICE: u32 = 4;
pub const NODE_ATTR: u32 = 5;
pub const NODE_FULL_TYPE: u32 = 7;

pub const VALUE_LIST: u32 = 1;
pub const VALUE_TENSOR: u32 = 8;
pub const VALUE_FUNC: u32 = 10;

pub const LIST_STRING: u32 = 2;
pub const LIST_SHAPE: u32 = 7;
pub const LIST_FUNC: u32 = 9;

pub const LIBRARY_FUNCTION: u32 = 1;
pub const LIBRARY_GRADIENT: u32 = 2;
pub const LIBRARY_REGISTERED_GRADIENT: u32 = 3;

pub const FUNCTION_SIGNATURE: u32 = 1;
pub const FUNCTION_NODE: u32 = 3;
pub const FUNCTION_RET: u32 = 4;
pub const FUNCTION_ATTR: u32 = 5;
pub const FUNCTION_CONTROL_RET: u32 = 6;
pub const FUNCTION_ARG_ATTR: u32 = 7;
pub const FUNCTION_RESOURCE_ARG_ID: u32 = 8;
