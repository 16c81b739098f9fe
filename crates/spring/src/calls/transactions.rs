//! The transaction that a piece of code runs in.

use std::rc::Rc;

use super::callers::Caller;
use super::outline::{Boundary, Outline, Place};
use super::receivers::Receiver;
use super::{Analysis, MAX_CALLS};
use crate::program::{Method, Type};
use crate::source::Visibility;

/// Which transactions a search is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Wanted {
    Any,
    Writing,
}

/// What `@Transactional` does to a call through the proxy.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Propagation {
    /// It leaves things as they are, as does a method without the annotation.
    #[default]
    Supports,
    Required {
        is_read_only: bool,
    },
    RequiresNew {
        is_read_only: bool,
    },
    Suspends,
}

impl Propagation {
    pub fn opens(self, wanted: Wanted) -> bool {
        match self {
            Self::Required { is_read_only } | Self::RequiresNew { is_read_only } => {
                wanted == Wanted::Any || !is_read_only
            }
            Self::Supports | Self::Suspends => false,
        }
    }
}

impl<'a> Analysis<'_, 'a> {
    /// A method that opens a transaction in which the code at `place` can run.
    pub fn transaction_at(
        &self,
        outline: &Rc<Outline<'a>>,
        place: Place<'a>,
        wanted: Wanted,
    ) -> Option<Method<'a>> {
        self.search_from(outline, place, wanted, MAX_CALLS)
    }

    fn search_from(
        &self,
        outline: &Rc<Outline<'a>>,
        place: Place<'a>,
        wanted: Wanted,
        calls_left: u8,
    ) -> Option<Method<'a>> {
        let method = place.method?;
        match place.boundary {
            Boundary::Method => self
                .memos
                .transactions
                .get((method, wanted, calls_left), || {
                    self.search_callers(method, wanted, calls_left)
                }),
            boundary => self
                .opens_in_code(outline, boundary, wanted)
                .then_some(method),
        }
    }

    fn search_callers(
        &self,
        method: Method<'a>,
        wanted: Wanted,
        calls_left: u8,
    ) -> Option<Method<'a>> {
        let propagation = self.propagation(method);
        if propagation.opens(wanted) && self.may_be_called_through_proxy(method) {
            return Some(method);
        }
        let calls_left = calls_left
            .checked_sub(1)
            .filter(|_| self.has_transactions())?;
        let joins = matches!(
            propagation,
            Propagation::Supports | Propagation::Required { .. }
        );
        let callers = self.callers(method);
        let mut sharing = callers.iter().filter(|caller| {
            (joins || caller.receiver != Receiver::Bean)
                && self.stays_on_thread(caller.receiver, method)
        });
        sharing.find_map(|Caller { site, .. }| {
            self.search_from(&site.outline, site.place, wanted, calls_left)
        })
    }

    fn has_transactions(&self) -> bool {
        let words = [
            "Transactional",
            "TransactionTemplate",
            "TransactionOperations",
            "PlatformTransactionManager",
        ];
        words
            .iter()
            .any(|word| self.program.sources.mentioning(word).next().is_some())
    }

    /// False if the project calls it, and only ever past the proxy. A method with no callers, or
    /// with another annotation such as `@Scheduled`, is called by something that is not in the source.
    fn may_be_called_through_proxy(&self, method: Method<'a>) -> bool {
        let is_plain = |name: &str| {
            [
                "Transactional",
                "Async",
                "Override",
                "SneakyThrows",
                "SuppressWarnings",
            ]
            .iter()
            .any(|it| name.ends_with(it))
        };
        if !method.annotations.iter().all(|it| is_plain(&it.name)) {
            return true;
        }
        // Looking in its own file first saves parsing others.
        if !self
            .outline(method.class.file)
            .calls_named
            .contains_key(method.name.as_str())
            && self.context.is_bean(method.class)
        {
            return true;
        }
        let callers = self.callers(method);
        self.dispatch.is_woven
            || callers.groups.is_empty()
            || callers.iter().any(|it| it.receiver == Receiver::Bean)
    }

    pub fn propagation(&self, method: Method<'a>) -> Propagation {
        self.memos.propagations.get(method, || {
            self.declared_propagation(method).unwrap_or_default()
        })
    }

    fn declared_propagation(&self, method: Method<'a>) -> Option<Propagation> {
        let modifiers = method.modifiers;
        let is_constructor = method.name == method.class.name;
        let is_visible = match modifiers.visibility {
            Visibility::Public => true,
            Visibility::Protected | Visibility::Package => {
                self.context.versions.is_framework_6_or_later()
            }
            Visibility::Private => false,
        };
        if !is_visible || modifiers.is_static || modifiers.is_explicitly_final || is_constructor {
            return None;
        }
        // Spring calls these on the bean itself.
        if ["PostConstruct", "PreDestroy"]
            .iter()
            .any(|it| self.program.on_method(method, it).is_some())
        {
            return None;
        }
        let on_method = self.program.on_method(method, "Transactional");
        let annotation =
            on_method.or_else(|| self.program.on_hierarchy(method.class, "Transactional"))?;
        let is_read_only = annotation.attribute(&["readOnly"]).is_some()
            && annotation.flag("readOnly") != Some(false);
        // Jakarta's annotation has the propagation as its value, and Spring's the name of a manager.
        let is_spring = match &annotation.found {
            Type::Library { package, .. } => package.starts_with("org.springframework"),
            Type::Project(_) => false,
        };
        let names: &[&str] = if is_spring {
            &["propagation"]
        } else {
            &["propagation", "value"]
        };
        Some(match annotation.constant(names) {
            Some("REQUIRES_NEW") => Propagation::RequiresNew { is_read_only },
            _ if annotation.found.is("ApplicationModuleListener") => {
                Propagation::RequiresNew { is_read_only }
            }
            Some("NOT_SUPPORTED" | "NEVER") => Propagation::Suspends,
            Some("SUPPORTS") => Propagation::Supports,
            // It joins a transaction that has ended.
            _ if self.listens_after_transaction(method) && !self.leaves_thread(method) => {
                Propagation::Suspends
            }
            _ => Propagation::Required { is_read_only },
        })
    }
}
