//! Every parameter of libpq 18 and the usual ones of pgjdbc, grouped by whether it is used, ignored
//! or refused.

/// What an environment variable is for, which decides when it is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    /// It applies to any connection string.
    Always,
    /// It completes an address. A JDBC URL has defaults of its own for that.
    Address,
    /// It belongs with the server in `PGHOST`, so it is not read if the string names another host.
    DefaultServer,
}
use Scope::{Address, Always, DefaultServer};

/// Parameters that an environment variable can supply.
pub(super) const VARIABLES: &[(&str, &str, Scope)] = &[
    ("host", "PGHOST", DefaultServer),
    ("hostaddr", "PGHOSTADDR", DefaultServer),
    ("options", "PGOPTIONS", DefaultServer),
    (
        "target_session_attrs",
        "PGTARGETSESSIONATTRS",
        DefaultServer,
    ),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", DefaultServer),
    ("port", "PGPORT", Address),
    ("user", "PGUSER", Address),
    ("dbname", "PGDATABASE", Address),
    ("service", "PGSERVICE", Always),
    ("password", "PGPASSWORD", Always),
    ("passfile", "PGPASSFILE", Always),
    ("application_name", "PGAPPNAME", Always),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Always),
    ("channel_binding", "PGCHANNELBINDING", Always),
    ("require_auth", "PGREQUIREAUTH", Always),
    ("requirepeer", "PGREQUIREPEER", Always),
    ("gssencmode", "PGGSSENCMODE", Always),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", Always),
    ("requiressl", "PGREQUIRESSL", Always),
    ("sslmode", "PGSSLMODE", Always),
    ("sslnegotiation", "PGSSLNEGOTIATION", Always),
    ("sslrootcert", "PGSSLROOTCERT", Always),
    ("sslcrl", "PGSSLCRL", Always),
    ("sslcrldir", "PGSSLCRLDIR", Always),
    ("sslcert", "PGSSLCERT", Always),
    ("sslkey", "PGSSLKEY", Always),
    ("sslcertmode", "PGSSLCERTMODE", Always),
    ("sslsni", "PGSSLSNI", Always),
    (
        "ssl_min_protocol_version",
        "PGSSLMINPROTOCOLVERSION",
        Always,
    ),
    (
        "ssl_max_protocol_version",
        "PGSSLMAXPROTOCOLVERSION",
        Always,
    ),
];

/// The other parameters that have a meaning here.
pub(super) const WITHOUT_VARIABLE: &[&str] = &[
    "fallback_application_name",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "replication",
    "tcp_user_timeout",
    // This library's own
    "use_environment",
    // pgjdbc
    "autosave",
    "currentSchema",
    "loadBalanceHosts",
    "loginTimeout",
    "readOnly",
    "readOnlyMode",
    "ssl",
    "sslfactory",
    "targetServerType",
];

/// Other drivers' names for libpq's parameters.
pub(super) const ALIASES: &[(&str, &str)] = &[
    ("ApplicationName", "application_name"),
    ("channelBinding", "channel_binding"),
    ("connectTimeout", "connect_timeout"),
    ("gssEncMode", "gssencmode"),
    ("keepalives_retries", "keepalives_count"),
    ("requireAuth", "require_auth"),
    ("sslNegotiation", "sslnegotiation"),
];

/// Parameters that change neither results nor safety here.
pub(super) const IGNORED: &[&str] = &[
    // Text is UTF-8 in Rust, and the server converts it.
    "allowEncodingChanges",
    "charSet",
    "client_encoding",
    // These serve a login method or a kind of key that fails with an error of its own.
    "gssdelegation",
    "gsslib",
    "jaasApplicationName",
    "jaasLogin",
    "kerberosServerName",
    "krbsrvname",
    "oauth_client_id",
    "oauth_client_secret",
    "oauth_issuer",
    "oauth_scope",
    "sslpassword",
    "sspiServiceClass",
    "useSpnego",
    // These permit something that is never done here.
    "max_protocol_version",
    "sslcompression",
    "sslkeylogfile",
    // The pool's statement timeout and the connect timeout limit these waits.
    "cancelSignalTimeout",
    "gssResponseTimeout",
    "socketTimeout",
    "sslResponseTimeout",
    // These tune the Java driver's internals and API.
    "adaptiveFetch",
    "adaptiveFetchMaximum",
    "adaptiveFetchMinimum",
    "assumeMinServerVersion",
    "binaryTransfer",
    "binaryTransferDisable",
    "binaryTransferEnable",
    "cleanupSavepoints",
    "databaseMetadataCacheFields",
    "databaseMetadataCacheFieldsMiB",
    "defaultRowFetchSize",
    "disableColumnSanitiser",
    "escapeSyntaxCallMode",
    "groupStartupParameters",
    "hideUnprivilegedObjects",
    "hostRecheckSeconds",
    "logServerErrorDetail",
    "logUnclosedConnections",
    "loggerFile",
    "loggerLevel",
    "maxResultBuffer",
    "maxSendBufferSize",
    "preferQueryMode",
    "prepareThreshold",
    "preparedStatementCacheQueries",
    "preparedStatementCacheSizeMiB",
    "protocolVersion",
    "quoteReturningIdentifiers",
    "reWriteBatchedInserts",
    "receiveBufferSize",
    "sendBufferSize",
    "stringtype",
    "tcpKeepAlive",
    "tcpNoDelay",
    "unknownLength",
];

/// Parameters that ask for a route or a check that cannot be given. Ignoring them is unsafe.
pub(super) const REFUSED: &[&str] = &[
    "scram_client_key",
    "scram_server_key",
    // pgjdbc
    "authenticationPluginClassName",
    "localSocketAddress",
    "socketFactory",
    "socketFactoryArg",
    "sslfactoryarg",
    "sslhostnameverifier",
    "sslpasswordcallback",
];

pub(super) fn is_secret(name: &str) -> bool {
    matches!(
        name,
        "password"
            | "sslpassword"
            | "oauth_client_secret"
            | "scram_client_key"
            | "scram_server_key"
    )
}
