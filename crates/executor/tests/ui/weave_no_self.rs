struct Worker {
    executors: WorkerExecutors,
}

#[bounded_executor::weave]
impl Worker {
    #[submit]
    fn work() {}
}

fn main() {}
