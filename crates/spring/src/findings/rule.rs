//! A kind of finding, and one finding of that kind.

use crate::config::Origin;

/// How much a finding matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Spring fails, at start-up or on the call.
    Error,
    /// The code runs, but not as its author is likely to have meant.
    Warning,
    /// Worth knowing, and often harmless.
    Note,
}

impl Severity {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// A piece of a project, as an example.
#[derive(Debug, Clone, Copy)]
pub enum Code {
    /// Lines of `application.properties`.
    Properties(&'static str),
    /// Java types, without their imports. They belong to an application that has `@EnableAsync`,
    /// unless they declare a `@SpringBootApplication` of their own.
    Java(&'static str),
}

/// A kind of finding: what it finds, why that is bad, an example and its fix.
#[derive(Debug)]
pub struct Rule {
    /// Its name, such as `unbounded-queue`.
    pub id: &'static str,
    /// The usual one. A finding may have another.
    pub severity: Severity,
    /// What it finds, in one sentence.
    pub summary: &'static str,
    /// Why that is bad.
    pub why: &'static str,
    /// Code that gets this finding. A test holds it to that.
    pub example: Code,
    /// What to do, in words.
    pub advice: &'static str,
    /// The example after the fix, which does not get the finding.
    pub fixed: Code,
    /// The name of the lab's experiment that shows it.
    pub experiment: Option<&'static str>,
}

/// Something that is wrong or risky in a project.
#[derive(Debug, Clone)]
pub struct Finding {
    /// Its kind.
    pub rule: &'static Rule,
    /// How much it matters here.
    pub severity: Severity,
    /// The place to change.
    pub origin: Origin,
    /// What will happen. It quotes no value that could be a secret.
    pub message: String,
    /// A few lines of Java that fix it, where it is in code.
    pub fix: Option<String>,
    /// The simple name of the class that it is in, where it is in code.
    pub class: Option<String>,
}

impl Rule {
    pub(crate) fn at(&'static self, origin: &Origin, message: impl Into<String>) -> Finding {
        Finding {
            rule: self,
            severity: self.severity,
            origin: origin.clone(),
            message: message.into(),
            fix: None,
            class: None,
        }
    }
}

impl Finding {
    /// Whether Spring fails, at start-up or on the call.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub(crate) fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub(crate) fn with_fix(self, java: impl Into<String>) -> Self {
        let fix = Some(java.into());
        Self { fix, ..self }
    }

    pub(crate) fn in_class(self, name: &str) -> Self {
        let class = Some(name.into());
        Self { class, ..self }
    }
}
