//! This compiles only if the proxy's public method has the target's documentation.
#![deny(missing_docs)]

/// A target.
pub struct Worker;

#[bounded_executor::proxy]
impl Worker {
    /// Does the work.
    #[submit]
    pub fn work(&self) {}
}

fn main() {}
