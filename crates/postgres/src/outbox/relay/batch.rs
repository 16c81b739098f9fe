//! Adapts the size and the timeout of an exchange to the speed of the link to the server.

use std::time::Duration;

use super::connection::REQUEST_TIMEOUT;
use crate::error::Error;

const FIRST_BYTES: usize = 256 << 10;
/// Below this, a slow exchange is more likely waiting for the disk or a standby than for the link.
const MIN_BYTES: usize = 16 << 10;
const MAX_BYTES: usize = 8 << 20;
/// An exchange that takes longer was too large for the link.
const SLOW: Duration = Duration::from_secs(1);
/// Lets the largest message through at about 3 KiB a second.
const MAX_TIMEOUT: Duration = Duration::from_secs(320);

/// The size of a claim, or an upper bound on it. The message that crosses `bytes` is still taken, so
/// that no message is too large to be claimed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct ClaimLimit {
    pub(super) messages: usize,
    pub(super) bytes: usize,
}

impl ClaimLimit {
    pub(super) const NONE: Self = Self {
        messages: 0,
        bytes: 0,
    };

    pub(super) fn is_empty(self) -> bool {
        self.messages == 0 || self.bytes == 0
    }

    pub(super) fn min(self, other: Self) -> Self {
        Self {
            messages: self.messages.min(other.messages),
            bytes: self.bytes.min(other.bytes),
        }
    }

    pub(super) fn is_filled_by(self, claimed: Self) -> bool {
        claimed.messages == self.messages || claimed.bytes >= self.bytes
    }
}

/// The limit and the timeout for the next exchange. The size doubles after a full, fast exchange,
/// and shrinks after a slow or failed one.
pub(super) struct BatchSizer {
    pub(super) limit: ClaimLimit,
    pub(super) timeout: Duration,
}

impl BatchSizer {
    pub(super) fn new() -> Self {
        let limit = ClaimLimit {
            messages: usize::MAX,
            bytes: FIRST_BYTES,
        };
        Self {
            limit,
            timeout: REQUEST_TIMEOUT,
        }
    }

    pub(super) fn note_success(&mut self, claimed: ClaimLimit, took: Duration) {
        let ClaimLimit { messages, bytes } = &mut self.limit;
        let was_full = claimed.bytes >= *bytes;
        // A claim locks as many rows as it may take, so it should not ask for far more than fit.
        *messages = if was_full {
            claimed.messages
        } else {
            *messages
        }
        .saturating_mul(2);
        if was_full && took > SLOW {
            *bytes = MIN_BYTES.max(*bytes / 2).min(*bytes);
        } else if was_full {
            *bytes = MAX_BYTES.min(*bytes * 2);
        }
    }

    pub(super) fn note_failure(&mut self, error: &Error) {
        self.limit.bytes = self.limit.bytes.div_ceil(4);
        if matches!(error, Error::TimedOut(_)) {
            self.timeout = MAX_TIMEOUT.min(self.timeout * 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Claims messages of this size over a link of this speed. Returns how many exchanges timed
    /// out, and the size of the last batch.
    fn drain(size: usize, bytes_a_second: usize) -> (u32, usize) {
        let (mut sizer, mut timeouts, mut count) = (BatchSizer::new(), 0, 0);
        for _ in 0..30 {
            count = sizer.limit.bytes.div_ceil(size).min(sizer.limit.messages);
            let took = Duration::from_secs_f64((count * size) as f64 / bytes_a_second as f64);
            if took > sizer.timeout {
                sizer.note_failure(&Error::TimedOut(sizer.timeout));
                timeouts += 1;
            } else {
                let (messages, bytes) = (count, count * size);
                sizer.note_success(ClaimLimit { messages, bytes }, took);
            }
        }
        (timeouts, count)
    }

    #[test]
    fn a_batch_fits_its_link_and_never_times_out_for_good() {
        assert_eq!(drain(1 << 20, 1 << 30), (0, 8));
        assert_eq!(drain(1 << 20, 100 << 10), (0, 1));
        assert_eq!(drain(1 << 20, 16 << 10), (2, 1));
        assert_eq!(drain(1 << 10, 4 << 10), (1, 16));
    }
}
