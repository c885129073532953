//! A mapped file that another program cuts short. Reading past its new end raises `SIGBUS`.
//!
//! Windows does not let a mapped file be truncated, so there the mappings are only listed.

#![cfg_attr(not(unix), allow(unused))]

use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use memmap2::Mmap;

static SURVIVES: AtomicBool = AtomicBool::new(false);
static FAULTS: AtomicUsize = AtomicUsize::new(0);
static FIRST_SLOT: Slot = Slot::free();

/// By default, reading past the end of a truncated file ends the program with a message and status 2. After this
/// call it reads zeros instead, and [`truncation_faults`] counts it.
pub fn survive_truncation() {
    SURVIVES.store(true, SeqCst);
}

pub fn truncation_faults() -> usize {
    FAULTS.load(SeqCst)
}

/// The addresses of one mapping. A signal handler may take no lock, so the slots form a list that only grows, and a
/// free one is used again.
struct Slot {
    /// Zero while the slot is free.
    start: AtomicUsize,
    length: AtomicUsize,
    next: OnceLock<Box<Slot>>,
}

impl Slot {
    const fn free() -> Self {
        Self { start: AtomicUsize::new(0), length: AtomicUsize::new(0), next: OnceLock::new() }
    }
}

pub(super) fn is_ours(address: usize) -> bool {
    let mut slots = std::iter::successors(Some(&FIRST_SLOT), |slot| slot.next.get().map(Box::as_ref));
    slots.any(|slot| {
        let (start, length) = (slot.start.load(SeqCst), slot.length.load(SeqCst));
        // Reading the start again shows that the length is that of the same mapping.
        address.wrapping_sub(start) < length && start != 0 && slot.start.load(SeqCst) == start
    })
}

/// A mapping of a file that the handler knows as one of ours.
pub struct Guarded {
    mapping: Mmap,
    slot: &'static Slot,
}

impl Guarded {
    pub fn new(mapping: Mmap) -> Self {
        let mut slot = &FIRST_SLOT;
        while slot.start.compare_exchange(0, mapping.as_ptr().addr(), SeqCst, SeqCst).is_err() {
            slot = slot.next.get_or_init(|| Box::new(Slot::free()));
        }
        slot.length.store(mapping.len(), SeqCst);
        Self { mapping, slot }
    }
}

impl AsRef<[u8]> for Guarded {
    fn as_ref(&self) -> &[u8] {
        &self.mapping
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        self.slot.length.store(0, SeqCst);
        self.slot.start.store(0, SeqCst);
    }
}

#[cfg(unix)]
pub(super) use handler::install;

#[cfg(unix)]
mod handler {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;

    use super::*;

    const MESSAGE: &[u8] =
        b"error: a file of the model was cut short while it was being read. Run the command again.\n";

    /// The action that ours replaced, and the size of a page.
    static SETUP: OnceLock<(libc::sigaction, usize)> = OnceLock::new();

    pub fn install() {
        // SAFETY: a zeroed `sigaction` is valid, and the handler has the signature that `SA_SIGINFO` asks for.
        SETUP.get_or_init(|| unsafe {
            let (mut ours, mut previous): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            ours.sa_sigaction = on_bus_error as *const () as usize;
            ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGBUS, &ours, &mut previous);
            (previous, rustix::param::page_size())
        });
    }

    extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel passes a valid `info`, and only plain system calls are made. A page is replaced only if
        // it lies in one of our read-only mappings, whose owner unmaps it along with the rest.
        unsafe {
            let is_fault = matches!((*info).si_code, libc::BUS_ADRALN | libc::BUS_ADRERR | libc::BUS_OBJERR);
            let Some((previous, page)) = SETUP.get().filter(|_| is_fault) else {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
                return;
            };
            let address = (*info).si_addr();
            if !is_ours(address.addr()) {
                // The instruction runs again, and its fault goes to the handler that was there before.
                libc::sigaction(signal, previous, null_mut());
                return;
            }
            FAULTS.fetch_add(1, SeqCst);
            let start = address.map_addr(|address| address & !(page - 1));
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
            if !SURVIVES.load(SeqCst) || libc::mmap(start, *page, libc::PROT_READ, flags, -1, 0) == libc::MAP_FAILED {
                libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
                libc::_exit(2);
            }
        }
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn only_an_address_within_a_guarded_mapping_is_ours() {
            let map = || memmap2::MmapMut::map_anon(100).unwrap().make_read_only().unwrap();
            let (guarded, foreign) = ([Guarded::new(map()), Guarded::new(map())], map());
            for start in guarded.iter().map(|mapping| mapping.as_ref().as_ptr().addr()) {
                assert_eq!([start, start + 99, start + 100].map(is_ours), [true, true, false]);
            }
            assert!(!is_ours(foreign.as_ptr().addr()) && !is_ours(0));
        }
    }
}
