use bounded_executor::proxy;

struct Worker;

trait Work {
    fn work(&self);
}

#[proxy]
impl Work for Worker {
    #[submit]
    fn work(&self) {}
}

fn main() {}
