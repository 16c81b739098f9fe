//! Leases, and what a borrower may find on a connection.

mod dead_connections;
mod dirty_connections;
#[cfg(feature = "metrics")]
mod metrics;
mod retirement;
mod runtimes;
mod server_limit;
mod session_reset;
mod starvation;
mod statement_cache;
mod statements;
