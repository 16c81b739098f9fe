//! The options of `inspect`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::Args;
use spring_reader::{Finding, RULES, Severity, Version};

use crate::ui::options::Format;
use crate::ui::suggest;

#[derive(Debug, Args)]
pub struct InspectOptions {
    /// A project's directory. Or .yml, .yaml or .properties files, for Boot's own executor only;
    /// later ones override earlier ones
    #[arg(value_name = "DIR|FILE", required = true)]
    pub paths: Vec<PathBuf>,
    /// Activate a Spring profile
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub profile: Vec<String>,
    /// Apply the rules of this Spring Boot version [default: from the build files]
    #[arg(long, value_name = "VERSION")]
    pub boot: Option<Version>,
    /// What availableProcessors() returns where the application runs [default: unknown]
    #[arg(long, value_name = "N")]
    pub cpus: Option<NonZeroU32>,
    /// Exit with 1 on this finding, or on any of this severity or a higher one
    #[arg(long, value_name = "ID|warning|note", value_delimiter = ',', value_parser = denial)]
    pub deny: Vec<Denial>,
    /// Leave this finding out, even if it is an error or is denied
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = allowance)]
    pub allow: Vec<&'static str>,
    /// List every method and finding in the text, where it would show the first few
    #[arg(long)]
    pub all: bool,
    /// What standard output carries: text, json or sarif
    #[arg(
        long,
        value_name = "FORMAT",
        default_value = "text",
        hide_possible_values = true
    )]
    pub format: Format,
}

/// What one value of `--deny` names.
#[derive(Debug, Clone, Copy)]
pub enum Denial {
    Id(&'static str),
    AtLeast(Severity),
}

impl Denial {
    pub fn covers(self, finding: &Finding) -> bool {
        match self {
            Self::Id(id) => finding.rule.id == id,
            // The most severe sorts first.
            Self::AtLeast(severity) => finding.severity <= severity,
        }
    }
}

fn denial(text: &str) -> Result<Denial, String> {
    let severities = [Severity::Error, Severity::Warning, Severity::Note];
    let name = one_of(text, &severities.map(Severity::name))?;
    let severity = severities.into_iter().find(|it| it.name() == name);
    Ok(severity.map_or(Denial::Id(name), Denial::AtLeast))
}

fn allowance(text: &str) -> Result<&'static str, String> {
    one_of(text, &[])
}

/// The finding's id, or the other word, that `text` is.
fn one_of(text: &str, other_words: &[&'static str]) -> Result<&'static str, String> {
    let names = || {
        RULES
            .iter()
            .map(|rule| rule.id)
            .chain(other_words.iter().copied())
    };
    let found = names().find(|name| *name == text.trim());
    found.ok_or_else(|| match suggest::for_typo(text.trim(), names()) {
        Some(meant) => format!("no finding has that id. Did you mean `{meant}`?"),
        None => format!("expected one of {}", Vec::from_iter(names()).join(", ")),
    })
}
