#![doc = include_str!("../README.md")]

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
