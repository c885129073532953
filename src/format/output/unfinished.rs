//! A file that is still being written, and that leaves nothing behind if the program ends first.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::{NamedTempFile, TempPath};

pub enum Unfinished {
    /// In no folder yet, so even a kill leaves no trace.
    #[cfg(target_os = "linux")]
    Nameless(File),
    /// Under a hidden name, where the system or the file system has no nameless files.
    Hidden(NamedTempFile, signals::Guard),
}

fn under_hidden_name<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".tftui-").suffix(".part").make_in(folder, make)
}

impl Unfinished {
    pub fn create(folder: &Path) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(file) = nameless::create(folder) {
            return Ok(Self::Nameless(file));
        }
        let file = under_hidden_name(folder, |path| File::create_new(path))?;
        let guard = signals::remove_on_signal(file.path());
        Ok(Self::Hidden(file, guard))
    }

    pub fn file(&self) -> &File {
        match self {
            #[cfg(target_os = "linux")]
            Self::Nameless(file) => file,
            Self::Hidden(file, _) => file.as_file(),
        }
    }

    /// The hidden name from which the whole file can be renamed.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn finish(self, folder: &Path) -> io::Result<TempPath> {
        self.file().sync_all()?;
        match self {
            #[cfg(target_os = "linux")]
            Self::Nameless(file) => Ok(under_hidden_name(folder, |path| nameless::link(&file, path))?.into_temp_path()),
            Self::Hidden(file, _guard) => Ok(file.into_temp_path()),
        }
    }
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::ffi::CString;
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;

    fn descriptor_path(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    pub fn create(folder: &Path) -> Option<File> {
        let file = File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder).ok()?;
        // Without /proc it could never be given a name.
        Path::new(&descriptor_path(&file)).exists().then_some(file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        let (from, to) = (CString::new(descriptor_path(file))?, CString::new(path.as_os_str().as_bytes())?);
        // SAFETY: both strings end in NUL and outlive the call.
        match unsafe {
            libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

#[cfg(unix)]
mod signals {
    use std::ffi::{CString, c_char, c_int};
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;
    use std::ptr::{null, null_mut};
    use std::sync::atomic::AtomicPtr;
    use std::sync::atomic::Ordering::SeqCst;

    /// Whoever swaps the string out owns it.
    static PENDING: AtomicPtr<c_char> = AtomicPtr::new(null_mut());

    pub struct Guard;

    extern "C" fn on_signal(signal: c_int) {
        let path = PENDING.swap(null_mut(), SeqCst);
        // SAFETY: only plain system calls are made, on a string that nobody else can free now.
        unsafe {
            if !path.is_null() {
                libc::unlink(path);
            }
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }

    /// A signal that is ignored, as under `nohup`, or that the explorer handles, is left as it is.
    pub fn remove_on_signal(path: &Path) -> Guard {
        replace_pending(CString::new(path.as_os_str().as_bytes()).map_or(null_mut(), CString::into_raw));
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGXFSZ] {
            // SAFETY: a zeroed `sigaction` is valid, and the handler has the signature that `signal` asks for.
            unsafe {
                let mut current: libc::sigaction = std::mem::zeroed();
                if libc::sigaction(signal, null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_DFL {
                    libc::signal(signal, on_signal as *const () as libc::sighandler_t);
                }
            }
        }
        Guard
    }

    fn replace_pending(path: *mut c_char) {
        let before = PENDING.swap(path, SeqCst);
        if !before.is_null() {
            // SAFETY: it came from `into_raw`, and has just been swapped out.
            drop(unsafe { CString::from_raw(before) });
        }
    }

    impl Drop for Guard {
        fn drop(&mut self) {
            replace_pending(null_mut());
        }
    }
}

#[cfg(not(unix))]
mod signals {
    pub struct Guard;

    pub fn remove_on_signal(_: &std::path::Path) -> Guard {
        Guard
    }
}
