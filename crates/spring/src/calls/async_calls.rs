//! Each call of an `@Async` method, with all that the findings ask about it.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Analysis;
use super::callers::Caller;
use super::receivers::{Receiver, is_super_call};
use super::transactions::Wanted;
use super::waits::Held;
use crate::dispatch::{Returns, Route};
use crate::program::{Class, Method};
use crate::source::Line;

pub struct AsyncCall<'a> {
    /// The innermost class around the call.
    pub class: Class<'a>,
    pub line: Line,
    /// The method that holds the call. `None` in an initializer.
    pub caller: Option<Method<'a>>,
    /// The `@Async` method, or an override of it.
    pub target: Method<'a>,
    pub way: Way<'a>,
}

/// How a call reaches the method.
pub enum Way<'a> {
    OnThis,
    /// On an object of this class, made with `new`.
    OnNew(Class<'a>),
    Submitted(Submission<'a>),
}

pub struct Submission<'a> {
    /// The call publishes an event, and the target listens to it.
    pub is_event: bool,
    pub drops_future: bool,
    /// The method that opens a writing transaction around the call.
    pub writing_transaction: Option<Method<'a>>,
    /// The method whose transaction stays open while the task, which needs a connection, is waited for.
    pub waiting_transaction: Option<Method<'a>>,
    /// The `@Async` method that waits for the task on one of the same threads.
    pub waiting_task: Option<Method<'a>>,
}

/// What holds for every method that a call may run. Which of several beans is injected is not followed.
struct Targets<'a> {
    /// The one that messages name.
    named: Method<'a>,
    are_submitted: bool,
    leave_thread: bool,
    threads: Option<usize>,
    need_connection: OnceCell<bool>,
}

impl<'a> Analysis<'_, 'a> {
    pub fn async_calls(&self) -> Vec<AsyncCall<'a>> {
        let enabled = self
            .dispatch
            .methods
            .iter()
            .filter(|it| it.route != Route::NotEnabled && !it.method.modifiers.is_static);
        let (mut seen_groups, mut seen_sites) = (FxHashSet::default(), FxHashSet::default());
        let mut calls = Vec::new();
        for target in enabled.flat_map(|it| self.and_overrides(it.method)) {
            let callers = self.callers(target);
            for group in callers
                .groups
                .iter()
                .filter(|it| seen_groups.insert(Rc::as_ptr(it)))
            {
                let targets = self.in_common(target, &group[0].targets);
                for caller @ Caller { site, .. } in group.iter() {
                    // An event that has several listeners is reported for the first.
                    let key = (site.class().file.index, site.index);
                    if !seen_sites.contains(&key)
                        && let Some(way) = self.way(caller, &targets)
                    {
                        seen_sites.insert(key);
                        let (class, line, caller) =
                            (site.class(), site.call.line, site.place.method);
                        calls.push(AsyncCall {
                            class,
                            line,
                            caller,
                            target,
                            way,
                        });
                    }
                }
            }
        }
        calls.sort_by_key(|call| (call.class.file.index, call.line));
        calls
    }

    /// The method, and the overrides that inherit its annotation.
    fn and_overrides(&self, method: Method<'a>) -> Vec<Method<'a>> {
        let listed = |method| self.dispatch.routed(method).map(|it| it.method);
        let subtypes = self.program.subtypes([method.class]);
        let visible = subtypes.iter().filter(|it| self.context.contains(it.file));
        let mut seen = FxHashSet::default();
        let all = visible.map(|class| self.program.implementation(*class, method));
        all.filter(|it| listed(*it) == Some(method) && seen.insert(*it))
            .collect()
    }

    /// Those of [`Self::and_overrides`] that have code.
    pub fn bodies_of(&self, method: Method<'a>) -> Vec<Method<'a>> {
        let mut methods = self.and_overrides(method);
        methods.retain(|it| it.body.is_some());
        methods
    }

    /// Whether it has callers, and each waits for its task.
    pub fn is_always_awaited(&self, method: Method<'a>) -> bool {
        let callers = Vec::from_iter(
            self.and_overrides(method)
                .into_iter()
                .map(|it| self.callers(it)),
        );
        let mut callers = callers.iter().flat_map(|it| it.iter()).peekable();
        // A controller that returns the future keeps its request open.
        let waits = |caller: &Caller<'a>| {
            let fate = caller.site.fate();
            self.stays_on_thread(caller.receiver, method)
                || self.returns_future(method) && (fate.waited_at.is_some() || fate.is_returned)
        };
        callers.peek().is_some() && callers.all(waits)
    }

    fn way(&self, caller: &Caller<'a>, targets: &Targets<'a>) -> Option<Way<'a>> {
        let target = targets.named;
        if caller.receiver == Receiver::Bean || self.dispatch.is_woven {
            return targets
                .are_submitted
                .then(|| Way::Submitted(self.submission(caller, targets)));
        }
        let routed = self.dispatch.routed(target)?;
        // Such a method, a getter for one, is not meant to be asynchronous, and works only this way.
        let is_accidental =
            routed.is_class_level && matches!(routed.returns, Returns::Illegal | Returns::Null);
        // The override is asynchronous itself, and this is the rest of its body.
        let overrides = |method| self.program.and_overridden(method).contains(&target);
        if is_accidental
            || is_super_call(&caller.site) && caller.site.place.method.is_some_and(overrides)
        {
            return None;
        }
        Some(match caller.receiver {
            Receiver::New(class) => Way::OnNew(class),
            _ => Way::OnThis,
        })
    }

    fn in_common(&self, named: Method<'a>, all: &[Method<'a>]) -> Targets<'a> {
        let is_submitted = |routed| self.dispatch.is_submitted(routed);
        let threads = self.threads_of(named);
        Targets {
            named,
            are_submitted: all
                .iter()
                .all(|&it| self.dispatch.routed(it).is_some_and(is_submitted)),
            leave_thread: all.iter().all(|&it| self.leaves_thread(it)),
            threads: threads.filter(|_| all.iter().all(|&it| self.threads_of(it) == threads)),
            need_connection: OnceCell::new(),
        }
    }

    fn submission(&self, caller: &Caller<'a>, targets: &Targets<'a>) -> Submission<'a> {
        let Caller { site, is_event, .. } = caller;
        let has_future = !is_event && self.returns_future(targets.named);
        let holder =
            |held| (has_future && targets.leave_thread).then(|| self.holder(site, held))?;
        let transaction = || self.transaction_at(&site.outline, site.place, Wanted::Writing);
        let need_connection = || caller.targets.iter().all(|&it| self.needs_connection(it));
        Submission {
            is_event: *is_event,
            drops_future: has_future && !site.fate().is_read,
            writing_transaction: targets.leave_thread.then(transaction).flatten(),
            waiting_transaction: holder(Held::Connection)
                .filter(|_| *targets.need_connection.get_or_init(need_connection)),
            waiting_task: targets
                .threads
                .and_then(|threads| holder(Held::Thread(threads))),
        }
    }
}
