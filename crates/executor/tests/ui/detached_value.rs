use bounded_executor::proxy;

struct Worker;

#[proxy]
impl Worker {
    #[submit(detached)]
    fn work(&self) -> u32 {
        1
    }
}

fn main() {}
