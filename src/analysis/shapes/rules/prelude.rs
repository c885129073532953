//! What the tables are written with.

pub(super) use super::super::fact::{Content, Fact, Outputs};
pub(super) use super::context::Context;
pub(super) use super::rule::Rule::{self, Compute, Pattern};
pub(super) use super::rule::Table;
pub(super) use crate::operation::num::Num::{self, Known, Unknown};
pub(super) use crate::operation::{Checks, Operands};
