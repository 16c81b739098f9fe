//! Who waits for a task, and on which thread.

use std::rc::Rc;

use super::outline::{Outline, Place, Site};
use super::transactions::Wanted;
use super::{Analysis, MAX_CALLS};
use crate::dispatch::Returns;
use crate::program::Method;
use crate::source::Expr;

/// How many helpers may return a future on its way to the code that waits for it.
const MAX_RETURNS: u8 = 3;

/// What a wait can keep from a task.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Held {
    Connection,
    /// A thread of the executors with this number.
    Thread(usize),
}

impl<'a> Analysis<'_, 'a> {
    /// The method that holds `held` while the call's future is waited for.
    pub fn holder(&self, site: &Site<'a>, held: Held) -> Option<Method<'a>> {
        self.holder_within(site, held, MAX_RETURNS)
    }

    fn holder_within(&self, site: &Site<'a>, held: Held, returns_left: u8) -> Option<Method<'a>> {
        let fate = site.fate();
        let here = fate.waited_at.and_then(|place| match held {
            Held::Connection => self.transaction_at(&site.outline, place, Wanted::Any),
            Held::Thread(threads) => self.task_at(&site.outline, place, threads, MAX_CALLS),
        });
        here.or_else(|| {
            let method = site.place.method.filter(|_| fate.is_returned)?;
            // The worker blocks on the future that an `@Async` method returns.
            if matches!(held, Held::Thread(threads) if self.threads_of(method) == Some(threads)) {
                return Some(method);
            }
            let returns_left = returns_left.checked_sub(1)?;
            self.memos.holders.get((method, held, returns_left), || {
                let callers = self.callers(method);
                callers
                    .iter()
                    .filter(|it| !it.is_event)
                    .find_map(|it| self.holder_within(&it.site, held, returns_left))
            })
        })
    }

    /// An `@Async` method on these threads that runs the code at `place`.
    fn task_at(
        &self,
        outline: &Rc<Outline<'a>>,
        place: Place<'a>,
        threads: usize,
        calls_left: u8,
    ) -> Option<Method<'a>> {
        let in_template = || self.opens_in_code(outline, place.boundary, Wanted::Any);
        let method = place.method.filter(|_| place.is_inline || in_template())?;
        if self.threads_of(method) == Some(threads) {
            return Some(method);
        }
        let calls_left = calls_left.checked_sub(1)?;
        self.memos.tasks.get((method, threads, calls_left), || {
            let callers = self.callers(method);
            let mut same_thread = callers
                .iter()
                .filter(|it| self.stays_on_thread(it.receiver, method));
            same_thread
                .find_map(|it| self.task_at(&it.site.outline, it.site.place, threads, calls_left))
        })
    }

    pub fn returns_future(&self, method: Method<'a>) -> bool {
        let makes_future = |expr: &Expr| match expr {
            Expr::Call(call) => call.name == "completedFuture",
            Expr::New(new) => new.class.name == "AsyncResult",
            _ => false,
        };
        match (
            self.dispatch.routed(method).map(|it| it.returns),
            &method.body,
        ) {
            (Some(Returns::Inferred), Some(Expr::Return(Some(value)))) => makes_future(value),
            (returns, _) => returns == Some(Returns::Future),
        }
    }

    /// The number of the threads that an `@Async` method runs on.
    pub fn threads_of(&self, method: Method<'a>) -> Option<usize> {
        self.dispatch
            .executor_of(self.dispatch.routed(method)?)?
            .threads
    }
}
