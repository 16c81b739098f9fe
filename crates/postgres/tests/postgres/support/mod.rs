//! What the tests share: servers, fixtures and fault injection. It imports no test module.

pub mod certificates;
pub mod fixture;
pub mod outbox;
pub mod pgbouncer;
pub mod proxy;
