//! Giving back pages, so that a scan of a large file stays small in memory.

/// If `bytes` are part of a mapped file, takes their pages out of this process's memory. They stay in the page cache, and
/// come back when they are read again.
#[cfg(unix)]
pub fn release_pages(bytes: &[u8]) {
    /// For fewer bytes, the system call costs more than the memory is worth.
    const LEAST_RELEASED: usize = 64 << 10;
    if bytes.len() >= LEAST_RELEASED && super::truncation::is_ours(bytes.as_ptr().addr()) {
        let start = bytes.as_ptr().map_addr(|address| address & !(rustix::param::page_size() - 1));
        let length = bytes.as_ptr_range().end.addr() - start.addr();
        // SAFETY: the range lies in a read-only mapping of a file, which `bytes` keeps alive. Its content does not change.
        unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_DONTNEED) };
    }
}

#[cfg(not(unix))]
pub fn release_pages(_: &[u8]) {}

/// Gives back what has been freed, and from now on each large array as it is freed. glibc would keep them for the thread
/// that made them, and the walks over a large graph run on several.
pub fn release_free_heap() {
    // SAFETY: both take the allocator's own locks, and touch only memory that is free.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
        libc::malloc_trim(0);
    }
}
