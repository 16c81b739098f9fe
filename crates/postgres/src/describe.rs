use std::error::Error;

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
