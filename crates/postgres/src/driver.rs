use std::error::Error;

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

/// Which of `codes` a text from [`describe`] names, for the errors that keep nothing but their text.
pub(crate) fn code_in(text: &str, codes: &'static [SqlState]) -> Option<&'static SqlState> {
    let is_named = |code: &&SqlState| text.contains(&format!("(SQLSTATE {})", code.code()));
    codes.iter().find(is_named)
}
