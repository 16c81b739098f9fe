//! Making objects, and their fields.

use super::arithmetic::zero;
use super::calls::Arguments;
use super::value::{Frame, Object};
use super::variables::type_of;
use super::{Evaluator, Value};
use crate::config::Origin;
use crate::program::{Class, Field, Method, Type};
use crate::settled::Settled;
use crate::source::{Expr, New, Timing};

impl<'a> Evaluator<'a, '_> {
    pub(super) fn object(&self, value: &Value<'a>) -> Option<&Object<'a>> {
        match value {
            Value::Object(id) => Some(&self.objects[*id]),
            _ => None,
        }
    }

    /// An object on which no constructor has run.
    pub(super) fn allocate(&mut self, ty: &Type<'a>, origin: Origin) -> usize {
        let library = match ty.class() {
            Some(class) => self.program.ancestors(class).iter().find_map(|ancestor| {
                Some(
                    ancestor
                        .known_name()
                        .filter(|name| super::library::is_class(name))?
                        .to_owned(),
                )
            }),
            None => Some(ty.simple_name().to_owned()),
        };
        let born = self.tick();
        self.objects.push(Object {
            class: ty.class(),
            library: library.unwrap_or_default(),
            fields: Default::default(),
            properties: Default::default(),
            captured: None,
            has_bean_proxy: false,
            escaped: None,
            holders: Vec::from_iter(ty.class()),
            origin,
            born,
        });
        self.objects.len() - 1
    }

    pub(super) fn allocate_library(&mut self, name: &str, origin: Origin) -> usize {
        self.allocate(&Type::library(name), origin)
    }

    pub(super) fn new_library_object(&mut self, name: &str) -> Value<'a> {
        Value::Object(self.allocate_library(name, Origin::Default))
    }

    pub(super) fn eval_new(&mut self, frame: &mut Frame<'a>, new: &'a New) -> Value<'a> {
        let arguments = self.eval_arguments(frame, &new.arguments);
        let anonymous = frame
            .class
            .zip(new.body)
            .map(|(class, index)| class.sibling(index));
        let ty = anonymous.map_or_else(|| self.type_in(frame, &new.class), Type::Project);
        // Kotlin's `Executor { … }` is the lambda itself.
        if let [(_, lambda @ Value::Closure(_))] = &arguments[..]
            && ty.class().map_or_else(
                || super::library::is_functional(ty.simple_name()),
                Class::is_interface,
            )
        {
            return lambda.clone();
        }
        let id = self.allocate(&ty, frame.origin(new.line));
        self.objects[id].holders.extend(frame.class);
        self.objects[id].captured = anonymous.map(|_| frame.clone());
        self.construct(id, ty.class(), arguments);
        Value::Object(id)
    }

    /// Runs the constructor of `class` that takes these arguments, or that of the library class.
    pub(super) fn construct(
        &mut self,
        id: usize,
        class: Option<Class<'a>>,
        arguments: Arguments<'a>,
    ) {
        let Some(class) = class else {
            return self.construct_library(id, arguments);
        };
        match self.overload(class.constructors().collect(), &arguments) {
            Some(constructor) => self.run_constructor(id, constructor, arguments),
            None if arguments.is_empty() || class.name.is_empty() => {
                self.construct_super(id, class, arguments);
                self.initialize_fields(id, class);
            }
            // Lombok writes this constructor, or the overload is not clear.
            None => {
                let why = format!("{}'s constructor is not followed", class.name);
                self.objects[id].escaped = Some(crate::settled::Unknown::because(&why));
                let is_open = |field: &Field<'a>| {
                    !(field.modifiers.is_static
                        || field.modifiers.is_final && field.value.is_some())
                };
                let mut fields = Vec::from_iter(class.fields().filter(is_open));
                if fields.len() != arguments.len() {
                    fields.retain(|field| field.modifiers.is_final);
                }
                let is_lombok =
                    class.decl.constructors.is_empty() && fields.len() == arguments.len();
                self.initialize_fields(id, class);
                for field in class.fields().filter(is_open) {
                    let value = match fields.iter().position(|own| *own == field) {
                        _ if !is_lombok => Value::unknown(&why),
                        Some(position) => arguments[position].1.clone(),
                        None => continue,
                    };
                    self.write_field(Value::Object(id), &field.name, value, Origin::Default);
                }
            }
        }
    }

    pub(super) fn run_constructor(
        &mut self,
        id: usize,
        constructor: Method<'a>,
        arguments: Arguments<'a>,
    ) {
        let first = constructor
            .body
            .as_ref()
            .and_then(|body| body.children().into_iter().next());
        if !matches!(first, Some(Expr::Call(call)) if call.name == "super" || call.name == "this") {
            self.construct_super(id, constructor.class, Vec::new());
            self.initialize_fields(id, constructor.class);
        }
        self.invoke(constructor, Value::Object(id), arguments);
    }

    pub(super) fn construct_super(
        &mut self,
        id: usize,
        class: Class<'a>,
        arguments: Arguments<'a>,
    ) {
        let mut parents = self
            .program
            .supertypes(class)
            .filter_map(|parent| parent.class());
        let parent = parents.find(|parent| !parent.is_interface());
        self.deeper(|this| {
            this.construct(id, parent, arguments);
            Value::Null
        });
    }

    pub(super) fn initialize_fields(&mut self, id: usize, class: Class<'a>) {
        let mut frame = Frame::new(Some(class), Value::Object(id));
        for field in class.fields().filter(|field| !field.modifiers.is_static) {
            if let Some(value) = &field.decl.value
                && field.modifiers.timing == Timing::Construction
            {
                let value = self.eval(&mut frame, value);
                self.write_field(Value::Object(id), &field.name, value, Origin::Default);
            }
        }
        for block in &class.decl.initializers {
            self.eval(&mut frame, block);
        }
    }

    pub(super) fn read_field(&mut self, owner: Value<'a>, name: &str) -> Value<'a> {
        let id = match self.force(owner) {
            Value::Object(id) => id,
            Value::Duration(nanos) if name == "seconds" => {
                return Value::int((nanos / 1_000_000_000) as i64);
            }
            other => return Value::unknown(other.into_unknown().reason),
        };
        let object = &self.objects[id];
        match object
            .class
            .and_then(|class| self.program.field(class, name))
        {
            Some(field) if field.modifiers.is_static => self.read_static(field),
            Some(field) if field.modifiers.timing == Timing::EachRead => self.compute(id, field),
            Some(field)
                if field.modifiers.timing == Timing::FirstRead
                    && !object.fields.contains_key(name) =>
            {
                let value = self.afresh(|this| this.compute(id, field));
                self.hold(&value, field.class);
                self.objects[id].fields.insert(name.into(), value.clone());
                value
            }
            Some(field) => object
                .fields
                .get(name)
                .cloned()
                .unwrap_or_else(|| zero(type_of(&field))),
            None => self.property(id, name),
        }
    }

    /// The value of a Kotlin property that has a getter or a delegate.
    fn compute(&mut self, id: usize, field: Field<'a>) -> Value<'a> {
        let mut frame = Frame::new(Some(field.class), Value::Object(id));
        let code = field.decl.value.as_ref();
        let value = code.map_or(Value::Null, |code| self.eval(&mut frame, code));
        self.typed(type_of(&field), value)
    }

    pub(super) fn write_field(
        &mut self,
        owner: Value<'a>,
        name: &str,
        value: Value<'a>,
        origin: Origin,
    ) {
        let Value::Object(id) = self.force(owner) else {
            return;
        };
        let Some(field) = self.objects[id]
            .class
            .and_then(|class| self.program.field(class, name))
        else {
            self.check_setter(id, name);
            return self.set_property(id, name, value, origin);
        };
        let (old, value) = (
            self.read_field(Value::Object(id), name),
            self.typed(type_of(&field), value),
        );
        self.hold(&value, field.class);
        let value = self.after_write(self.objects[id].born, &old, value);
        self.objects[id].fields.insert(name.into(), value);
    }

    pub(super) fn hold(&mut self, value: &Value<'a>, holder: Class<'a>) {
        if let Value::Object(id) = value
            && !self.objects[*id].holders.contains(&holder)
        {
            self.objects[*id].holders.push(holder);
        }
    }

    pub fn is_instance(&mut self, value: &Value<'a>, of: &Type<'a>) -> Settled<bool> {
        let value = self.force(value.clone());
        let Some(object) = self.object(&value) else {
            return match value {
                Value::Unknown(why) => Err(why),
                _ => Ok(false),
            };
        };
        let own = object
            .class
            .map_or_else(|| Type::library(&object.library), Type::Project);
        match object.class {
            None if !super::library::is_class(&object.library) => {
                Err(super::library::not_modelled(&object.library))
            }
            _ => Ok(self.program.is_assignable(&own, of)),
        }
    }
}
