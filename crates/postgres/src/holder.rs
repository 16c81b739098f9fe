//! Who holds a connection. Both the pool and its errors report this, so it stands below them.

use std::fmt;
use std::panic::Location;
use std::thread::Thread;
use std::time::Duration;

/// Who held a connection at the moment of asking.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Holder {
    /// The call that took the lease.
    pub location: &'static Location<'static>,
    /// The thread on which it was taken.
    pub thread: Thread,
    /// How long it had been held.
    pub age: Duration,
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on thread ", self.location)?;
        match self.thread.name() {
            Some(name) => f.write_str(name)?,
            None => write!(f, "{:?}", self.thread.id())?,
        }
        write!(f, " for {:.1?}", self.age)
    }
}
