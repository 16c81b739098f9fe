use std::sync::Arc;

struct Worker {
    executors: bounded_executor::Executors,
}

#[bounded_executor::weave]
impl Worker {
    #[submit]
    fn work(self: &Arc<Self>) {}
}

fn main() {}
