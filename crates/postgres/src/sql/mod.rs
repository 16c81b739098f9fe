//! SQL on its way to the server.

mod effects;
mod request;
mod statements;
mod tokens;

pub(crate) use effects::{Class, Effects, Savepoint};
pub(crate) use request::{Kind, Reply, Request};
