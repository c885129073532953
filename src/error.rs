//! The one error type: what went wrong, and what the user can do about it.

use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// It is one pointer, since every `?` compiles to a copy of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

/// The cause and the advice may quote a model's strings, so whoever shows them escapes them first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Details {
    pub kind: ErrorKind,
    /// A lower-case clause with no full stop, so that context can be put before it.
    pub cause: String,
    /// Whole sentences, which hold in a command and in the explorer alike.
    pub advice: Option<String>,
    pub hints: Vec<Hint>,
    /// Whether [`Error::in_file`] has put a path before the cause.
    pub names_file: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// What was asked does not suit the model, as with an unknown name or a slice out of range.
    Request,
    /// The file is cut short, or breaks the rules of its format.
    Damaged,
    /// The file may be sound, but tftui does not read or do this.
    Unsupported,
    /// The system denies access, or tftui will not overwrite something.
    NotPermitted,
    /// The file may be sound, but it is past a bound on size or work.
    OverLimit,
    /// A file or a value is not there.
    Missing,
    /// Nobody wants the result any more.
    Stopped,
    /// Any other failure of the machine or of tftui.
    Internal,
}

/// Something that the user can tell tftui to get past an error. The commands word it as a flag, in `cli/hints.rs`, and
/// the explorer as a key, in `tui/hints.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    NameCheckpoint,
    AcceptInitialValues,
    /// Read the checkpoint's key in place of the node that has the same name.
    ReadKey,
    /// Several models are there.
    ChooseModel,
    ChooseFunction,
    ChooseSignature,
    ChooseOutputs,
    CutAtInputs,
    Overwrite,
    UsePartial,
    Reload,
    RaiseMemoryLimit,
    RaiseIterationLimit,
    KeepGoing,
    Optimize,
    SkipVerifying,
}

const FETCH_AGAIN: &str = "Copy or download it again.";

impl Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl Error {
    #[cold]
    #[inline(never)]
    fn of(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, cause: cause.into(), advice: None, hints: Vec::new(), names_file: false }))
    }

    /// An error of the kind [`ErrorKind::Request`]. A fault of the file has a constructor of its own.
    pub fn new(cause: impl Into<String>) -> Self {
        Self::of(ErrorKind::Request, cause)
    }

    /// Comes with the advice to fetch the file again, which [`Error::advise`] replaces.
    pub fn damaged(cause: impl Into<String>) -> Self {
        Self::of(ErrorKind::Damaged, cause).advise(FETCH_AGAIN)
    }

    pub fn unsupported(cause: impl Into<String>) -> Self {
        Self::of(ErrorKind::Unsupported, cause)
    }

    pub fn not_permitted(cause: impl Into<String>) -> Self {
        Self::of(ErrorKind::NotPermitted, cause)
    }

    pub fn over_limit(cause: impl Into<String>) -> Self {
        Self::of(ErrorKind::OverLimit, cause)
    }

    pub fn missing(cause: impl Into<String>) -> Self {
        Self::of(ErrorKind::Missing, cause)
    }

    pub fn internal(cause: impl Into<String>) -> Self {
        Self::of(ErrorKind::Internal, cause)
    }

    pub fn stopped() -> Self {
        Self::of(ErrorKind::Stopped, "stopped")
    }

    pub fn advise(mut self, advice: impl Into<String>) -> Self {
        self.advice = Some(advice.into());
        self
    }

    pub fn hint(mut self, hint: Hint) -> Self {
        self.hints.push(hint);
        self
    }

    /// Advises the three `names` that are closest to what was typed.
    pub fn suggest<'a>(self, typed: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        self.advise_among(&crate::closest::closest(typed, names))
    }

    fn advise_among(self, closest: &[&str]) -> Self {
        match closest {
            [] => self.advise("There are none to choose from."),
            [only] => self.advise(format!("The only one is {only}.")),
            several => self.advise(format!("The closest are {}.", several.join(", "))),
        }
    }

    /// Puts the thing that failed (a node, a tensor, an option) before the cause.
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.cause = format!("{subject}: {}", self.cause);
        self
    }

    pub fn in_file(mut self, path: &Path) -> Self {
        self.names_file = true;
        self.about(path.display())
    }

    /// A failure of the operating system on `path`, with the usual remedy.
    pub fn io(path: &Path, error: &io::Error) -> Self {
        use io::ErrorKind::*;
        let text = error.to_string();
        let cause = text.split(" (os error").next().unwrap_or(&text).to_lowercase();
        let error = match error.kind() {
            NotFound | NotADirectory => Self::missing(cause).advise("Check the path."),
            PermissionDenied | ReadOnlyFilesystem => {
                Self::not_permitted(cause).advise("Check its permissions, and those of its folder.")
            }
            StorageFull | QuotaExceeded => Self::over_limit(cause).advise("Free some space, or choose another disk."),
            FileTooLarge => Self::over_limit(cause).advise("Raise `ulimit -f`, or choose another disk."),
            OutOfMemory => Self::over_limit(cause).advise("Free some memory, or use a machine that has more."),
            _ => Self::internal(cause),
        };
        error.in_file(path)
    }

    /// The advice, and then each hint in the sentence that `word` has for it.
    pub fn remedy(&self, word: impl Fn(Hint) -> String) -> Option<String> {
        let sentences: Vec<_> = self.advice.iter().cloned().chain(self.hints.iter().copied().map(word)).collect();
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

/// Leaves out the hints, which only a front end can word.
impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.cause)?;
        self.advice.iter().try_for_each(|advice| write!(out, ". {advice}"))
    }
}

impl std::error::Error for Error {}
