//! The calls of an application's `@Async` methods, and what surrounds each.
//!
//! A file that may hold such a call is reduced to an outline (`outline`, made by `walk`). Types and
//! callees are then worked out only for the calls that a question reaches (`types`, `overloads`,
//! `receivers`). The questions search upward through callers (`transactions`, `waits`) or downward
//! through callees (`database`, `thread_locals`). Where the source does not settle one, the answer
//! is no.

mod analysis;
mod async_calls;
mod callers;
mod database;
mod events;
mod futures;
mod idioms;
mod memo;
mod outline;
mod overloads;
mod receivers;
mod templates;
mod thread_locals;
mod transactions;
mod types;
mod waits;
mod walk;
mod walk_calls;

use analysis::Analysis;
pub use async_calls::{AsyncCall, Submission, Way};
pub use thread_locals::{Holder, Read};

use crate::context::Context;
use crate::dispatch::Dispatch;
use crate::program::Method;

/// How many calls a search follows, upward or downward.
const MAX_CALLS: u8 = 6;

pub struct Calls<'c, 'a> {
    /// In the order of their files and lines.
    pub all: Vec<AsyncCall<'a>>,
    analysis: Analysis<'c, 'a>,
}

impl<'c, 'a> Calls<'c, 'a> {
    pub fn find(context: &'c Context<'a>, dispatch: &'c Dispatch<'a>) -> Self {
        let analysis = Analysis::new(context, dispatch);
        Self {
            all: analysis.async_calls(),
            analysis,
        }
    }

    /// The calls that hand a task to an executor.
    pub fn submissions(&self) -> impl Iterator<Item = (&AsyncCall<'a>, &Submission<'a>)> {
        self.all.iter().filter_map(|call| match &call.way {
            Way::Submitted(submission) => Some((call, submission)),
            _ => None,
        })
    }

    /// Whether the task of an `@Async` method takes a database connection.
    pub fn needs_connection(&self, method: Method<'a>) -> bool {
        self.analysis
            .bodies_of(method)
            .into_iter()
            .any(|it| self.analysis.needs_connection(it))
    }

    /// What the task of an `@Async` method reads from the thread that it runs on.
    pub fn reads(&self, method: Method<'a>) -> Vec<Read<'a>> {
        let mut reads = Vec::from_iter(
            self.analysis
                .bodies_of(method)
                .into_iter()
                .flat_map(|it| self.analysis.reads(it)),
        );
        reads.sort_by_key(|read| read.holder);
        reads.dedup_by_key(|read| read.holder);
        reads
    }

    /// The type of a parameter that is only valid during a request, unless every caller waits.
    pub fn outlived_parameter(&self, method: Method<'a>) -> Option<&'static str> {
        let parameter = self.analysis.request_parameter(method)?;
        (!self.analysis.is_always_awaited(method)).then_some(parameter)
    }
}
