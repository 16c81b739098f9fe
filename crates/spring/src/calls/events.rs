//! The calls that publish the events of a listener.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Analysis;
use super::callers::Caller;
use super::outline::{Boundary, Site, Term, ValueId};
use super::receivers::Receiver;
use super::types::StaticType;
use crate::program::{Class, Method};
use crate::source::{Expr, SourceFile};

/// Spring's own methods, and the usual names of a project's wrappers around them.
const PUBLISHING: [&str; 3] = ["publishEvent", "multicastEvent", "publish"];
const PUBLISHERS: [&str; 2] = ["ApplicationEventPublisher", "ApplicationContext"];

/// An event's type, and the call that publishes it.
pub type Publication<'a> = (StaticType<'a>, Site<'a>);

/// The calls that may publish an event, under each class that it has, and all of them under `None`.
pub type PublicationsInFile<'a> = FxHashMap<Option<Class<'a>>, Vec<Publication<'a>>>;

impl<'a> Analysis<'_, 'a> {
    /// The calls that reach a listener before they return. One that waits for the commit has none.
    pub fn publishers(&self, listener: Method<'a>) -> Vec<Caller<'a>> {
        let mut callers = Vec::new();
        let targets = Rc::from([listener]);
        for wanted in self.events_of(listener) {
            let is_general = ["Object", "ApplicationEvent"]
                .iter()
                .any(|it| wanted.base.is(it));
            let is_payload = ["String", "Long", "Integer", "UUID"]
                .iter()
                .any(|it| wanted.base.is(it));
            let class = wanted.base.class();
            // Spring itself publishes the events of the other library types.
            if !(class.is_some() || is_general || is_payload) || !self.is_loaded(listener.class) {
                continue;
            }
            for (event, site) in self.publications(class).iter() {
                let name = wanted.base.simple_name();
                if class.is_none() && name != "Object" && !self.program.extends(&event.base, name) {
                    continue;
                }
                let seen = self.as_ancestor(event, &|it| *it == wanted.base);
                let given = seen.iter().flat_map(|it| it.arguments.iter());
                if !given.zip(wanted.arguments.iter()).any(differ) {
                    let (site, targets) = (site.clone(), Rc::clone(&targets));
                    callers.push(Caller {
                        site,
                        receiver: Receiver::Bean,
                        targets,
                        is_event: true,
                    });
                }
            }
        }
        callers
    }

    /// Whether it is a `@TransactionalEventListener` that runs once the transaction has ended.
    pub fn listens_after_transaction(&self, method: Method<'a>) -> bool {
        let annotation = self.program.on_method(method, "TransactionalEventListener");
        annotation.is_some_and(|it| it.constant(&["phase"]) != Some("BEFORE_COMMIT"))
    }

    fn events_of(&self, listener: Method<'a>) -> Vec<StaticType<'a>> {
        let parameter = || {
            let name = listener.decl.parameters.first()?.declared_type.as_ref()?;
            self.written(name, listener.class, Some(listener), &[])
        };
        let Some(annotation) = self.program.on_method(listener, "EventListener") else {
            let implements = || {
                self.program
                    .extends(&StaticType::of(listener.class).base, "ApplicationListener")
            };
            return Vec::from_iter(
                (listener.name == "onApplicationEvent" && implements())
                    .then(parameter)
                    .flatten(),
            );
        };
        // A condition may be false for any one event.
        if self.listens_after_transaction(listener)
            || annotation.attribute(&["condition"]).is_some()
        {
            return Vec::new();
        }
        match &annotation.items(&["value", "classes"])[..] {
            [] => Vec::from_iter(parameter()),
            listed => Vec::from_iter(listed.iter().filter_map(|(class, item)| match item {
                Expr::ClassLiteral(name) => self.written(name, *class, None, &[]),
                _ => None,
            })),
        }
    }

    /// Those of this class and of its subtypes or, with none, of every type.
    fn publications(&self, class: Option<Class<'a>>) -> Rc<[Publication<'a>]> {
        self.memos.publications.get(class, || {
            let users = match class {
                Some(class) => self.users(class, false).to_vec(),
                None => {
                    let files = PUBLISHERS
                        .iter()
                        .flat_map(|it| self.program.sources.mentioning(it));
                    files.filter(|file| self.context.contains(file)).collect()
                }
            };
            let files = self.files_with_word(users, |words| {
                PUBLISHING.iter().any(|it| words.contains(it))
            });
            let mut found = Vec::new();
            for file in files {
                let in_file = self
                    .memos
                    .publications_in_file
                    .get(file.index, || self.publications_in(file).into());
                let is_wanted = |(_, site): &&Publication<'a>| {
                    self.is_loaded(site.class()) && self.publishes(site)
                };
                found.extend(
                    in_file
                        .get(&class)
                        .into_iter()
                        .flatten()
                        .filter(is_wanted)
                        .cloned(),
                );
            }
            found.into()
        })
    }

    fn publications_in(&self, file: &'a SourceFile) -> PublicationsInFile<'a> {
        let (outline, mut found) = (self.outline(file), PublicationsInFile::default());
        for site in PUBLISHING.iter().flat_map(|name| outline.sites_named(name)) {
            let Some(event) = site
                .arguments
                .first()
                .and_then(|&it| self.type_of(&outline, it))
            else {
                continue;
            };
            let classes = event
                .base
                .class()
                .into_iter()
                .flat_map(|it| self.program.project_ancestors(it));
            for class in classes.map(Some).chain([None]) {
                found
                    .entry(class)
                    .or_default()
                    .push((event.clone(), site.clone()));
            }
        }
        found
    }

    /// Whether the call hands its first argument to Spring's publisher before it returns.
    fn publishes(&self, site: &Site<'a>) -> bool {
        let Some(callee) = self.callee(site) else {
            return site.name() != "publish";
        };
        let forwards = |wrapper: Method<'a>| {
            let event = wrapper.decl.parameters.first().map(|it| &it.name);
            let is_event = |inner: &Site<'a>, value: ValueId| match inner.outline.values[value].term
            {
                Term::Variable(variable, _) => Some(&variable.name) == event,
                _ => false,
            };
            self.dispatch.routed(wrapper).is_none()
                && self.sites_in(wrapper).iter().any(|inner| {
                    PUBLISHING.contains(&inner.name())
                        && inner.place.boundary == Boundary::Method
                        && inner
                            .arguments
                            .first()
                            .is_some_and(|&it| is_event(inner, it))
                        && self.deeper(|| Some(self.publishes(inner))) == Some(true)
                })
        };
        self.targets(site, &callee)
            .iter()
            .all(|&it| self.memos.wrappers.get(it, || forwards(it)))
    }
}

/// Whether an event's type argument is known to be another than the listener's.
fn differ<'a>((given, wanted): (&Option<StaticType<'a>>, &Option<StaticType<'a>>)) -> bool {
    let both = given.as_ref().zip(wanted.as_ref());
    both.is_some_and(|(given, wanted)| given.base != wanted.base && !wanted.base.is("Object"))
}
