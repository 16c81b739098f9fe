//! Every hazard, on a real PostgreSQL: 18, or the version that `CHAPTER31_POSTGRES_MAJOR` names.

mod binding;
mod cancellation;
mod certificates;
mod commit_outcome;
mod connect_environment;
mod connect_failures;
mod connect_hosts;
mod connect_login;
mod connection_strings;
mod dead_connections;
mod dirty_connections;
mod fixture;
mod hooks;
mod joining;
mod outbox;
mod outbox_faults;
mod outbox_pgbouncer;
mod pgbouncer;
mod relay;
mod starvation;
mod statements;
mod tls;
