mod jobs {
    pub struct Worker;

    #[bounded_executor::proxy]
    impl Worker {
        #[submit]
        fn work(&self) {}
    }
}

fn call(worker: &jobs::WorkerProxy) {
    let _ = jobs::WorkerProxy::work(worker);
}

fn main() {}
