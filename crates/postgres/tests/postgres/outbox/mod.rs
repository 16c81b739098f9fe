//! The outbox and its relays.

mod delivery;
mod faults;
mod health;
mod ids;
mod migration;
mod pgbouncer;
mod stalls;
mod topics;
