//! Sorting with one copy of the algorithm. The standard sorts are compiled anew for each closure, several kilobytes at a
//! time, so they are kept for the lists that can be as long as a large graph.

use std::cmp::Ordering;

/// Each of these is stable, as its namesake among a slice's `sort` methods is.
pub trait Arrange<T> {
    fn arrange(&mut self)
    where
        T: Ord,
    {
        self.arrange_by(T::cmp);
    }

    fn arrange_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// Each key is worked out once.
    fn arrange_by_key<Key: Ord>(&mut self, key: impl FnMut(&T) -> Key);
}

impl<T> Arrange<T> for [T] {
    fn arrange_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let order = order_by(self.len(), &|a, b| compare(&self[a], &self[b]));
        permute(order, &mut |a, b| self.swap(a, b));
    }

    fn arrange_by_key<Key: Ord>(&mut self, key: impl FnMut(&T) -> Key) {
        let keys: Vec<_> = self.iter().map(key).collect();
        permute(order_by(keys.len(), &|a, b| keys[a].cmp(&keys[b])), &mut |a, b| self.swap(a, b));
    }
}

/// The indices below `count` in ascending order of what they stand for. Ties keep their order.
#[inline(never)]
pub fn order_by(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    order.sort_by(|&a, &b| compare(a, b));
    order
}

/// Follows each cycle of `order`, and marks a place as done by pointing it at itself.
#[inline(never)]
fn permute(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut place = start;
        loop {
            let from = std::mem::replace(&mut order[place], place);
            if from == start || from == place {
                break;
            }
            swap(place, from);
            place = from;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_agrees_with_the_standard_stable_sort(items: Vec<(u8, u16)>) {
            let (mut expected, mut by_key, mut by_order) = (items.clone(), items.clone(), items);
            expected.sort_by_key(|item| item.0 % 8);
            by_key.arrange_by_key(|item| item.0 % 8);
            by_order.arrange_by(|a, b| (a.0 % 8).cmp(&(b.0 % 8)));
            prop_assert_eq!((&by_key, &by_order), (&expected, &expected));
        }
    }
}
