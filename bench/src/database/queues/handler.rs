//! What every consumer does with a message.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

/// Counts messages, and notes when the last one arrived.
#[derive(Debug)]
pub struct Handler {
    created: Instant,
    last_start_ns: AtomicU64,
    count: AtomicU64,
    awaited_count: AtomicU64,
    reached: Notify,
}

impl Handler {
    pub fn new() -> Self {
        Self {
            created: Instant::now(),
            last_start_ns: AtomicU64::new(0),
            count: AtomicU64::new(0),
            awaited_count: AtomicU64::new(0),
            reached: Notify::new(),
        }
    }

    pub fn handle(&self) {
        let now_ns = self.created.elapsed().as_nanos() as u64;
        self.last_start_ns.store(now_ns, SeqCst);
        if self.count.fetch_add(1, SeqCst) + 1 == self.awaited_count.load(SeqCst) {
            self.reached.notify_one();
        }
    }

    pub fn count(&self) -> u64 {
        self.count.load(SeqCst)
    }

    pub fn last_start(&self) -> Instant {
        self.created + Duration::from_nanos(self.last_start_ns.load(SeqCst))
    }

    /// Only one caller may wait at a time.
    pub async fn wait_for(&self, count: u64) {
        self.awaited_count.store(count, SeqCst);
        while self.count() < count {
            self.reached.notified().await;
        }
    }
}
