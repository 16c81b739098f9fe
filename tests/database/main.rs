//! The four ways to a database and their faults, through the real binary. These tests need Linux.

mod account;
mod embedded;
mod engine;
mod external;
mod faults;
#[cfg(feature = "install")]
mod first_run;
mod own_schema;
#[path = "../../crates/postgres/tests/postgres/support/pgbouncer.rs"]
mod pgbouncer;
mod support;
