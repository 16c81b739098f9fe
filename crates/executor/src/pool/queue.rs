//! The queue of jobs: first in, first out, and of any length.
//!
//! Jobs pass through a lock-free [`Ring`]. When its next slot is not free, usually because it is full,
//! it is *closed*, and further jobs wait in the *overflow*, behind a lock. Whoever then finds the ring
//! empty refills it from the overflow, and reopens it once the overflow is empty. So every job in the
//! ring is older than every job in the overflow, and memory follows what is queued.
//!
//! A pusher that loses its core between taking a slot and filling it holds up the jobs behind that
//! slot until it runs again.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::raw::Ring;
use crate::sync::{AtomicBool, Mutex, lock, pause, thread};

/// Enough for the default queue and its threads, in 80 KiB. Models use the least, so that they
/// reach the overflow.
const MAX_RING: usize = if cfg!(all(test, loom)) { 2 } else { 2048 };
/// The overflow is allocated and freed this many jobs at a time.
const BLOCK: usize = if cfg!(all(test, loom)) { 2 } else { 512 };
/// A refill stops after a ring's worth, or quick poppers could keep it in the lock for a whole backlog.
const BLOCKS_IN_REFILL: usize = MAX_RING / BLOCK;
/// How often [`Queue::pop`] yields to a thread that is halfway through a push, before it pauses.
const MAX_YIELDS: u32 = if cfg!(all(test, loom)) { 0 } else { 100 };
const PAUSE: Duration = Duration::from_micros(50);

pub(super) struct Queue<T> {
    ring: Ring<T>,
    /// Whether the ring is closed. The ring knows that too, but on the cache line that pushers write.
    has_overflow: AtomicBool,
    /// Blocks of jobs, none of them empty. The ring is closed and reopened under this lock.
    overflow: CachePadded<Mutex<VecDeque<VecDeque<T>>>>,
}

impl<T> Queue<T> {
    pub(super) fn new(usual_length: usize) -> Self {
        Self {
            ring: Ring::new(usual_length.min(MAX_RING)),
            has_overflow: AtomicBool::new(false),
            overflow: Mutex::new(VecDeque::new()).into(),
        }
    }

    #[inline]
    pub(super) fn push(&self, job: T) {
        if let Err(job) = self.ring.push(job) {
            self.push_to_overflow(job);
        }
    }

    #[cold]
    fn push_to_overflow(&self, job: T) {
        let mut overflow = lock(&self.overflow);
        // The ring may have been reopened while this thread waited for the lock.
        let Err(job) = self.ring.push(job) else {
            return;
        };
        if overflow.is_empty() {
            self.ring.close();
            self.has_overflow.store(true, Relaxed);
        }
        match overflow.back_mut() {
            Some(block) if block.len() < BLOCK => block.push_back(job),
            _ => {
                let mut block = VecDeque::with_capacity(BLOCK);
                block.push_back(job);
                overflow.push_back(block);
            }
        }
    }

    /// Takes the oldest job if that is quick. It does not read the tail, which every push writes, so a
    /// worker can spin on it. But it may miss a job that is being pushed.
    #[inline]
    pub(super) fn try_pop(&self) -> Option<T> {
        match self.ring.pop() {
            None if self.has_overflow.load(Relaxed) => self.pop_from_overflow(),
            job => job,
        }
    }

    /// Takes the oldest job. `None` only if the queue is empty.
    pub(super) fn pop(&self) -> Option<T> {
        let mut yields_left = MAX_YIELDS;
        loop {
            let job = self.try_pop();
            if job.is_some() || self.is_empty() {
                return job;
            }
            // Another thread is halfway through a push or a refill. It may need this core.
            if yields_left > 0 {
                yields_left -= 1;
                thread::yield_now();
            } else {
                pause(PAUSE);
            }
        }
    }

    #[cold]
    fn pop_from_overflow(&self) -> Option<T> {
        let mut overflow = lock(&self.overflow);
        if self.ring.len() > 0 {
            drop(overflow);
            return self.ring.pop();
        }
        let oldest = overflow.front_mut()?.pop_front();
        for _ in 0..BLOCKS_IN_REFILL {
            while let Some(job) = overflow[0].pop_front() {
                if let Err(job) = self.ring.push_even_if_closed(job) {
                    overflow[0].push_front(job);
                    return oldest;
                }
            }
            overflow.pop_front();
            if overflow.is_empty() {
                overflow.shrink_to(BLOCKS_IN_REFILL);
                self.has_overflow.store(false, Relaxed);
                self.ring.reopen();
                break;
            }
        }
        oldest
    }

    /// It counts a job from the moment that its pusher takes a slot or closes the ring. Both of
    /// those and this read are `SeqCst`, as the wake-up protocol in [`super::idle`] needs. A later
    /// push to the overflow is ordered after that close by the lock.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.ring.is_open_and_empty()
    }

    pub(super) fn len(&self) -> usize {
        let overflow = lock(&self.overflow);
        // Only the first and the last block can be partly filled.
        let in_overflow = match (overflow.front(), overflow.len()) {
            (Some(first), blocks @ 2..) => {
                first.len() + (blocks - 2) * BLOCK + overflow[blocks - 1].len()
            }
            (only, _) => only.map_or(0, VecDeque::len),
        };
        self.ring.len() + in_overflow
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn it_behaves_like_a_deque_through_overflows_and_refills() {
        let mut random = fastrand::Rng::with_seed(31);
        for size in [1, 8, 1024] {
            let (queue, mut expected, mut next) = (Queue::new(size), VecDeque::new(), 0..);
            for _ in 0..if cfg!(miri) { 3 } else { 100 } {
                for job in next.by_ref().take(random.usize(..4 * BLOCK)) {
                    queue.push(job);
                    expected.push_back(job);
                }
                for _ in 0..random.usize(..5 * BLOCK) {
                    assert_eq!(queue.len(), expected.len());
                    assert_eq!(queue.is_empty(), expected.is_empty());
                    assert_eq!(queue.pop(), expected.pop_front());
                }
            }
        }
    }

    #[test]
    fn threads_see_each_pushers_jobs_in_order_and_each_job_once() {
        const EACH: usize = if cfg!(miri) { 30 } else { 20_000 };
        let queue = &Queue::new(4);
        let pop = || {
            let jobs = Vec::from_iter(std::iter::repeat_with(|| queue.pop()).flatten().take(EACH));
            let from = |pusher| jobs.iter().filter(move |(from, _)| *from == pusher);
            assert!((0..3).all(|pusher| from(pusher).is_sorted()));
            jobs
        };
        let mut all = thread::scope(|scope| {
            for pusher in 0..3 {
                scope.spawn(move || (0..EACH).for_each(|job| queue.push((pusher, job))));
            }
            [(); 3]
                .map(|()| scope.spawn(pop))
                .map(|jobs| jobs.join().unwrap())
                .concat()
        });
        all.sort_unstable();
        all.dedup();
        assert_eq!(all.len(), 3 * EACH);
    }

    #[test]
    fn dropping_it_drops_its_jobs() {
        let (queue, job) = (Queue::new(2), Arc::new(()));
        (0..5).for_each(|_| queue.push(Arc::clone(&job)));
        drop(queue);
        assert_eq!(Arc::strong_count(&job), 1);
    }
}
