use bounded_executor::proxy;

struct Worker;

#[proxy]
impl Worker {}

fn main() {}
