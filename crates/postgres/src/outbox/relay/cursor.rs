//! Where a relay looks for due messages.
//!
//! A delivered message stays in the table's indexes until a vacuum, and no vacuum removes it while
//! any transaction has an older snapshot. A scan from the start would read all of those entries each
//! time. So a claim starts at a cursor, which stays a little behind the present.
//!
//! A transaction that commits late puts its messages behind the cursor. A *full scan* finds them.
//! It comes after every claim while it is cheap, and otherwise seldom enough to leave the server
//! nearly idle.

use std::time::{Duration, SystemTime};

use tokio::time::Instant;

/// How far the cursor stays behind the present. Most transactions commit sooner after an enqueue.
pub(super) const LAG: Duration = Duration::from_millis(100);
/// After a scan, the next one waits this many times as long as it took.
const PAUSE_FACTOR: u32 = 40;
/// A scan may also be slow because it waited for a lock.
const MAX_PAUSE: Duration = Duration::from_secs(10);

/// A due time and an id: a place in the index of pending messages.
pub(super) type Position = (SystemTime, i64);
pub(super) const START: Position = (SystemTime::UNIX_EPOCH, i64::MIN);

pub(super) fn pause_after(scan: Duration) -> Duration {
    scan.saturating_mul(PAUSE_FACTOR).min(MAX_PAUSE)
}

pub(super) struct Cursor {
    /// The next claim takes messages after this.
    pub(super) position: Position,
    next_full_scan: Instant,
}

/// What a scan for the next pending message found.
pub(super) struct Scan {
    /// That message's due time, or [`LAG`] before the present if that is earlier.
    pub(super) resume_at: SystemTime,
    /// `None` if no message is pending.
    pub(super) until_due: Option<Duration>,
    /// On the server.
    pub(super) took: Duration,
}

impl Cursor {
    pub(super) fn new() -> Self {
        Self {
            position: START,
            next_full_scan: Instant::now(),
        }
    }

    /// The due time from which to scan for the next pending message.
    pub(super) fn scan_start(&self) -> SystemTime {
        if self.next_full_scan <= Instant::now() {
            START.0
        } else {
            self.position.0
        }
    }

    /// Moves to what a scan from `start` found. Returns how long to wait before the next claim, or
    /// `None` if nothing is known to come.
    pub(super) fn note_scan(&mut self, start: SystemTime, scan: &Scan) -> Option<Duration> {
        let now = Instant::now();
        self.position = (scan.resume_at, START.1);
        if start == START.0 {
            self.next_full_scan = now + pause_after(scan.took);
            return scan.until_due;
        }
        let until_full_scan = self.next_full_scan.saturating_duration_since(now);
        Some(scan.until_due.unwrap_or(Duration::MAX).min(until_full_scan))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_slow_full_scan_is_repeated_seldom_but_is_never_forgotten() {
        let scan = Scan {
            resume_at: SystemTime::now(),
            until_due: None,
            took: Duration::from_millis(50),
        };
        let mut cursor = Cursor::new();
        assert_eq!(cursor.note_scan(cursor.scan_start(), &scan), None);
        assert_eq!(cursor.scan_start(), scan.resume_at);

        let wait = cursor.note_scan(cursor.scan_start(), &scan).unwrap();
        assert_eq!(wait, Duration::from_secs(2));
        tokio::time::advance(wait).await;
        assert_eq!(cursor.scan_start(), START.0);
    }
}
