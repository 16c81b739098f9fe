//! This compiles only if the generated public methods keep their documentation.
#![deny(missing_docs)]

/// A target.
pub struct Worker;

#[bounded_executor::proxy]
impl Worker {
    /// Does the work.
    #[submit]
    pub fn work(&self) {}
}

/// A woven type.
pub struct Woven {
    executors: WovenExecutors,
}

#[bounded_executor::weave]
impl Woven {
    /// Does the work.
    #[submit]
    pub fn work(self: &std::sync::Arc<Self>) {}
}

fn main() {}
