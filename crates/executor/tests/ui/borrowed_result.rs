use bounded_executor::proxy;

struct Worker;

#[proxy]
impl Worker {
    #[submit]
    fn work(&self) -> &str {
        "name"
    }
}

fn main() {}
