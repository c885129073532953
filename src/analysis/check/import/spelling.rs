//! How TensorFlow wants the names of nodes and devices spelled.

pub const NAME_RULE: &str = "A name has letters, digits and . _ / - and starts with a letter, a digit or a dot";

/// A `>` joins several such names into one.
pub fn is_valid_name(name: &str) -> bool {
    name.split('>').all(|part| part.starts_with(may_start_name) && part.chars().all(may_be_in_name))
}

/// A node in a function may also start with `_`, as the runtime's own nodes do.
pub fn is_valid_in_function(name: &str) -> bool {
    name.strip_prefix('_').map_or_else(|| is_valid_name(name), |rest| is_valid_name(&format!("t{rest}")))
}

/// The nearest name that TensorFlow accepts for a node.
pub fn nearest_valid_name(wanted: &str) -> String {
    if is_valid_name(wanted) {
        return wanted.to_owned();
    }
    let name = wanted.replace(|letter| !may_be_in_name(letter), "_");
    if name.starts_with(may_start_name) { name } else { format!("t{name}") }
}

fn may_start_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '.'
}

fn may_be_in_name(letter: char) -> bool {
    may_start_name(letter) || matches!(letter, '_' | '/' | '-')
}

/// Such as `/job:ps/replica:0/task:1/device:GPU:0` or `/gpu:0`, with any part left out.
pub fn is_valid_device(device: &str) -> bool {
    let is_index = |index: &str| index == "*" || index.parse::<i64>().is_ok();
    let is_built_in = |kind: &str| ["CPU", "GPU", "TPU", "EPU", "CUSTOM"].contains(&&*kind.to_ascii_uppercase());
    device.split('/').all(|part| match part.split(':').collect::<Vec<_>>()[..] {
        ["", ..] | ["job", _] => true,
        ["replica" | "task", index] | ["device", _, index] => is_index(index),
        [kind] => is_built_in(kind),
        [kind, index] => is_built_in(kind) && is_index(index),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdicts are those of TensorFlow 2.22's `import_graph_def`.
    #[test]
    fn names_and_devices_are_judged_as_tensorflow_does() {
        assert!(["a>b", "a-b", ".a", "a/", "a//b"].into_iter().all(is_valid_name));
        for name in ["", "_a", "a>", "a>_b", "a>>b", "a\\b", "/a", "a:0", "-a", "a b"] {
            assert!(!is_valid_name(name) && is_valid_name(&nearest_valid_name(name)), "{name}");
        }
        assert!(["", "gpu", "GPU:0", "/job:ps/task:1", "/device:CPU:*"].into_iter().all(is_valid_device));
        assert!(!["foo", "/gpu:x", "/job:a/bad:1", "/device:GPU"].into_iter().any(is_valid_device));
    }
}
