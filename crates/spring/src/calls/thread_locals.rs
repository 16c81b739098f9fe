//! What a method needs of the request that started it.

use super::Analysis;
use super::outline::{Site, Term};
use crate::program::Method;
use crate::source::TypeName;

/// How many calls away a read is looked for.
const MAX_HELPERS: u8 = 3;

/// Objects that the server recycles or deletes when their request ends.
const REQUEST_TYPES: &[&str] = &[
    "HttpServletRequest",
    "ServletRequest",
    "MultipartHttpServletRequest",
    "MultipartFile",
    "WebRequest",
    "NativeWebRequest",
    "ServletWebRequest",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Holder {
    Request,
    Security,
}

/// A read of one of Spring's thread-local holders, and the method that makes it.
#[derive(Clone, Copy)]
pub struct Read<'a> {
    pub holder: Holder,
    pub method: Method<'a>,
}

/// What the code of a method does first with a holder.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    Reads(Method<'a>),
    Sets,
}

impl<'a> Analysis<'_, 'a> {
    /// The type of a parameter that holds the request, or a part of it.
    pub fn request_parameter(&self, method: Method<'a>) -> Option<&'static str> {
        let mut types = method
            .decl
            .parameters
            .iter()
            .filter_map(|it| it.declared_type.as_ref());
        types.find_map(|ty| {
            let request = |ty: &TypeName| {
                let mut named = REQUEST_TYPES
                    .iter()
                    .copied()
                    .filter(|it| ty.name.ends_with(it));
                named.find(|it| self.program.resolve(method.class, &ty.name).is(it))
            };
            request(ty).or_else(|| request(ty.arguments.last()?))
        })
    }

    pub fn reads(&self, method: Method<'a>) -> Vec<Read<'a>> {
        let read = |holder| match self.first_access(method, holder, MAX_HELPERS)? {
            Access::Reads(method) => Some(Read { holder, method }),
            Access::Sets => None,
        };
        let is_used = |holder: &Holder| {
            let words: &[&str] = match holder {
                Holder::Request => &["RequestContextHolder", "HttpServletRequest"],
                Holder::Security => &["SecurityContextHolder"],
            };
            words
                .iter()
                .any(|word| self.program.sources.mentioning(word).next().is_some())
        };
        [Holder::Request, Holder::Security]
            .into_iter()
            .filter(is_used)
            .filter_map(read)
            .collect()
    }

    fn first_access(
        &self,
        method: Method<'a>,
        holder: Holder,
        helpers_left: u8,
    ) -> Option<Access<'a>> {
        self.memos.accesses.get((method, holder, helpers_left), || {
            let sites = self.sites_in(method);
            let setters: &[&str] = match holder {
                Holder::Request => &["setRequestAttributes"],
                Holder::Security => &["setContext", "setAuthentication"],
            };
            if sites.iter().any(|site| setters.contains(&site.name())) {
                return Some(Access::Sets);
            }
            sites
                .iter()
                .filter(|site| site.place.is_inline)
                .find_map(|site| {
                    let access = match self.is_read(site, holder) {
                        true => Access::Reads(method),
                        false => self.access_through(site, holder, helpers_left.checked_sub(1)?)?,
                    };
                    // A helper with a choice may well know that it can run outside a request.
                    let is_sure = !site.is_conditional || helpers_left == MAX_HELPERS;
                    Some(access).filter(|_| is_sure || matches!(access, Access::Sets))
                })
        })
    }

    fn access_through(
        &self,
        site: &Site<'a>,
        holder: Holder,
        helpers_left: u8,
    ) -> Option<Access<'a>> {
        let callee = self.callee(site)?;
        let [target] = self.targets(site, &callee)[..] else {
            return None;
        };
        let stays = self.stays_on_thread(self.receiver(site, &callee), target);
        stays.then(|| self.first_access(target, holder, helpers_left))?
    }

    fn is_read(&self, site: &Site<'a>, holder: Holder) -> bool {
        let is_on = |name: &str| match site.receiver {
            Some(receiver) => self
                .type_of(&site.outline, receiver)
                .is_some_and(|it| it.base.is(name)),
            None => self
                .program
                .static_owners(site.class(), site.name())
                .iter()
                .any(|it| it.is(name)),
        };
        match (holder, site.name()) {
            (Holder::Security, name) => name == "getContext" && is_on("SecurityContextHolder"),
            (Holder::Request, "getRequestAttributes" | "currentRequestAttributes") => {
                is_on("RequestContextHolder")
            }
            // An injected request is a proxy that reads the holder.
            (Holder::Request, _) => site.receiver.is_some_and(|receiver| {
                let is_injected = || {
                    let field = self.field_of(&site.outline, receiver);
                    field.is_some_and(|(owner, _)| {
                        owner
                            .base
                            .class()
                            .is_some_and(|it| self.context.is_bean(it))
                    })
                };
                matches!(
                    site.outline.values[receiver].term,
                    Term::Name(_) | Term::Field(..)
                ) && is_on("HttpServletRequest")
                    && is_injected()
            }),
        }
    }
}
