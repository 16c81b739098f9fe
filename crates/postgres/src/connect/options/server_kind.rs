//! libpq's `target_session_attrs` and pgjdbc's `targetServerType`.

use tokio_postgres::{Client, Error};

use crate::connect::parse::{Parameters, ParseError};
use crate::driver::first_value;

#[derive(Clone, Copy, PartialEq)]
enum ServerKind {
    Any,
    Writable,
    ReadOnly,
    Primary,
    Standby,
}
use ServerKind::{Any, Primary, ReadOnly, Standby, Writable};

#[derive(Clone, Copy)]
pub(crate) struct WantedServer {
    kind: ServerKind,
    /// False for the `prefer` values, which accept another kind of server when none of this kind
    /// answers.
    pub is_required: bool,
}

impl WantedServer {
    pub fn new(parameters: &Parameters, is_read_only: bool) -> Result<Self, ParseError> {
        let libpq = parameters.choice(
            "target_session_attrs",
            "any, read-write, read-only, primary, standby or prefer-standby",
            &[
                ("any", (Any, true)),
                ("read-write", (Writable, true)),
                ("read-only", (ReadOnly, true)),
                ("primary", (Primary, true)),
                ("standby", (Standby, true)),
                ("prefer-standby", (Standby, false)),
            ],
        )?;
        // pgjdbc takes a server for a primary if its session can write. With `readOnly` no session
        // can, so ask whether the server is in recovery instead.
        let (primary, secondary) = if is_read_only {
            (Primary, Standby)
        } else {
            (Writable, ReadOnly)
        };
        let jdbc = parameters.choice(
            "targetServerType",
            "any, primary, secondary, preferPrimary or preferSecondary",
            &[
                ("any", (Any, true)),
                ("primary", (primary, true)),
                ("master", (primary, true)),
                ("preferPrimary", (primary, false)),
                ("secondary", (secondary, true)),
                ("slave", (secondary, true)),
                ("preferSecondary", (secondary, false)),
                ("preferSlave", (secondary, false)),
            ],
        )?;
        let (kind, is_required) = jdbc.or(libpq).unwrap_or((Any, true));
        Ok(Self { kind, is_required })
    }

    pub fn is_writable(self) -> bool {
        self.is_required && matches!(self.kind, Writable | Primary)
    }

    /// Asks the server what it is, and says why it does not suit, if it does not.
    pub async fn mismatch(self, client: &Client) -> Result<Option<&'static str>, Error> {
        const READ_ONLY: &str = "select pg_catalog.current_setting('transaction_read_only')::bool";
        const STANDBY: &str = "select pg_catalog.pg_is_in_recovery()";
        let (query, wanted, mismatch) = match self.kind {
            Any => return Ok(None),
            Writable => (READ_ONLY, "f", "the database does not allow writes"),
            ReadOnly => (READ_ONLY, "t", "the database is not read-only"),
            Primary => (STANDBY, "f", "the server is a standby, not a primary"),
            Standby => (STANDBY, "t", "the server is a primary, not a standby"),
        };
        let suits = first_value(&client.simple_query(query).await?) == Some(wanted);
        Ok((!suits).then_some(mismatch))
    }
}
