//! Transactions that code opens: with a template, a manager, or a method that runs a function in one.

use std::rc::Rc;

use super::Analysis;
use super::outline::{Boundary, Outline, Site, Term, ValueId};
use super::receivers::Receiver;
use super::transactions::Wanted;
use crate::program::Method;
use crate::source::Expr;

const TEMPLATES: [&str; 2] = ["TransactionTemplate", "TransactionOperations"];
const NOT_OPENING: [&str; 3] = [
    "PROPAGATION_NOT_SUPPORTED",
    "PROPAGATION_NEVER",
    "PROPAGATION_SUPPORTS",
];

impl<'a> Analysis<'_, 'a> {
    pub fn opens_in_code(
        &self,
        outline: &Rc<Outline<'a>>,
        boundary: Boundary,
        wanted: Wanted,
    ) -> bool {
        match boundary {
            Boundary::Method | Boundary::Unknown => false,
            Boundary::OpenedBy(manager) => self.is_opener(outline, manager, wanted),
            Boundary::PassedTo(call) => {
                let site = outline.site(outline.positions[&call]);
                let is_template = matches!(site.name(), "execute" | "executeWithoutResult")
                    && site
                        .receiver
                        .is_some_and(|it| self.is_opener(outline, it, wanted));
                is_template || self.deeper(|| self.calls_runner(&site, wanted)) == Some(true)
            }
        }
    }

    fn is_opener(&self, outline: &Rc<Outline<'a>>, value: ValueId, wanted: Wanted) -> bool {
        let is_opener = self.type_of(outline, value).is_some_and(|ty| {
            TEMPLATES
                .iter()
                .any(|it| self.program.extends(&ty.base, it))
                || ty
                    .base
                    .known_name()
                    .is_some_and(|it| it.ends_with("TransactionManager"))
        });
        // Which of a file's templates a setter is called on is not followed.
        let file = outline.scope_of(value).class.file;
        let has_any = |words: &[&str]| words.iter().any(|it| file.text.contains(it));
        let (may_not_open, may_be_read_only) = self.memos.template_settings.get(file.index, || {
            (has_any(&NOT_OPENING), self.sets_read_only(outline))
        });
        is_opener && !may_not_open && (wanted == Wanted::Any || !may_be_read_only)
    }

    /// Whether the file may make a template or a transaction's definition read-only.
    fn sets_read_only(&self, outline: &Rc<Outline<'a>>) -> bool {
        let may_be_definition = |owner: Option<ValueId>| {
            let ty = owner.and_then(|owner| self.type_of(outline, owner));
            ty.is_none_or(|ty| {
                ty.base.class().is_some() || ty.base.simple_name().contains("Transaction")
            })
        };
        let mut assigned = outline.assigned.get("isReadOnly").into_iter().flatten();
        assigned.any(|(target, _)| match outline.values[*target].term {
            Term::Field(owner, _) => may_be_definition(Some(owner)),
            _ => true,
        }) || outline.sites_named("setReadOnly").iter().any(|site| {
            let flag = site.call.arguments.first().map(|it| &it.value);
            !matches!(flag, Some(Expr::Bool(false))) && may_be_definition(site.receiver)
        })
    }

    /// Whether the call passes one function, to a method of the project that runs it in a transaction.
    fn calls_runner(&self, site: &Site<'a>, wanted: Wanted) -> Option<bool> {
        let arguments = site.call.arguments.iter().rev().enumerate();
        let mut functions =
            arguments.filter(|(_, it)| matches!(it.value, Expr::Lambda(_) | Expr::MethodRef(_)));
        // Kotlin's trailing lambda is the last parameter, whatever defaults come before it.
        let (Some((from_end, _)), None) = (functions.next(), functions.next()) else {
            return None;
        };
        let callee = self.callee(site)?;
        let receiver = self.receiver(site, &callee);
        let is_proxied = receiver == Receiver::Bean;
        Some(self.targets(site, &callee).iter().all(|&runner| {
            let key = (runner, from_end, is_proxied, wanted);
            self.stays_on_thread(receiver, runner)
                && self.memos.runners.get(key, || {
                    self.runs_in_transaction(runner, from_end, is_proxied, wanted)
                })
        }))
    }

    fn runs_in_transaction(
        &self,
        runner: Method<'a>,
        from_end: usize,
        is_proxied: bool,
        wanted: Wanted,
    ) -> bool {
        let Some(function) = runner.decl.parameters.iter().nth_back(from_end) else {
            return false;
        };
        self.sites_in(runner).iter().any(|site| {
            let runs_it = match site.receiver.map(|it| &site.outline.values[it].term) {
                Some(Term::Variable(variable, _)) => variable.name == function.name,
                Some(_) => false,
                None => site.name() == function.name,
            };
            runs_it
                && match site.place.boundary {
                    Boundary::Method => is_proxied && self.propagation(runner).opens(wanted),
                    boundary => self.opens_in_code(&site.outline, boundary, wanted),
                }
        })
    }
}
