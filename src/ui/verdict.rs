//! How a command ends when it meets no error. `main` turns this into the exit code.

pub enum Verdict {
    /// Every check or prediction held, or the command makes none.
    Held,
    Failed,
    /// By a signal, with the exit code that a shell would report.
    Interrupted(u8),
}

impl Verdict {
    pub fn of(held: bool) -> Self {
        if held { Self::Held } else { Self::Failed }
    }
}
