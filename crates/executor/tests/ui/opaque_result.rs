use bounded_executor::proxy;

struct Worker;

#[proxy]
impl Worker {
    #[submit]
    fn work(&self) -> Option<impl Send> {
        Some(1)
    }
}

fn main() {}
