//! Whether a failed check is evidence about its claim, or only about the machine and the database.

use anyhow::{Result, bail};

use super::Check;
use crate::database::LabDatabase;
use crate::resources;

/// How the errors read that no claim and no control causes. Experiments turn errors into text, and
/// by the time that it is read, another program may have given back what was short.
const ENVIRONMENT_ERRORS: [&str; 6] = [
    "cannot connect to ",
    "cannot log in to ",
    "would not start a thread",
    "out of threads",
    "Too many open files",
    "the relay process ended early",
];

/// Fails with the cause if the environment could explain a wrong result among `checks`.
pub(super) async fn require_sound(checks: &[Check], database: Option<&LabDatabase>) -> Result<()> {
    resources::require_spare()?;
    if let Some(database) = database {
        database.require_usable().await?;
    }
    for Check { observed, .. } in checks {
        if ENVIRONMENT_ERRORS.iter().any(|e| observed.contains(e)) {
            bail!("{observed}\nCheck the limits of the machine and the server, and run again.");
        }
    }
    Ok(())
}
