use std::sync::Arc;

struct Worker;

#[bounded_executor::weave]
impl Worker {
    #[submit]
    fn work(self: &Arc<Self>) {}
}

fn main() {}
