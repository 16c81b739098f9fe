//! SQL as a caller hands it in, and what can be learnt from its text before it is sent.
//!
//! [`tokens`] and [`statements`] split the text, and [`effects`] reads what it would do. This
//! folder does no I/O, and may import only `error`.

mod effects;
mod request;
mod statements;
mod tokens;

pub(crate) use effects::{Effects, SavepointCommand, StatementClass};
pub(crate) use request::{Reply, Request, RequestKind};
pub(crate) use statements::CopyDirection;
