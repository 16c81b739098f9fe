struct Worker {
    executors: WorkerExecutors,
}

#[bounded_executor::weave]
impl Worker {
    #[submit]
    fn work(&mut self) {}
}

fn main() {}
