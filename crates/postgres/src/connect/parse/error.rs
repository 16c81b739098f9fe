/// Why a connection string was refused. No variant quotes text that could be part of a password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    /// The text is neither a URL nor `key=value` pairs.
    #[error(
        "expected postgres://user:password@host:port/database, a jdbc:postgresql: URL, or \
         key=value pairs with single quotes around a value that has spaces"
    )]
    Syntax,
    /// An `@` could end the password or belong to the database's name.
    #[error(
        "cannot tell where the URL's password ends: in a password or a database name, write @ as \
         %40 and / as %2F"
    )]
    Ambiguous,
    /// A parameter that is misspelt, or that this library does not implement.
    #[error("the connection parameter `{0}` is not supported")]
    Unsupported(String),
    /// An unsupported parameter that is not named, as it may be the tail of a password.
    #[error(
        "a connection parameter next to the password is not supported; if it is part of the \
         password, percent-encode the password in a URL, or put it in single quotes after password="
    )]
    UnsupportedNearPassword,
    /// A parameter has a value that it cannot take.
    #[error("invalid {parameter}: expected {expected}")]
    Invalid {
        /// The parameter's name.
        parameter: &'static str,
        /// The values that it takes.
        expected: &'static str,
    },
    /// The service that `service` or `PGSERVICE` names is not defined, or its file has a fault.
    #[error("cannot read the connection service: {0}")]
    Service(String),
}
