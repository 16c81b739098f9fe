//! What a thread does when it loses a race for a permit, or for one end of the queue.
//!
//! Two cores that take turns at one cache line are several times slower than either would be alone.
//! So a thread that keeps losing yields its core. The winner then goes on undisturbed, and a thread
//! at the queue's other end may get to run.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::spin::MAY_SPIN;

/// Races that are lost further apart than this are chance, and are simply tried again. They are not
/// worth a yield, which on a busy core gives away a whole time slice.
const SUSTAINED: Duration = Duration::from_micros(10);

#[cold]
pub(crate) fn back_off() {
    thread_local!(static LAST_LOSS: Cell<Option<Instant>> = const { Cell::new(None) });
    if MAY_SPIN && LAST_LOSS.get().is_some_and(|at| at.elapsed() < SUSTAINED) {
        std::thread::yield_now();
    }
    LAST_LOSS.set(Some(Instant::now()));
}
