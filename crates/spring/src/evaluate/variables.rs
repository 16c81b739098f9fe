//! Reading and writing locals and fields.

use super::arithmetic::{convert, zero};
use super::value::{Frame, Local};
use super::{Evaluator, Value};
use crate::config::Origin;
use crate::program::{Field, Type};
use crate::source::{Expr, Variable};

/// The simple name of a variable's type, or nothing if it is inferred.
pub fn type_of(variable: &Variable) -> &str {
    let name = variable.declared_type.as_ref().map_or("", |ty| &ty.name);
    name.rsplit('.').next().unwrap_or(name)
}

/// What a bare name refers to, apart from a local.
enum Place<'a> {
    Static(Field<'a>),
    Member(Value<'a>),
    /// A local of the method around an anonymous class.
    Captured(Value<'a>),
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn declare(
        &mut self,
        frame: &mut Frame<'a>,
        variable: &'a Variable,
        value: Value<'a>,
    ) {
        let value = self.typed(type_of(variable), value);
        self.declare_name(frame, &variable.name, value);
    }

    pub(super) fn declare_name(&mut self, frame: &mut Frame<'a>, name: &'a str, value: Value<'a>) {
        let born = self.tick();
        frame.locals.push(Local { name, value, born });
    }

    /// A value that is stored under a declared type.
    pub(super) fn typed(&mut self, declared: &str, value: Value<'a>) -> Value<'a> {
        match value {
            // It only matters that this is no rejection handler, which takes the same place among arguments.
            Value::Unknown(_) | Value::Injected(_) if declared == "ThreadFactory" => {
                self.new_library_object(declared)
            }
            value => convert(declared, value),
        }
    }

    /// A Kotlin lambda can assign to the locals around it, at a time that is not known.
    pub(super) fn forget_assigned_locals(&mut self, frame: &mut Frame<'a>, body: &Expr) {
        body.any(&mut |expr| {
            if let Expr::Assign(target, _) = expr
                && let Expr::Name(name) = &**target
                && let Some(local) = frame.locals.iter_mut().rfind(|local| local.name == name)
            {
                local.value = Value::unknown(format!("a lambda assigns to {name}"));
            }
            false
        });
    }

    pub(super) fn read_this(&mut self, frame: &Frame<'a>, outer: Option<&str>) -> Value<'a> {
        let Some(outer) = outer else {
            return frame.receivers.last().unwrap_or(&frame.this).clone();
        };
        match self
            .object(&frame.this)
            .and_then(|this| this.captured.clone())
        {
            _ if frame.class.is_some_and(|class| class.name == outer) => frame.this.clone(),
            Some(around) => self.read_this(&around, Some(outer)),
            None => Value::unknown(format!("it uses {outer}.this")),
        }
    }

    pub(super) fn read_name(&mut self, frame: &Frame<'a>, name: &str) -> Value<'a> {
        if let Some(local) = frame.locals.iter().rfind(|local| local.name == name) {
            return local.value.clone();
        }
        if let ("field", Some(property)) = (name, frame.backing_field) {
            return self.read_field(frame.this.clone(), property);
        }
        match self.place(frame, name) {
            Some(Place::Static(field)) => self.read_static(field),
            Some(Place::Member(owner)) => self.read_field(owner, name),
            Some(Place::Captured(value)) => value,
            None => self.read_imported(frame, name),
        }
    }

    fn read_imported(&mut self, frame: &Frame<'a>, name: &str) -> Value<'a> {
        let owners = frame
            .class
            .map(|class| self.program.static_owners(class, name));
        for owner in owners.unwrap_or_default() {
            if let Some(value) = self.read_static_of(&owner, name) {
                return value;
            }
        }
        let ty = match frame.class {
            Some(class) => self.program.resolve(class, name),
            None => self.program.type_named(self.around.module, name),
        };
        let is_type = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        if is_type || ty.class().is_some() {
            return Value::Type(ty);
        }
        Value::unknown(format!("{name} is not declared in the source"))
    }

    fn place(&mut self, frame: &Frame<'a>, name: &str) -> Option<Place<'a>> {
        for receiver in frame.receivers.iter().rev() {
            let receiver = self.force(receiver.clone());
            if self.has_field(&receiver, name) {
                return Some(Place::Member(receiver));
            }
        }
        for (depth, class) in frame.class?.and_outer().enumerate() {
            match self.program.field(class, name) {
                Some(field) if field.modifiers.is_static => return Some(Place::Static(field)),
                Some(_) if depth == 0 => return Some(Place::Member(frame.this.clone())),
                Some(_) => return None,
                None => {}
            }
            if depth == 0
                && let Some(around) = self
                    .object(&frame.this)
                    .and_then(|this| this.captured.clone())
            {
                let local = around.locals.iter().rfind(|local| local.name == name);
                let found = local.map(|local| Place::Captured(local.value.clone()));
                if let Some(found) = found.or_else(|| self.place(&around, name)) {
                    return Some(found);
                }
            }
        }
        // Kotlin reaches a library superclass's getters and setters by name.
        self.has_field(&frame.this, name)
            .then(|| Place::Member(frame.this.clone()))
    }

    fn has_field(&self, value: &Value<'a>, name: &str) -> bool {
        self.object(value).is_some_and(|object| {
            object
                .class
                .is_some_and(|class| self.program.field(class, name).is_some())
                || object.properties.contains_key(name)
                || super::library::is_property(&object.library, name)
        })
    }

    pub(super) fn read_member(
        &mut self,
        frame: &mut Frame<'a>,
        whole: &Expr,
        target: &'a Expr,
        name: &str,
    ) -> Value<'a> {
        let target = self.eval(frame, target);
        let as_type = || {
            let name = crate::source::TypeName::plain(whole.dotted_name()?);
            Some(self.type_in(frame, &name))
        };
        let as_type = name.starts_with(char::is_uppercase).then(as_type).flatten();
        let as_type =
            as_type.filter(|ty| ty.class().is_some() || name.contains(char::is_lowercase));
        match (target, as_type) {
            (Value::Type(owner), as_type) => self
                .read_static_of(&owner, name)
                .or(as_type.map(Value::Type))
                .unwrap_or_else(|| {
                    Value::unknown(format!(
                        "{}.{name} is not declared in the source",
                        owner.simple_name()
                    ))
                }),
            // The start of a qualified name is no variable.
            (Value::Unknown(_), Some(ty)) => Value::Type(ty),
            (target, _) => self.read_field(target, name),
        }
    }

    fn read_static_of(&mut self, owner: &Type<'a>, name: &str) -> Option<Value<'a>> {
        match owner.class() {
            Some(class) => self
                .program
                .field(class, name)
                .map(|field| self.read_static(field)),
            None => super::library::constant(owner.known_name()?, name),
        }
    }

    pub(super) fn read_static(&mut self, field: Field<'a>) -> Value<'a> {
        if let Some(known) = self.statics.get(&field) {
            return known.clone();
        }
        let changes = Value::unknown(format!(
            "{}.{} is not a constant",
            field.class.name, field.name
        ));
        self.statics.insert(field, changes.clone());
        if !field.modifiers.is_final && self.is_assigned_elsewhere(field) {
            return changes;
        }
        self.afresh(|this| {
            let mut frame = Frame::new(Some(field.class), Value::Null);
            let value = field.decl.value.as_ref().map_or(zero(type_of(&field)), |value| this.eval(&mut frame, value));
            this.write_static(field, value);
            // A block may assign the field, or call setters on what it holds.
            for block in &field.class.decl.static_initializers {
                if block.any(&mut |expr| matches!(expr, Expr::Name(name) | Expr::Field(_, name) if *name == field.name)) {
                    this.eval(&mut frame, block);
                }
            }
            this.statics[&field].clone()
        })
    }

    fn is_assigned_elsewhere(&self, field: Field<'a>) -> bool {
        let assigns = &mut |expr: &Expr| matches!(expr, Expr::Assign(target, _) if matches!(&**target, Expr::Name(name) | Expr::Field(_, name) if *name == field.name));
        let users = self
            .program
            .classes_mentioning([field.class.shown_name()], |file| {
                file.text.contains(&field.name)
            });
        let mut methods = users
            .into_iter()
            .flat_map(|class| class.methods().chain(class.constructors()));
        !field.annotations.is_empty()
            || methods.any(|method| method.body.as_ref().is_some_and(|body| body.any(assigns)))
    }

    fn write_static(&mut self, field: Field<'a>, value: Value<'a>) {
        let value = self.typed(type_of(&field), value);
        self.hold(&value, field.class);
        let old = self.statics.get(&field).cloned().unwrap_or(Value::Null);
        let value = self.after_write(0, &old, value);
        self.statics.insert(field, value);
    }

    pub(super) fn assign(&mut self, frame: &mut Frame<'a>, target: &'a Expr, value: Value<'a>) {
        let (place, name) = match target {
            Expr::Name(name) => {
                if let Some(local) = frame.locals.iter_mut().rfind(|local| local.name == name) {
                    // The variable's type is not kept, so one that held a fraction goes on holding one.
                    let value = if matches!(local.value, Value::Float(_)) {
                        convert("double", value)
                    } else {
                        value
                    };
                    local.value = self.after_write(local.born, &local.value, value);
                    return;
                }
                if let ("field", Some(property)) = (name.as_str(), frame.backing_field) {
                    return self.write_field(frame.this.clone(), property, value, Origin::Default);
                }
                (self.place(frame, name), name)
            }
            Expr::Field(owner, name) => match self.eval(frame, owner) {
                Value::Type(owner) => (
                    owner
                        .class()
                        .and_then(|class| self.program.field(class, name))
                        .map(Place::Static),
                    name,
                ),
                owner => (Some(Place::Member(owner)), name),
            },
            _ => return,
        };
        match place {
            Some(Place::Static(field)) if field.modifiers.has_setter => {
                self.write_static(
                    field,
                    Value::unknown(format!("the setter of {name} is not followed")),
                );
            }
            Some(Place::Static(field)) => self.write_static(field, value),
            Some(Place::Member(owner)) => {
                let owner = self.force(owner);
                let class = self.object(&owner).and_then(|object| object.class);
                let field = class.and_then(|class| self.program.field(class, name));
                if field.is_some_and(|field| field.modifiers.has_setter) {
                    return self.call_setter(&owner, name, value);
                }
                let line = frame.class.map_or(0, |class| class.line);
                let origin = self
                    .object(&owner)
                    .map_or_else(|| frame.origin(line), |object| object.origin.clone());
                self.write_field(owner, name, value, origin);
            }
            // In Kotlin it may be a property of a receiver, a real one or an extension.
            None => {
                if let Some(Value::Object(id)) = frame.receivers.last() {
                    self.check_setter(*id, name);
                }
            }
            Some(Place::Captured(_)) => {}
        }
    }
}
