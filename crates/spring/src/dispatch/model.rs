//! Where each `@Async` method of one application runs.

use std::collections::HashMap;

use crate::executor::Executor;
use crate::program::Method;
use crate::settled::Unknown;

#[derive(Default)]
pub struct Dispatch<'a> {
    pub executors: Vec<Deployed>,
    /// Every method that `@Async` covers on the application's class path. An override with no
    /// annotation of its own is not listed again.
    pub methods: Vec<Routed<'a>>,
    /// AspectJ rewrites the methods in place, so no call needs a proxy.
    pub is_woven: bool,
    /// The position in `methods` of each of them, and of each override.
    pub(super) positions: HashMap<Method<'a>, usize>,
}

/// An executor, with what the findings need to know about it.
pub struct Deployed {
    pub executor: Executor,
    pub is_bean: bool,
    /// Two executors with the same number use the same threads, as a wrapper and its pool do.
    pub threads: Option<usize>,
    /// It has a task decorator or a wrapper, or may have, which can carry the caller's context.
    pub may_carry_context: bool,
    pub lifecycle: Lifecycle,
    /// The simple name of the class that makes it.
    pub class: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifecycle {
    /// It is started and shut down, or needs neither, or that is not known.
    Managed,
    Uninitialized,
    NeverShutDown,
}

pub struct Routed<'a> {
    pub method: Method<'a>,
    /// The annotation is on its class, and not on the method.
    pub is_class_level: bool,
    pub returns: Returns,
    pub route: Route,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Returns {
    Nothing,
    /// One that Spring can return.
    Future,
    /// Kotlin infers the type.
    Inferred,
    /// The call throws.
    Illegal,
    /// Before Framework 6 the task runs, and the caller gets null.
    Null,
}

/// What happens to a call through the bean's proxy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Route {
    /// A position in [`Dispatch::executors`].
    Executor(usize),
    Unknown(Unknown),
    NotEnabled,
    /// No bean has the method.
    NotABean,
    Unproxied(Obstacle),
    /// The qualifier leads to no executor, for this reason.
    NoSuchExecutor(String),
    MultipleConfigurers,
}

/// Why a proxy cannot reach a method.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Private,
    Static,
    FinalMethod,
    FinalClass,
    NotInAnInterface,
}

impl Deployed {
    /// One that Spring makes, and no code of the project's touches.
    pub fn managed(executor: Executor) -> Self {
        Self {
            executor,
            is_bean: false,
            threads: None,
            may_carry_context: false,
            lifecycle: Lifecycle::Managed,
            class: None,
        }
    }
}

impl<'a> Dispatch<'a> {
    /// The `@Async` method that this one is, or overrides.
    pub fn routed(&self, method: Method<'a>) -> Option<&Routed<'a>> {
        Some(&self.methods[*self.positions.get(&method)?])
    }

    /// Whether a call through the proxy hands the method to an executor, known or not.
    pub fn is_submitted(&self, routed: &Routed<'a>) -> bool {
        routed.returns != Returns::Illegal
            && match routed.route {
                Route::Executor(index) => {
                    self.executors[index].lifecycle != Lifecycle::Uninitialized
                }
                Route::Unknown(_) => true,
                _ => false,
            }
    }

    /// The executor that it really runs on, if that is known.
    pub fn executor_of(&self, routed: &Routed<'a>) -> Option<&Deployed> {
        match routed.route {
            Route::Executor(index) if self.is_submitted(routed) => Some(&self.executors[index]),
            _ => None,
        }
    }
}
