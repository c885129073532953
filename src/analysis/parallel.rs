//! Working out an answer on the other core. This is no job for rayon, whose workers could take up a task that waits for
//! the very cache that they are filling.

use std::ops::Range;

/// From this many nodes, a walk over them takes much longer than starting a thread.
pub(super) const MANY_NODES: usize = 50_000;

/// Returns once both are done. `ahead` only fills a cache, so nothing is lost if no thread can be had for it.
pub(super) fn beside<T>(ahead: impl FnOnce() + Send, work: impl FnOnce() -> T) -> T {
    let (mut ahead, mut work, mut result) = (Some(ahead), Some(work), None);
    both(&mut || _ = ahead.take().map(|ahead| ahead()), &mut || result = work.take().map(|work| work()));
    result.expect("`both` has run the work")
}

/// The results of both, the first from the other core if `is_long` says that the work pays for a thread.
pub(super) fn pair<A: Send, B>(is_long: bool, aside: impl Fn() -> A + Sync, work: impl FnOnce() -> B) -> (A, B) {
    let mut first = None;
    let second = if is_long { beside(|| first = Some(aside()), work) } else { work() };
    (first.unwrap_or_else(aside), second)
}

/// Not generic, since the code that starts a thread is long.
fn both(ahead: &mut (dyn FnMut() + Send), work: &mut dyn FnMut()) {
    std::thread::scope(|threads| {
        let _ = std::thread::Builder::new().spawn_scoped(threads, ahead);
        work();
    });
}

/// `work(0..count)`, with half of it on the other core if there are at least `least` items to pay for a thread.
pub(super) fn in_halves<T: Send>(count: usize, least: usize, work: &(dyn Fn(Range<usize>) -> Vec<T> + Sync)) -> Vec<T> {
    if count < least {
        return work(0..count);
    }
    let (mut second, mut first) = pair(true, || work(count / 2..count), || work(0..count / 2));
    first.append(&mut second);
    first
}
