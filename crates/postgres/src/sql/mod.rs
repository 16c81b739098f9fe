//! SQL on its way to the server.

mod effects;
mod request;
mod tokens;

pub(crate) use effects::Effects;
pub(crate) use request::{Kind, Reply, Request};
