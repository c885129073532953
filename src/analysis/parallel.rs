//! Working out an answer on the other core.

/// Returns once both are done. `ahead` only fills a cache, so nothing is lost if no thread can be had for it. This is no
/// job for rayon, whose workers could take up a task that waits for the very cache that they are filling.
pub(super) fn beside<T>(ahead: impl FnOnce() + Send, work: impl FnOnce() -> T) -> T {
    std::thread::scope(|threads| {
        let _ = std::thread::Builder::new().spawn_scoped(threads, ahead);
        work()
    })
}
