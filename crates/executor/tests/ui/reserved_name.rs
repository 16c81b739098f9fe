use bounded_executor::proxy;

struct Worker;

#[proxy]
impl Worker {
    #[submit]
    fn target(&self) {}
}

fn main() {}
