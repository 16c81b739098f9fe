use bounded_executor::proxy;

struct Worker;

#[proxy]
impl Worker {
    #[submit]
    fn work(&self, _name: Option<&str>) {}
}

fn main() {}
