//! Renderings of a [`Record`](crate::harness::Record).

pub mod text;
