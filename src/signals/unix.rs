//! The thread that waits for signals.

use std::ffi::c_int;
use std::{mem, ptr, thread};

use rustix::process::{Resource, Signal, getrlimit, kill_current_process_group};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, raise};

use super::hooks::{self, Moment, uninterrupted};
use super::truncation;

/// If the system has no thread or descriptor to spare, signals keep their usual effect.
pub fn install() {
    truncation::install();
    let Ok(mut signals) = Signals::new::<_, c_int>([]) else { return };
    let handle = signals.handle();
    if thread::Builder::new().spawn(move || signals.forever().for_each(act_on)).is_err() {
        return;
    }
    for signal in [SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGXFSZ] {
        // One that is ignored, as under `nohup`, stays so.
        if swap_action(signal, None).sa_sigaction != libc::SIG_IGN {
            let _ = handle.add_signal(signal);
        }
    }
}

/// Stops the whole process group, as the terminal would on Ctrl-Z. Returns when the shell lets the program go on.
pub fn suspend() {
    stop_by(|| _ = kill_current_process_group(Signal::TSTP));
}

fn act_on(signal: c_int) {
    match signal {
        SIGCONT => hooks::run(Moment::Resume),
        SIGTSTP => stop_by(|| _ = raise(SIGTSTP)),
        // A write of ours has passed `ulimit -f`. It fails too, and is reported like any other failure to write.
        SIGXFSZ if getrlimit(Resource::Fsize).current.is_some() => {}
        _ => uninterrupted(|| {
            hooks::run(Moment::Exit);
            let _ = emulate_default_handler(signal);
        }),
    }
}

/// `send` sends a real `SIGTSTP`, which the system drops if there is no shell to resume the program. `SIGSTOP` would
/// leave it stopped for good.
fn stop_by(send: impl FnOnce()) {
    uninterrupted(|| {
        hooks::run(Moment::Suspend);
        let ours = swap_action(SIGTSTP, Some(&default_action()));
        send();
        swap_action(SIGTSTP, Some(&ours));
        hooks::run(Moment::Resume);
    });
}

fn default_action() -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, which means `SIG_DFL` with no flags.
    unsafe { mem::zeroed() }
}

/// Returns the signal's action. `new` must be the default, or one that this function returned for that signal.
fn swap_action(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    let mut old = default_action();
    // SAFETY: both pointers are valid or null, and no handler is set that was not set before.
    unsafe { libc::sigaction(signal, new.map_or(ptr::null(), ptr::from_ref), &mut old) };
    old
}
