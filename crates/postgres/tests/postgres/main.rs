//! Tests on a real PostgreSQL: 18, or the version that `CHAPTER31_POSTGRES_MAJOR` names.

mod connect;
mod outbox;
mod pool;
mod support;
mod transaction;
