//! The one error type: what went wrong, and what the user can do about it.

use std::fmt;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Both parts may quote a model's strings, so whoever shows them escapes them first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// A lower-case clause with no full stop, so that context can be put before it.
    pub cause: String,
    /// Whole sentences.
    pub advice: Option<String>,
}

impl Error {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), advice: None }
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    /// Advises the three `names` that are closest to what was typed.
    pub fn suggest<'a>(self, typed: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        match &crate::closest::closest(typed, names)[..] {
            [] => self.advise("There are none to choose from."),
            [only] => self.advise(format!("The only one is {only}.")),
            several => self.advise(format!("The closest are {}.", several.join(", "))),
        }
    }

    /// Puts the thing that failed (a node, a tensor, an option) before the cause.
    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self { cause: format!("{subject}: {}", self.cause), ..self }
    }

    pub fn in_file(self, path: &Path) -> Self {
        self.about(path.display())
    }

    /// A failure of the operating system on `path`, with the usual remedy.
    pub fn io(path: &Path, error: &std::io::Error) -> Self {
        use std::io::ErrorKind::*;
        let text = error.to_string();
        let cause = text.split(" (os error").next().unwrap_or(&text).to_lowercase();
        let advice = match error.kind() {
            NotFound | NotADirectory => Some("Check the path."),
            PermissionDenied | ReadOnlyFilesystem => Some("Check its permissions, and those of its folder."),
            StorageFull | QuotaExceeded => Some("Free some space, or choose another disk."),
            _ => None,
        };
        Self { cause, advice: advice.map(str::to_owned) }.in_file(path)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.cause)?;
        self.advice.iter().try_for_each(|advice| write!(out, ". {advice}"))
    }
}

impl std::error::Error for Error {}
