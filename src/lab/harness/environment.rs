//! Tells a check that really failed from one that failed because the machine or the database did.

use anyhow::{Result, bail};

use super::CheckResult;
use crate::database::LabDatabase;
use crate::resources;

/// Parts of the error messages that mean a shortage or a lost database. The observed text is searched
/// for them because the shortage may be over by the time that the machine is probed.
const ENVIRONMENT_ERRORS: [&str; 6] = [
    "cannot connect to ",
    "cannot log in to ",
    "would not start a thread",
    "out of threads",
    "Too many open files",
    "the relay process ended early",
];

/// Fails with the cause if the environment could explain a wrong result among `checks`.
pub(super) async fn require_healthy(
    checks: &[CheckResult],
    database: Option<&LabDatabase>,
) -> Result<()> {
    resources::require_spare()?;
    if let Some(database) = database {
        database.require_usable().await?;
    }
    for CheckResult { observed, .. } in checks {
        if ENVIRONMENT_ERRORS.iter().any(|e| observed.contains(e)) {
            bail!("{observed}\nCheck the limits of the machine and the server, and run again.");
        }
    }
    Ok(())
}
