//! Helpers for the driver, `tokio-postgres`. This module imports nothing else of the crate.

use std::error::Error;

use tokio_postgres::SimpleQueryMessage;
use tokio_postgres::error::SqlState;

/// The driver's error in full. Its own `Display` says only "db error".
pub(crate) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(server), _) => {
            let summary = format!("{} (SQLSTATE {})", server.message(), server.code().code());
            match server.detail() {
                Some(detail) => format!("{summary}: {detail}"),
                None => summary,
            }
        }
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// Finds which of `codes` appears in a text from [`describe`]. Some errors keep only that text, and
/// still have to report their SQLSTATE.
pub(crate) fn code_in(text: &str, codes: &'static [SqlState]) -> Option<&'static SqlState> {
    let is_named = |code: &&SqlState| text.contains(&format!("(SQLSTATE {})", code.code()));
    codes.iter().find(is_named)
}

/// The first column of the first row in the answer to a simple query, unless it is null.
pub(crate) fn first_value(answer: &[SimpleQueryMessage]) -> Option<&str> {
    let row = answer.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => Some(row),
        _ => None,
    });
    row?.try_get(0).ok()?
}

/// Does a connection's I/O until it ends. Its client sees an error too, so it is only logged here.
pub(crate) async fn run_io(io: impl Future<Output = Result<(), tokio_postgres::Error>>) {
    if let Err(error) = io.await {
        tracing::debug!("a connection ended: {}", describe(&error));
    }
}
