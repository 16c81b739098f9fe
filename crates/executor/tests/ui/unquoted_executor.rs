use bounded_executor::proxy;

struct Worker;

#[proxy]
impl Worker {
    #[submit(orders)]
    fn work(&self) {}
}

fn main() {}
