//! The one stable sort. Each use of the standard library's is compiled anew, to several kilobytes.

use std::cmp::Ordering;

/// The indices below `count` in ascending order of what they stand for. Ties keep their order.
#[inline(never)]
pub fn by(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    order.sort_by(|&one, &other| compare(one, other));
    order
}
