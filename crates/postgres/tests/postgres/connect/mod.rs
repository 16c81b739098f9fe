//! Connection strings, logins and TLS.

mod environment;
mod failures;
mod hosts;
mod login;
mod strings;
mod tls;
