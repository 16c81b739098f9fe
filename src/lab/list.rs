//! `list`.

use anyhow::Result;

use super::{experiments, spring};
use crate::ui::{Verdict, output};

pub fn list() -> Result<Verdict> {
    let line = |name: &str, text: &str| format!("{name:<23}{text}\n");
    let mut text = String::new();
    for experiment in experiments::all() {
        text += &line(experiment.name, experiment.claim);
        for entry in spring::differences(experiment.name) {
            text += &line("", &format!("DIFFERS  here:      {}", entry.label));
            text += &line("", &format!("         on Spring: {}", entry.observed));
        }
    }
    for class in experiments::spring_only() {
        text += &line(class.name, &format!("Spring only: {}", class.claim()));
    }
    output::print(&text)?;
    Ok(Verdict::Held)
}
