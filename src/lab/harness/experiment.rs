//! How an experiment, its checks and their controls are declared.

use anyhow::Result;
use futures_util::future::LocalBoxFuture;

use super::Lab;

/// An experiment, as the catalogue lists it.
pub struct Experiment {
    pub name: &'static str,
    /// What it shows, in one line.
    pub claim: &'static str,
    pub why: &'static str,
    /// What Spring does in the same case.
    pub spring: &'static str,
    pub difference: &'static str,
    pub try_next: &'static str,
    pub file: &'static str,
    pub needs_database: bool,
    pub procedure: &'static dyn AnyProcedure,
}

impl Experiment {
    /// Its texts, each with its title.
    pub fn paragraphs(&self) -> [(&'static str, &'static str); 5] {
        [
            ("Claim", self.claim),
            ("Why it holds", self.why),
            ("In Spring", self.spring),
            ("Where we differ", self.difference),
            ("Try next", self.try_next),
        ]
    }
}

/// The part of an experiment that runs. `S` is the experiment's own `Setup` type.
pub struct Procedure<S: 'static> {
    /// The set-up of an ordinary run.
    pub setup: S,
    /// In the order that they are reported. A check that the run does not reach fails.
    pub checks: &'static [Check<S>],
    pub run: fn(&Lab, S) -> LocalBoxFuture<'_, Result<()>>,
}

/// A check and its control. The control changes one condition, and the check must then fail.
pub struct Check<S> {
    pub label: &'static str,
    /// The control in words, to follow "fails when".
    pub fails_when: &'static str,
    /// Changes one field of the set-up.
    pub control: fn(&mut S),
}

/// Identifies the control of one check, whatever the experiment's `Setup` type is.
#[derive(Clone, Copy)]
pub struct Control {
    /// The check's position in [`Procedure::checks`].
    pub(super) index: usize,
    /// The check's label.
    pub label: &'static str,
    pub fails_when: &'static str,
}

/// A [`Procedure`] without its `Setup` type, so that one list can hold every experiment.
pub trait AnyProcedure: Sync {
    /// One for each check, in order.
    fn controls(&self) -> Vec<Control>;

    /// Runs with the ordinary set-up, or with the one change that `control` makes to it.
    fn run<'a>(&self, lab: &'a Lab, control: Option<Control>) -> LocalBoxFuture<'a, Result<()>>;
}

impl<S: Clone + Sync> AnyProcedure for Procedure<S> {
    fn controls(&self) -> Vec<Control> {
        let checks = self.checks.iter().enumerate();
        checks
            .map(|(index, check)| Control {
                index,
                label: check.label,
                fails_when: check.fails_when,
            })
            .collect()
    }

    fn run<'a>(&self, lab: &'a Lab, control: Option<Control>) -> LocalBoxFuture<'a, Result<()>> {
        let mut setup = self.setup.clone();
        if let Some(control) = control {
            (self.checks[control.index].control)(&mut setup);
        }
        (self.run)(lab, setup)
    }
}
