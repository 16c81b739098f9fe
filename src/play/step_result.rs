//! What a step did, and what the JDK or Spring does instead where we differ on purpose.

use std::fmt;

/// The fields that describe the pool. They end every result, until the pool has terminated.
pub const POOL_FIELDS: [&str; 3] = ["threads", "running", "queued"];

#[derive(Clone, Default)]
pub struct StepResult {
    /// What happened during the step, such as "b rejected".
    pub events: Vec<String>,
    /// Names and values, such as `queued` and `0`.
    pub fields: Vec<(&'static str, String)>,
    pub terminated: bool,
}

impl StepResult {
    /// The fields that are printed. `terminated` takes the place of the pool's, which are all zero.
    pub fn shown_fields(&self) -> impl Iterator<Item = &(&'static str, String)> {
        let is_shown = |name| !(self.terminated && POOL_FIELDS.contains(&name));
        self.fields.iter().filter(move |(name, _)| is_shown(*name))
    }
}

impl fmt::Display for StepResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for event in &self.events {
            write!(f, "{event}; ")?;
        }
        let fields = self.shown_fields();
        let mut words = Vec::from_iter(fields.map(|(name, value)| format!("{name}={value}")));
        words.extend(self.terminated.then(|| "terminated".into()));
        f.write_str(&words.join(" "))
    }
}

/// The value of a field that lists names.
pub fn name_list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    match Vec::from_iter(names).as_slice() {
        [] => "-".into(),
        names => names.join(","),
    }
}

/// A step whose result differs from Java's on purpose.
#[derive(Clone, Copy)]
pub enum Difference<'a> {
    /// This task came after shutdown, under a policy other than abort. tests/oracle holds the JDK's results.
    LateSubmission(&'a str),
    /// A task failed, and nobody read its future. The experiment `unread-failure` runs this on Spring.
    UnreadFailure,
}

impl Difference<'_> {
    pub fn from(self) -> &'static str {
        match self {
            Self::LateSubmission(_) => "the JDK",
            Self::UnreadFailure => "Spring",
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::LateSubmission(_) => {
                "After shutdown this policy drops the task with no error, and its future never \
                 completes. Here the caller is told."
            }
            Self::UnreadFailure => {
                "A failure stays in its future, and is neither handled nor logged. Here the \
                 handler gets it once the future is dropped."
            }
        }
    }

    /// Java's result, followed by any other true way to write it.
    pub fn java_results(self, ours: &StepResult) -> Vec<StepResult> {
        let mut java = ours.clone();
        match self {
            Self::LateSubmission(task) => {
                // The JDK gives no sign of the loss, so a result with no event describes it too.
                let mut silent = ours.clone();
                silent.events.clear();
                java.events = vec![format!("{task} discarded")];
                vec![java, silent]
            }
            Self::UnreadFailure => {
                for (name, value) in &mut java.fields {
                    if *name == "failure" {
                        *value = "nowhere".into();
                    }
                }
                vec![java]
            }
        }
    }
}
