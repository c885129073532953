//! The order in which people expect names.

use std::cmp::Ordering;

/// Compares runs of digits as numbers and letters without their case. Only equal names are equal.
pub fn natural_order(left: &str, right: &str) -> Ordering {
    let (mut ours, mut theirs) = (left.as_bytes(), right.as_bytes());
    while let (Some(a), Some(b)) = (ours.first(), theirs.first()) {
        let order = if a.is_ascii_digit() && b.is_ascii_digit() {
            let (a, b) = (take_number(&mut ours), take_number(&mut theirs));
            a.len().cmp(&b.len()).then_with(|| a.cmp(b))
        } else {
            (ours, theirs) = (&ours[1..], &theirs[1..]);
            a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase())
        };
        if order.is_ne() {
            return order;
        }
    }
    ours.len().cmp(&theirs.len()).then_with(|| left.cmp(right))
}

/// Removes the leading digits, and returns them without leading zeros.
fn take_number<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    *text = rest;
    &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_any_length_sort_by_value() {
        let sorted = ["a", "a01", "a1", "a2", "A10", "a99999999999999999999999", "a_1", "B"];
        let mut names = sorted;
        names.reverse();
        names.sort_by(|a, b| natural_order(a, b));
        assert_eq!(names, sorted);
    }
}
