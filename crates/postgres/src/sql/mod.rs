//! SQL on its way to the server.

mod effects;
mod request;
mod statements;
mod tokens;

pub(crate) use effects::{Effects, SavepointCommand, StatementClass};
pub(crate) use request::{Reply, Request, RequestKind};
