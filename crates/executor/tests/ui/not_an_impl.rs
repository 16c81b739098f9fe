use bounded_executor::proxy;

struct Worker;

#[proxy]
fn work(_: Worker) {}

fn main() {}
