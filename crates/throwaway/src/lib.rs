#![doc = include_str!("../README.md")]

// A module may import only those before it in this order: `error`, `environment`, `account`,
// `background`, `permissions`, `guard`, `cache`, `installation`, `template`, `cluster`, `server`.
mod account;
mod background;
mod cache;
mod cluster;
mod environment;
mod error;
mod guard;
mod installation;
mod permissions;
mod server;
mod template;

pub use error::Error;
pub use server::{Builder, Server};
