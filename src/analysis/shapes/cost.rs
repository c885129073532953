//! Counts of multiply-adds, which add up over nodes although the batch size may be open.

use std::fmt;

use serde::Serialize;

use crate::operation::num::Num;
use crate::text::{compact, counted};

/// `fixed + per_example * batch size`, over the convolutions and matrix products whose sizes are known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct MultiplyAdds {
    pub fixed: u64,
    pub per_example: u64,
    /// How many convolutions and products are left out, because a size is unknown or they are in somebody's own code.
    pub uncounted: u32,
    /// Some are in a loop whose trip count is unknown, and one iteration of it is counted.
    pub in_loop: bool,
}

impl MultiplyAdds {
    pub(super) fn of(count: Num) -> Self {
        match count {
            Num::Known(fixed @ 0..) => Self { fixed: fixed as u64, ..Self::default() },
            Num::Scaled(each, symbol) if symbol.is_batch() => Self { per_example: each as u64, ..Self::default() },
            _ => Self { uncounted: 1, ..Self::default() },
        }
    }

    pub fn is_zero(self) -> bool {
        self == Self::default()
    }

    /// With a batch of one where the batch is open.
    pub fn for_one_example(self) -> u64 {
        self.fixed.saturating_add(self.per_example)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            fixed: self.fixed.saturating_add(other.fixed),
            per_example: self.per_example.saturating_add(other.per_example),
            uncounted: self.uncounted.saturating_add(other.uncounted),
            in_loop: self.in_loop || other.in_loop,
        }
    }

    /// For work that a loop repeats. One iteration is counted if it is not known how many there are.
    pub(super) fn repeated(self, trip_count: Option<u64>) -> Self {
        let Some(count) = trip_count else { return Self { in_loop: !self.is_zero(), ..self } };
        Self { fixed: self.fixed.saturating_mul(count), per_example: self.per_example.saturating_mul(count), ..self }
    }

    /// Of two branches, the one that takes more for a single example.
    pub(super) fn costlier(self, other: Self) -> Self {
        let uncounted = self.uncounted.max(other.uncounted);
        Self { uncounted, ..std::cmp::max_by_key(self, other, |cost| cost.for_one_example()) }
    }
}

/// `3.27 M per example`, `at least 1.20 G (2 nodes not counted)`.
impl fmt::Display for MultiplyAdds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amount = match (self.per_example, self.fixed) {
            (0, 0) if self.uncounted > 0 => {
                return write!(out, "unknown ({} not counted)", counted(self.uncounted as usize, "node"));
            }
            (0, fixed) => compact(fixed),
            (each, 0) => format!("{} per example", compact(each)),
            (each, fixed) => format!("{} per example + {}", compact(each), compact(fixed)),
        };
        match self.uncounted {
            0 => out.write_str(&amount)?,
            nodes => write!(out, "at least {amount} ({} not counted)", counted(nodes as usize, "node"))?,
        }
        out.write_str(if self.in_loop { ", counting one iteration of each loop" } else { "" })
    }
}
