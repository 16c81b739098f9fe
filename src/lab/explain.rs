//! `explain`: an experiment or a finding for a terminal, and the experiments for the manual.

use anstyle::Style;
use anyhow::{Result, bail};
use spring_reader::{Code, RULES, Rule};

use super::experiments;
use super::harness::Experiment;
use super::options::ExplainOptions;
use crate::ui::text::paragraph;
use crate::ui::{Verdict, output, suggest};

const BOLD: Style = Style::new().bold();
const WIDTH: usize = 80;

pub fn explain(options: &ExplainOptions) -> Result<Verdict> {
    let text = if options.markdown {
        manual(&experiments::select(&options.names)?)
    } else {
        let screens = options.names.iter().map(|name| screens(name));
        screens.collect::<Result<Vec<_>>>()?.join("\n")
    };
    output::print(&text)?;
    Ok(Verdict::Held)
}

/// The experiment of this name, then the finding. Some names are both.
fn screens(name: &str) -> Result<String> {
    let experiment = experiments::find(name).ok().map(screen);
    let rule = RULES.iter().find(|rule| rule.id == name);
    let screens = Vec::from_iter(
        experiment
            .into_iter()
            .chain(rule.map(|rule| finding_screen(rule))),
    );
    if screens.is_empty() {
        let names = experiments::all().map(|experiment| experiment.name);
        let nearest = suggest::nearest(name, names.chain(RULES.iter().map(|rule| rule.id)));
        bail!(
            "no experiment or finding is named {name:?}. Did you mean `{}`? `chapter31 list` shows the experiments.",
            nearest.unwrap_or_default()
        );
    }
    Ok(screens.join("\n"))
}

fn finding_screen(rule: &Rule) -> String {
    let prose = |text: &str| paragraph(text, "  ", WIDTH);
    let code = |(Code::Java(text) | Code::Properties(text)): Code| {
        textwrap::indent(text.trim_end(), "    ") + "\n"
    };
    let mut parts = vec![
        ("Finds", prose(rule.summary)),
        ("Why it matters", prose(rule.why)),
        ("Example", code(rule.example)),
        ("Fix", prose(rule.advice) + "\n" + &code(rule.fixed)),
    ];
    parts.extend(
        rule.experiment
            .map(|name| ("See it happen", prose(&format!("chapter31 run {name}")))),
    );
    let parts = parts
        .iter()
        .map(|(title, text)| format!("\n{BOLD}{title}{BOLD:#}\n{text}"));
    format!(
        "{BOLD}{}{BOLD:#}, a finding of `inspect` ({})\n{}",
        rule.id,
        rule.severity.name(),
        String::from_iter(parts)
    )
}

fn manual(experiments: &[&Experiment]) -> String {
    let heading = "# The experiments\n\n\
        This is what `chapter31 explain` says. `scripts/evidence --update` writes it from the sources.\n\n\
        Each check has a control, listed under \"Fails when\". `chapter31 controls` changes that one\n\
        condition, and the check must notice.\n\n";
    let sections = Vec::from_iter(experiments.iter().map(|experiment| section(experiment)));
    format!("{heading}{}", sections.join("\n"))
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
            textwrap::Options::new(WIDTH)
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
