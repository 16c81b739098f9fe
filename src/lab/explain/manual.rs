//! docs/experiments.md.

use crate::lab::experiments;
use crate::lab::harness::Experiment;
use crate::lab::spring::{self, JavaClass, Kind, VERSIONS};

pub fn manual() -> String {
    let heading = format!(
        "# The experiments\n\n\
        This is what `chapter31 explain` says, without the Java. `scripts/evidence --update` writes it from the sources.\n\n\
        Each check holds in the lab. \"On Spring\" is what the same experiment, written in Java, observed on\n\
        {VERSIONS}. An experiment marked \"Spring only\" exists in Java alone, so `run` does not take it.\n\n\
        Each check has a control, listed under \"Fails when\". `chapter31 controls` changes that one\n\
        condition, and the check must notice.\n\n"
    );
    let sections = (experiments::all().map(section))
        .chain(experiments::spring_only().map(spring_only_section));
    heading + &Vec::from_iter(sections).join("\n")
}

fn section(experiment: &Experiment) -> String {
    let name = experiment.name;
    let class = spring::class(name);
    let files = [Some(experiment.file), class.map(|class| class.file)];
    let mut text = introduction(name, &experiment.paragraphs(), files.into_iter().flatten());
    text += "\n| Check | On Spring | Fails when |\n| --- | --- | --- |\n";
    for check in experiment.procedure.controls() {
        let result = spring::entry(name, check.label).map(|entry| {
            let verdict = match entry.kind {
                Kind::Agrees => "Same",
                Kind::Differs => "**Differs**",
                _ => "No counterpart",
            };
            format!("{verdict}: {}", cell(entry.observed))
        });
        let result = result.unwrap_or_default();
        text += &format!("| {} | {result} | {} |\n", check.label, check.fails_when);
    }
    text + &further_results(name)
}

fn spring_only_section(class: &JavaClass) -> String {
    let (claim, why) = (class.claim(), class.why());
    let paragraphs = [("Claim (Spring only)", &*claim), ("Why it holds", &*why)];
    introduction(class.name, &paragraphs, [class.file].into_iter()) + &further_results(class.name)
}

fn introduction(
    name: &str,
    paragraphs: &[(&str, &str)],
    files: impl Iterator<Item = &'static str>,
) -> String {
    let items = (paragraphs.iter()).map(|(title, text)| format!("- **{title}.** {text}\n"));
    let links = Vec::from_iter(files.map(|file| format!("[{file}](../{file})"))).join(", ");
    format!(
        "## {name}\n\n{}- **Read.** {links}\n",
        String::from_iter(items)
    )
}

fn further_results(name: &str) -> String {
    let mut text = String::new();
    for (kind, title) in [
        (Kind::Only, "On Spring alone"),
        (Kind::Fix, "With the Java fix"),
    ] {
        let entries = spring::entries(name, kind);
        if !entries.is_empty() {
            text += &format!("\n| {title} | Observed |\n| --- | --- |\n");
        }
        for entry in entries {
            text += &format!("| {} | {} |\n", cell(entry.label), cell(entry.observed));
        }
    }
    text
}

/// Java's text has type arguments and `$$`, which Markdown would take for HTML and mathematics.
fn cell(text: &str) -> String {
    text.replace('<', "\\<").replace('$', "\\$")
}
