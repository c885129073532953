//! How a command that was carried out ended.

/// As with grep and diff, a finding is exit status 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Fine,
    Finding,
}
