//! What a small container is like: a core that is shared, and work that comes at a modest pace.

use std::hint::spin_loop;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;

use crate::timing::{Sample, timed};

const PACED_ROUND: Duration = Duration::from_millis(250);

/// Runs `measure`, and every thread that it starts, on one core that another thread keeps busy.
pub fn on_busy_core(measure: impl FnOnce() -> Sample + Send) -> Sample {
    let is_over = AtomicBool::new(false);
    let pinned = || {
        let core = core_affinity::get_core_ids().unwrap()[0];
        assert!(core_affinity::set_for_current(core), "cannot pin a thread");
        thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    spin_loop();
                }
            });
            let _stop = StopOnDrop(&is_over);
            measure()
        })
    };
    thread::scope(|scope| scope.spawn(pinned).join().unwrap())
}

struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Calls `submit` at even intervals. A sleep cannot keep such a pace, so this thread spins between
/// calls, and that spinning is left out of the processor time.
pub fn paced(rate: u32, submit: impl Fn()) -> Sample {
    let gap = Duration::from_secs(1) / rate;
    let tasks = (PACED_ROUND.as_nanos() / gap.as_nanos()) as u64;
    let round = || {
        let (mut next, mut submitting) = (Instant::now(), Duration::ZERO);
        for _ in 0..tasks {
            while Instant::now() < next {
                spin_loop();
            }
            let began = Instant::now();
            submit();
            submitting += began.elapsed();
            // After a stall, the tasks that are late do not come as a burst.
            next = began + gap;
        }
        submitting
    };
    round();
    let mut pacing = Duration::ZERO;
    let sample = timed(|| {
        let this_thread = ThreadTime::now();
        let submitting = round();
        pacing = this_thread.elapsed().saturating_sub(submitting);
        tasks
    });
    Sample {
        cpu_ns: sample.cpu_ns - pacing.as_nanos() as f64 / tasks as f64,
        ..sample
    }
}
