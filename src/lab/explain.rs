//! `explain`, for a terminal and for the manual.

use anstyle::Style;
use anyhow::Result;

use super::experiments;
use super::harness::Experiment;
use super::options::ExplainOptions;
use crate::ui::{Verdict, output};

const BOLD: Style = Style::new().bold();

pub fn explain(options: &ExplainOptions) -> Result<Verdict> {
    let (experiments, markdown) = (experiments::select(&options.names)?, options.markdown);
    let pages = experiments.iter().map(|experiment| {
        if markdown {
            section(experiment)
        } else {
            screen(experiment)
        }
    });
    let heading = "# The experiments\n\n\
        This is what `chapter31 explain` says. `scripts/evidence --update` writes it from the sources.\n\n\
        Each check has a control, listed under \"Fails when\". `chapter31 controls` changes that one\n\
        condition, and the check must notice.\n\n";
    output::print(&format!(
        "{}{}",
        if markdown { heading } else { "" },
        Vec::from_iter(pages).join("\n")
    ))?;
    Ok(Verdict::Held)
}

fn paragraphs(experiment: &Experiment) -> [(&str, &str); 5] {
    [
        ("Claim", experiment.claim),
        ("Why it holds", experiment.why),
        ("In Spring", experiment.spring),
        ("Where we differ", experiment.difference),
        ("Try next", experiment.try_next),
    ]
}

fn screen(experiment: &Experiment) -> String {
    let wrap = |text: &str, hanging| {
        textwrap::fill(
            text,
            textwrap::Options::new(80)
                .word_splitter(textwrap::WordSplitter::NoHyphenation)
                .initial_indent("  ")
                .subsequent_indent(hanging),
        )
    };
    let mut parts = vec![format!("{BOLD}{}{BOLD:#}", experiment.name)];
    parts.extend(
        paragraphs(experiment)
            .map(|(title, text)| format!("{BOLD}{title}{BOLD:#}\n{}", wrap(text, "  "))),
    );
    let checks = experiment.procedure.controls().into_iter().map(|check| {
        wrap(
            &format!("{}: fails when {}", check.label, check.fails_when),
            "    ",
        )
    });
    parts.push(format!(
        "{BOLD}Checks{BOLD:#}\n{}",
        Vec::from_iter(checks).join("\n")
    ));
    parts.push(format!("{BOLD}Read{BOLD:#}\n  {}\n", experiment.file));
    parts.join("\n\n")
}

fn section(experiment: &Experiment) -> String {
    let Experiment { name, file, .. } = experiment;
    let text = paragraphs(experiment)
        .map(|(title, text)| format!("- **{title}.** {text}\n"))
        .concat();
    let checks = experiment
        .procedure
        .controls()
        .into_iter()
        .map(|check| format!("| {} | {} |\n", check.label, check.fails_when));
    format!(
        "## {name}\n\n{text}- **Read.** [{file}](../{file})\n\n| Check | Fails when |\n| --- | --- |\n{}",
        String::from_iter(checks)
    )
}
