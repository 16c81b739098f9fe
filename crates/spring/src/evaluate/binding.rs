//! `@ConfigurationProperties`: from the keys under a prefix to an object.

use super::arithmetic::{convert, zero};
use super::calls::Invocation;
use super::variables::type_of;
use super::{Evaluator, Value};
use crate::program::{Annotated, Class, Method, Type};
use crate::source::{Language, Timing, Variable};

impl<'a> Evaluator<'a, '_> {
    pub(super) fn prefix(&mut self, annotation: &Annotated<'a>) -> Result<String, Value<'a>> {
        match annotation.attribute(&["prefix", "value"]) {
            Some((class, prefix)) => self.text(class, prefix).map_err(Value::Unknown),
            None => Ok(String::new()),
        }
    }

    /// The constructor that Boot binds through: the only one, if it has parameters.
    pub(super) fn binding_constructor(&self, class: Class<'a>) -> Option<Method<'a>> {
        let has =
            |constructor: &Method<'a>, name| self.program.on_method(*constructor, name).is_some();
        let only = class
            .constructors()
            .next()
            .filter(|_| class.decl.constructors.len() == 1);
        let marked = class
            .constructors()
            .find(|constructor| has(constructor, "ConstructorBinding"));
        marked.or(only).filter(|constructor| {
            !constructor.parameters.is_empty() && !has(constructor, "Autowired")
        })
    }

    /// Makes an object of a class that is no component.
    pub(super) fn bind_new(&mut self, class: Class<'a>, prefix: &str) -> Value<'a> {
        let id = self.allocate(&Type::Project(class), class.origin(class.line));
        match self.binding_constructor(class) {
            Some(constructor) => {
                let parameters = constructor.decl.parameters.iter();
                let arguments = parameters.filter_map(|parameter| {
                    Some((
                        Some(parameter.name.as_str()),
                        self.bind_parameter(class, parameter, prefix)?,
                    ))
                });
                let arguments = arguments.collect();
                self.run_constructor(id, constructor, arguments);
            }
            None => {
                self.construct(id, Some(class), Vec::new());
                // With Lombok's constructor the final fields are bound.
                for field in class
                    .fields()
                    .filter(|field| field.modifiers.is_final && !field.modifiers.is_static)
                {
                    if class.decl.constructors.is_empty()
                        && let Some(value) = self.bind_parameter(class, field.decl, prefix)
                        && field.value.is_none()
                    {
                        self.write_field(
                            Value::Object(id),
                            &field.name,
                            value,
                            class.origin(field.line),
                        );
                    }
                }
                self.bind_setters(&Value::Object(id), prefix);
            }
        }
        Value::Object(id)
    }

    /// `None` leaves a Kotlin parameter to its default.
    fn bind_parameter(
        &mut self,
        class: Class<'a>,
        parameter: &'a Variable,
        prefix: &str,
    ) -> Option<Value<'a>> {
        let renamed = self
            .program
            .annotation(class, &parameter.annotations, "Name");
        let renamed = renamed
            .and_then(|name| name.attribute(&["value"]))
            .and_then(|(class, name)| self.text(class, name).ok());
        let key = key(prefix, renamed.as_ref().unwrap_or(&parameter.name));
        let default = self
            .program
            .annotation(class, &parameter.annotations, "DefaultValue");
        let bound = match self.nested_class(class, parameter) {
            Some(nested) if default.is_some() || self.has_keys_below(&key) => {
                Some(self.deeper(|this| this.bind_new(nested, &key)))
            }
            _ => self.bind_value(class, parameter, &key),
        };
        let default = default.and_then(|default| default.items(&["value"]).pop());
        bound
            .or_else(|| {
                default.map(|(class, text)| {
                    self.text(class, text)
                        .map_or_else(Value::Unknown, |text| Value::Text(text.into(), None))
                })
            })
            .or_else(|| parameter.value.is_none().then(|| zero(type_of(parameter))))
    }

    /// Calls the setter of each property that has a key.
    pub(super) fn bind_setters(&mut self, value: &Value<'a>, prefix: &str) {
        let Some(object) = self.object(value) else {
            return;
        };
        let (class, library) = (object.class, object.library.clone());
        for name in super::library::settings_of(&library) {
            if let Some(bound) = self.configured(&key(prefix, name)) {
                self.call_setter(value, name, bound);
            }
        }
        for class in class
            .map(|class| self.program.project_ancestors(class))
            .unwrap_or_default()
        {
            let setters = class
                .methods()
                .filter_map(|method| match &method.decl.parameters[..] {
                    [parameter] => Some((
                        Invocation::by_spring(&method.name, []).property("set")?,
                        parameter,
                    )),
                    _ => None,
                });
            let mut settable = Vec::from_iter(setters);
            for field in class.fields().filter(|field| !field.modifiers.is_static) {
                let key = key(prefix, &field.name);
                // Reading a lazy property would fix its value too early.
                if field.modifiers.timing == Timing::FirstRead
                    && !self.around.environment.has_keys_below(&key)
                {
                    continue;
                }
                let current = self.read_field(value.clone(), &field.name);
                if self.nested_class(class, field.decl).is_some()
                    && matches!(current, Value::Object(_))
                {
                    // Boot binds into the object that the getter gives.
                    settable.retain(|(name, _)| *name != field.name);
                    if self.has_keys_below(&key) {
                        self.deeper(|this| {
                            this.bind_setters(&current, &key);
                            Value::Null
                        });
                    }
                } else if !field.modifiers.is_final
                    && self.has_hidden_setter(class, field.decl)
                    && settable.iter().all(|(name, _)| *name != field.name)
                {
                    settable.push((field.name.clone(), field.decl));
                }
            }
            for (name, variable) in settable {
                let key = key(prefix, &name);
                let bound = match self.nested_class(class, variable) {
                    Some(nested) if self.around.environment.has_keys_below(&key) => {
                        Some(self.deeper(|this| this.bind_new(nested, &key)))
                    }
                    _ => self.bind_value(class, variable, &key),
                };
                if let Some(bound) = bound {
                    self.call_setter(value, &name, bound);
                }
            }
        }
    }

    /// Whether Kotlin or Lombok writes a setter for the field.
    fn has_hidden_setter(&self, class: Class<'a>, field: &'a Variable) -> bool {
        class.file.language == Language::Kotlin
            || self
                .program
                .annotation(class, &field.annotations, "Setter")
                .is_some()
            || ["Data", "Setter"]
                .iter()
                .any(|name| self.program.on_class(class, name).is_some())
    }

    pub(super) fn call_setter(&mut self, target: &Value<'a>, property: &str, value: Value<'a>) {
        let (first, rest) = property.split_at(property.chars().next().map_or(0, char::len_utf8));
        let name = format!("set{}{rest}", first.to_uppercase());
        self.call_on(target.clone(), Invocation::by_spring(&name, [value]));
    }

    fn bind_value(
        &mut self,
        class: Class<'a>,
        variable: &'a Variable,
        key: &str,
    ) -> Option<Value<'a>> {
        let is_enum = variable
            .declared_type
            .as_ref()
            .is_some_and(|ty| self.program.resolve(class, &ty.name).class().is_some());
        match self.configured(key) {
            Some(Value::Text(..)) if is_enum => Some(Value::unknown(format!(
                "{key} is bound to an enum, which is not followed"
            ))),
            Some(value) => Some(convert(&inferred_type(variable), value)),
            None => self.has_keys_below(key).then(|| {
                Value::unknown(format!(
                    "the keys under {key} are bound to a type that is not followed"
                ))
            }),
        }
    }

    fn has_keys_below(&self, key: &str) -> bool {
        self.around.environment.has_keys_below(key) || self.unread().is_some() && key.len() < 200
    }

    /// The project's class that a variable has as its type, unless that is an enum.
    fn nested_class(&self, class: Class<'a>, variable: &'a Variable) -> Option<Class<'a>> {
        let nested = self
            .program
            .resolve(class, &inferred_type(variable))
            .class()?;
        (nested.is_concrete() && nested.kind != crate::source::TypeKind::Enum).then_some(nested)
    }
}

/// The name of a variable's type, from its initializer where Kotlin leaves it out.
fn inferred_type(variable: &Variable) -> String {
    use crate::source::Expr;
    match (&variable.declared_type, &variable.value) {
        (Some(declared), _) => declared.name.clone(),
        (None, Some(Expr::New(new))) => new.class.name.clone(),
        (None, Some(Expr::Bool(_))) => "boolean".into(),
        (None, Some(Expr::Float(_))) => "double".into(),
        (None, Some(Expr::Text(_))) => "String".into(),
        (None, _) => "int".into(),
    }
}

/// `prefix.core-size` for `coreSize`.
fn key(prefix: &str, property: &str) -> String {
    let mut key = if prefix.is_empty() {
        String::new()
    } else {
        format!("{prefix}.")
    };
    for (position, letter) in property.char_indices() {
        if letter == '_' || letter.is_uppercase() && position > 0 && !key.ends_with('-') {
            key.push('-');
        }
        key.extend(letter.to_lowercase().filter(|letter| *letter != '_'));
    }
    key
}
