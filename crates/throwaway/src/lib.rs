#![doc = include_str!("../README.md")]

mod account;
mod background;
mod cache;
mod cluster;
mod error;
mod guard;
#[cfg(feature = "install")]
mod install;
mod installation;
#[cfg(feature = "install")]
mod mirror;
mod server;
mod template;

pub use error::Error;
pub use server::{Builder, Server};
