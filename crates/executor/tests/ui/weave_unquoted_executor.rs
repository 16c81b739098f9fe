struct Worker {
    executors: WorkerExecutors,
}

#[bounded_executor::weave(orders)]
impl Worker {
    #[submit]
    fn work(self: &std::sync::Arc<Self>) {}
}

fn main() {}
