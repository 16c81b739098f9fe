//! Which object a call is made on, and so whether it passes through a proxy and what runs.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Analysis;
use super::outline::{Outline, Site, Term, ValueId};
use super::overloads::Callee;
use crate::program::{Class, Field, Method};
use crate::source::{Argument, Visibility};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Receiver<'a> {
    This,
    /// An object of this class, made with `new`.
    New(Class<'a>),
    /// Any other object is taken for a bean.
    Bean,
}

impl<'a> Analysis<'_, 'a> {
    pub fn receiver(&self, site: &Site<'a>, callee: &Callee<'a>) -> Receiver<'a> {
        match callee.receiver {
            Some(value) => self.object(&site.outline, value),
            None => Receiver::This,
        }
    }

    /// The methods that a call may run: the callee, or its implementations in the beans.
    pub fn targets(&self, site: &Site<'a>, callee: &Callee<'a>) -> Rc<[Method<'a>]> {
        let method = callee.method;
        let is_virtual = !method.modifiers.is_static && !is_super_call(site);
        let Some(owner) = callee.owner.base.class().filter(|_| is_virtual) else {
            return [method].into();
        };
        let caller = match self.receiver(site, callee) {
            Receiver::New(class) => return [self.program.implementation(class, method)].into(),
            Receiver::This => site.place.method.filter(|it| it.class == owner),
            Receiver::Bean => None,
        };
        self.memos.targets.get((owner, method, caller), || {
            // A subclass that overrides the caller does not make this call.
            let makes_call = |class: &Class<'a>| {
                caller.is_none_or(|it| self.program.implementation(*class, it) == it)
            };
            let beans = self.beans_of(owner);
            let mut seen = FxHashSet::default();
            let all = beans
                .iter()
                .copied()
                .filter(makes_call)
                .map(|class| self.program.implementation(class, method));
            let targets: Rc<[_]> = all.filter(|it| seen.insert(*it)).collect();
            if targets.is_empty() {
                [method].into()
            } else {
                targets
            }
        })
    }

    /// The classes of the application's beans that have this type.
    pub fn beans_of(&self, class: Class<'a>) -> Rc<[Class<'a>]> {
        self.memos.beans.get(class, || {
            let is_bean = |it: &Class<'a>| {
                it.is_concrete() && self.context.contains(it.file) && self.context.is_bean(*it)
            };
            self.program
                .subtypes([class])
                .iter()
                .copied()
                .filter(is_bean)
                .collect()
        })
    }

    fn object(&self, outline: &Rc<Outline<'a>>, value: ValueId) -> Receiver<'a> {
        let key = (outline.scope_of(value).class, value);
        self.memos
            .objects
            .get(key, || self.deeper(|| self.trace(outline, value)))
            .unwrap_or(Receiver::Bean)
    }

    fn trace(&self, outline: &Rc<Outline<'a>>, value: ValueId) -> Option<Receiver<'a>> {
        match &outline.values[value].term {
            Term::This(_) | Term::Super => Some(Receiver::This),
            Term::New(..) => Some(Receiver::New(self.type_of(outline, value)?.base.class()?)),
            Term::Argument(method, position) => self.passed(*method, *position),
            Term::Cast(_, inner) => Some(self.object(outline, *inner)),
            Term::Variable(_, values) | Term::Either(values) => self.common(outline, values),
            Term::Name(_) => {
                let held = self.held_in(self.field_of(outline, value)?.1)?;
                (held != Receiver::This || outline.scope_of(value).subjects.is_empty())
                    .then_some(held)
            }
            Term::Field(owner, _) => match self.held_in(self.field_of(outline, value)?.1)? {
                Receiver::This => Some(self.object(outline, *owner)),
                other => Some(other),
            },
            Term::Result(index) => {
                let site = outline.site(*index);
                let callee = self.callee(&site)?;
                if self.returns_bean(callee.method)
                    || self
                        .targets(&site, &callee)
                        .iter()
                        .any(|it| *it != callee.method)
                {
                    return None;
                }
                let inside = self.outline(callee.method.class.file);
                match self.common(&inside, &inside.bodies.get(&callee.method)?.returned)? {
                    // A proxy returns itself in place of its target.
                    Receiver::This => Some(self.receiver(&site, &callee)),
                    other => Some(other),
                }
            }
            _ => None,
        }
    }

    /// Whether Spring answers a call of the method with a bean, in place of what its code returns.
    fn returns_bean(&self, method: Method<'a>) -> bool {
        let proxies_bean_methods = |class: &Class<'a>| {
            let configuration = self.program.on_class(*class, "Configuration");
            configuration.is_some_and(|it| {
                it.flag("proxyBeanMethods") != Some(false) && !it.found.is("AutoConfiguration")
            })
        };
        self.program.on_method(method, "Lookup").is_some()
            || self.program.on_method(method, "Bean").is_some()
                && !method.modifiers.is_static
                && self
                    .program
                    .subtypes([method.class])
                    .iter()
                    .any(proxies_bean_methods)
    }

    /// What a parameter is given, where all the callers are in the source.
    fn passed(&self, method: Method<'a>, position: usize) -> Option<Receiver<'a>> {
        let class = method.class;
        let is_positional = |arguments: &[Argument]| arguments.iter().all(|it| it.name.is_none());
        let mut given = Vec::new();
        if method.name == class.name {
            let is_plain =
                class.constructors.len() == 1 && self.program.subtypes([class]).len() == 1;
            if !is_plain || self.program.on_class(class, "Component").is_some() {
                return None;
            }
            let users = self.users(class, false).to_vec();
            for file in self.files_with_word(users, |words| words.contains(class.name.as_str())) {
                let outline = self.outline(file);
                for &made in outline
                    .constructions
                    .get(class.name.as_str())
                    .into_iter()
                    .flatten()
                {
                    if let Term::New(new, arguments) = &outline.values[made].term {
                        let argument = arguments
                            .get(position)
                            .filter(|_| is_positional(&new.arguments))?;
                        // The `this` of the code that makes an object is not that object.
                        given.push(
                            Some(self.object(&outline, *argument))
                                .filter(|it| *it != Receiver::This)?,
                        );
                    }
                }
            }
        } else if method.modifiers.visibility == Visibility::Private
            && method.annotations.is_empty()
        {
            for site in self.outline(class.file).sites_named(&method.name) {
                if self.callee(&site)?.method == method {
                    let argument = site
                        .arguments
                        .get(position)
                        .filter(|_| is_positional(&site.call.arguments))?;
                    given.push(self.object(&site.outline, *argument));
                }
            }
        }
        let first = *given.first()?;
        given.iter().all(|other| *other == first).then_some(first)
    }

    fn held_in(&self, field: Field<'a>) -> Option<Receiver<'a>> {
        self.memos.fields.get(field, || {
            let has = |annotations, name: &&str| {
                self.program
                    .annotation(field.class, annotations, name)
                    .is_some()
            };
            let is_injected = ["Autowired", "Resource", "Inject", "Value", "Setter"]
                .iter()
                .any(|it| has(&field.decl.annotations, it));
            let has_setter = ["Setter", "Data", "AllArgsConstructor", "Builder"]
                .iter()
                .any(|it| has(&field.class.decl.annotations, it));
            if is_injected || has_setter && !field.modifiers.is_final {
                return None;
            }
            let outline = self.outline(field.class.file);
            let may_be_it = |target| {
                self.field_of(&outline, target)
                    .is_none_or(|(_, it)| it == field)
            };
            let assignments = outline
                .assigned
                .get(field.name.as_str())
                .into_iter()
                .flatten();
            let assigned = assignments
                .filter(|(target, _)| may_be_it(*target))
                .map(|(_, value)| value);
            self.common(
                &outline,
                &Vec::from_iter(assigned.chain(outline.initial_values.get(&field)).copied()),
            )
        })
    }

    /// What all these values are, other than null.
    fn common(&self, outline: &Rc<Outline<'a>>, values: &[ValueId]) -> Option<Receiver<'a>> {
        let values = values
            .iter()
            .filter(|&&it| !matches!(outline.values[it].term, Term::Null));
        let mut objects = values.map(|&value| self.object(outline, value));
        let first = objects.next()?;
        objects.all(|other| other == first).then_some(first)
    }
}

pub fn is_super_call(site: &Site<'_>) -> bool {
    site.receiver
        .is_some_and(|it| matches!(site.outline.values[it].term, Term::Super))
}
