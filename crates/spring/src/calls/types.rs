//! The static type of a value. Where it is not sure, it is `None`.

use std::rc::Rc;

use super::outline::{Outline, Scope, Site, Term, ValueId};
use super::{Analysis, idioms};
use crate::program::{Class, Field, Method, Type};
use crate::source::TypeName;

#[derive(Clone, PartialEq)]
pub struct StaticType<'a> {
    pub base: Type<'a>,
    pub arguments: Rc<[Option<StaticType<'a>>]>,
}

impl<'a> StaticType<'a> {
    pub fn of(class: Class<'a>) -> Self {
        Self {
            base: Type::Project(class),
            arguments: Rc::default(),
        }
    }

    fn library(name: &str, argument: Option<Self>) -> Self {
        let base = Type::Library {
            name: name.into(),
            package: String::new(),
        };
        Self {
            base,
            arguments: Rc::new([argument]),
        }
    }

    fn item(&self) -> Option<Self> {
        let is_container = self.base.known_name().is_some_and(idioms::is_container);
        self.arguments.last().filter(|_| is_container)?.clone()
    }
}

impl<'a> Analysis<'_, 'a> {
    pub fn type_of(&self, outline: &Rc<Outline<'a>>, value: ValueId) -> Option<StaticType<'a>> {
        if let Some(known) = outline.types.borrow().get(&value) {
            return known.clone();
        }
        // A value can be defined by itself, as in `a = a.next()`. This first answer ends that loop.
        outline.types.borrow_mut().insert(value, None);
        let found = self.deeper(|| self.infer(outline, value));
        outline.types.borrow_mut().insert(value, found.clone());
        found
    }

    fn infer(&self, outline: &Rc<Outline<'a>>, value: ValueId) -> Option<StaticType<'a>> {
        let scope = outline.scope_of(value);
        let written = |name| self.written(name, scope.class, scope.method, &[]);
        match &outline.values[value].term {
            Term::Unknown | Term::Null | Term::Argument(..) => None,
            Term::Literal(name) => Some(StaticType::library(name, None)),
            Term::ClassLiteral(name) => Some(StaticType::library("Class", written(name))),
            Term::This(class) => Some(StaticType::of(*class)),
            Term::Super => {
                let parents = Vec::from_iter(
                    self.program
                        .supertypes(scope.class)
                        .filter_map(|it| it.class()),
                );
                let parent = parents
                    .iter()
                    .find(|it| !it.is_interface())
                    .or(parents.first())?;
                self.as_ancestor(&StaticType::of(scope.class), &|it| {
                    it.class() == Some(*parent)
                })
            }
            Term::Name(_) | Term::Field(..) => self.member_type(outline, value),
            Term::Result(index) => self.result_type(&outline.site(*index)),
            Term::New(new, _) => match new.body {
                Some(body) => Some(StaticType::of(scope.class.sibling(body))),
                None => written(&new.class),
            },
            Term::Cast(name, _) => written(name),
            Term::Variable(variable, values) => match &variable.declared_type {
                // Lombok's `val` is no type.
                Some(name) if name.name != "val" => written(name),
                _ => self.type_of(outline, *values.first()?),
            },
            Term::Either(values) => {
                let mut types = values
                    .iter()
                    .filter_map(|&value| self.type_of(outline, value));
                let first = types.next()?;
                types.all(|other| other.base == first.base).then_some(first)
            }
            Term::Element(items) => self.type_of(outline, *items)?.item(),
        }
    }

    /// A type as it is written in `class`, whose type parameters stand for `arguments`.
    pub fn written(
        &self,
        name: &TypeName,
        class: Class<'a>,
        method: Option<Method<'a>>,
        arguments: &[Option<StaticType<'a>>],
    ) -> Option<StaticType<'a>> {
        if method.is_some_and(|method| method.type_parameters.contains(&name.name)) {
            return None;
        }
        if let Some(position) = class.type_parameters.iter().position(|it| *it == name.name) {
            return arguments.get(position)?.clone();
        }
        if class
            .and_outer()
            .any(|outer| outer.type_parameters.contains(&name.name))
        {
            return None;
        }
        Some(StaticType {
            base: self.program.resolve(class, &name.name),
            arguments: name
                .arguments
                .iter()
                .map(|it| self.written(it, class, method, arguments))
                .collect(),
        })
    }

    /// A type as it is written in a member of `class`, seen from an object of the type `owner`.
    pub fn seen_from(
        &self,
        owner: &StaticType<'a>,
        name: &TypeName,
        class: Class<'a>,
        method: Option<Method<'a>>,
    ) -> Option<StaticType<'a>> {
        let generic = Some(class).filter(|class| !class.type_parameters.is_empty());
        let bound = generic.and_then(|_| self.as_ancestor(owner, &|it| it.class() == generic));
        self.written(
            name,
            class,
            method,
            &bound.map(|it| it.arguments).unwrap_or_default(),
        )
    }

    /// The ancestor that passes `test`, with the type arguments that `ty` gives it.
    pub fn as_ancestor(
        &self,
        ty: &StaticType<'a>,
        test: &dyn Fn(&Type<'a>) -> bool,
    ) -> Option<StaticType<'a>> {
        if test(&ty.base) {
            return Some(ty.clone());
        }
        let class = ty.base.class()?;
        let leads_there = |parent: &StaticType<'a>| match parent.base.class() {
            Some(parent) => self.program.ancestors(parent).iter().any(test),
            None => test(&parent.base),
        };
        let mut parents = class
            .supertypes
            .iter()
            .filter_map(|it| self.written(it, class, None, &ty.arguments));
        let parent = parents.find(leads_there)?;
        self.deeper(|| self.as_ancestor(&parent, test))
    }

    /// The objects whose members need no qualifier, from the innermost. One with no value is the
    /// `this` of its type. The list ends at an object of an unknown type, which may have any member.
    pub fn implicit_receivers(
        &self,
        outline: &Rc<Outline<'a>>,
        scope: &Scope<'a>,
    ) -> Vec<(Option<ValueId>, StaticType<'a>)> {
        let subjects = scope.subjects.iter().rev();
        let subjects =
            subjects.map(|&subject| Some((Some(subject), self.type_of(outline, subject)?)));
        let classes = scope
            .class
            .and_outer()
            .map(|class| Some((None, StaticType::of(class))));
        subjects
            .chain(classes)
            .map_while(|receiver| receiver)
            .collect()
    }

    /// The objects that a name or a field access may find its member in.
    fn owners(
        &self,
        outline: &Rc<Outline<'a>>,
        value: ValueId,
    ) -> Option<(&'a str, Vec<StaticType<'a>>)> {
        let scope = outline.scope_of(value);
        match outline.values[value].term {
            Term::Field(target, name) => Some((name, vec![self.type_of(outline, target)?])),
            Term::Name(name) => {
                let receivers = self.implicit_receivers(outline, scope).into_iter();
                Some((name, receivers.map(|(_, ty)| ty).collect()))
            }
            _ => None,
        }
    }

    /// The field that a value is read from, with the type of the object that has it.
    pub fn field_of(
        &self,
        outline: &Rc<Outline<'a>>,
        value: ValueId,
    ) -> Option<(StaticType<'a>, Field<'a>)> {
        let (name, owners) = self.owners(outline, value)?;
        owners.into_iter().find_map(|owner| {
            let field = self.program.field(owner.base.class()?, name)?;
            Some((owner, field))
        })
    }

    fn member_type(&self, outline: &Rc<Outline<'a>>, value: ValueId) -> Option<StaticType<'a>> {
        if let Some((owner, field)) = self.field_of(outline, value) {
            return self.field_type(&owner, field);
        }
        let (name, owners) = self.owners(outline, value)?;
        // Kotlin reads Java's getters as properties.
        let getter = format!("get{}", with_first(name, char::to_ascii_uppercase));
        for owner in &owners {
            let getters = owner
                .base
                .class()
                .map(|class| self.program.methods_named(class, &getter));
            if let Some(getter) = getters.into_iter().flatten().find(|it| it.takes(0)) {
                return self.return_type(owner, getter);
            }
        }
        let class = outline.scope_of(value).class;
        let base = match (&outline.values[value].term, name) {
            (_, "javaClass") => {
                return Some(StaticType::library("Class", owners.into_iter().next()));
            }
            (Term::Field(..), "values") => {
                return Some(StaticType::library("List", owners[0].item()));
            }
            // The name of a type stands for its static members.
            (Term::Name(_), _)
                if name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase) =>
            {
                self.program.resolve(class, name)
            }
            _ => return None,
        };
        Some(StaticType {
            base,
            arguments: Rc::default(),
        })
    }

    fn field_type(&self, owner: &StaticType<'a>, field: Field<'a>) -> Option<StaticType<'a>> {
        match &field.decl.declared_type {
            Some(name) => self.seen_from(owner, name, field.class, None),
            None => {
                let outline = self.outline(field.class.file);
                self.type_of(&outline, *outline.initial_values.get(&field)?)
            }
        }
    }

    fn return_type(&self, owner: &StaticType<'a>, method: Method<'a>) -> Option<StaticType<'a>> {
        match &method.decl.returns {
            Some(name) => self.seen_from(owner, name, method.class, Some(method)),
            None => {
                let outline = self.outline(method.class.file);
                self.type_of(&outline, *outline.bodies.get(&method)?.returned.first()?)
            }
        }
    }

    fn result_type(&self, site: &Site<'a>) -> Option<StaticType<'a>> {
        if let Some(callee) = self.callee(site) {
            let declared = self.return_type(&callee.owner, callee.method);
            // As in `<T> T lookUp(Class<T> type)`.
            let generic = callee.method.returns.as_ref().map(|it| &it.name);
            let is_lookup = generic.is_some_and(|it| callee.method.type_parameters.contains(it));
            return declared.or_else(|| self.class_argument(site).filter(|_| is_lookup));
        }
        let name = site.name();
        let owner = match site.receiver {
            Some(receiver) => self.type_of(&site.outline, receiver),
            None => Some(StaticType::of(site.class())),
        };
        let container = |item| Some(StaticType::library("List", item));
        match name {
            "getBean" => self.class_argument(site),
            "getBeanProvider" | "getBeansOfType" => container(self.class_argument(site)),
            "getClass" => Some(StaticType::library("Class", owner)),
            "toString" => Some(StaticType::library("String", None)),
            "requireNonNull" | "requireNotNull" | "checkNotNull" => {
                self.type_of(&site.outline, *site.arguments.first()?)
            }
            _ => {
                let owner = owner?;
                match self.generated_getter(&owner, site) {
                    Some(field) => self.field_type(&owner, field),
                    None if idioms::returns_item(name) => owner.item(),
                    None if idioms::returns_items(name) => container(owner.item()),
                    None => None,
                }
            }
        }
    }

    /// The field that a call reads through a getter of Lombok's, Kotlin's or a record's.
    fn generated_getter(&self, owner: &StaticType<'a>, site: &Site<'a>) -> Option<Field<'a>> {
        let class = owner.base.class().filter(|_| site.arguments.is_empty())?;
        let name = site.name().strip_prefix("get").unwrap_or(site.name());
        self.program
            .field(class, &with_first(name, char::to_ascii_lowercase))
    }

    /// The `X` of an argument `X.class`, or of Kotlin's `getBean<X>()`.
    fn class_argument(&self, site: &Site<'a>) -> Option<StaticType<'a>> {
        if let [name] = &site.call.type_arguments[..] {
            let scope = site.outline.scope_of(site.result);
            return self.written(name, scope.class, scope.method, &[]);
        }
        let mut types = site
            .arguments
            .iter()
            .filter_map(|&it| self.type_of(&site.outline, it));
        types
            .find(|ty| ty.base.is("Class"))?
            .arguments
            .first()?
            .clone()
    }
}

fn with_first(name: &str, change: fn(&char) -> char) -> String {
    let mut letters = name.chars();
    letters.next().iter().map(change).chain(letters).collect()
}
