//! `list`.

use anyhow::Result;

use super::experiments;
use crate::ui::{Verdict, output};

pub fn list() -> Result<Verdict> {
    let lines = experiments::all()
        .map(|experiment| format!("{:<23}{}\n", experiment.name, experiment.claim));
    output::print(&lines.collect::<String>())?;
    Ok(Verdict::Held)
}
