//! What Spring gives a field or a parameter.

use std::rc::Rc;

use super::arithmetic::convert;
use super::calls::Arguments;
use super::value::Injection;
use super::variables::type_of;
use super::{Evaluator, Value};
use crate::program::{Class, Method};
use crate::source::{Annotation, Variable};

impl<'a> Evaluator<'a, '_> {
    /// The arguments that Spring calls a method or a constructor with.
    pub(super) fn inject_parameters(&mut self, method: Method<'a>) -> Arguments<'a> {
        let parameters = method.decl.parameters.iter();
        // On a setter, whatever its name, `@Value` and `@Qualifier` stand on the method.
        let is_setter = self.program.on_method(method, "Bean").is_none();
        let injected = parameters.map(|parameter| {
            let on_method = is_setter && parameter.annotations.is_empty();
            let annotations = if on_method {
                &method.decl.annotations
            } else {
                &parameter.annotations
            };
            (None, self.inject(method.class, parameter, annotations))
        });
        injected.collect()
    }

    pub(super) fn inject(
        &mut self,
        class: Class<'a>,
        variable: &'a Variable,
        annotations: &'a [Annotation],
    ) -> Value<'a> {
        let mut text_of = |name: &str, attribute: &str| {
            let (class, value) = self
                .program
                .annotation(class, annotations, name)?
                .attribute(&[attribute])?;
            Some(self.text(class, value))
        };
        let value = text_of("Value", "value");
        let qualifier = text_of("Qualifier", "value")
            .or_else(|| text_of("Named", "value"))
            .or_else(|| text_of("Resource", "name"));
        match (value, qualifier.transpose()) {
            (Some(Err(why)), _) | (_, Err(why)) => Value::Unknown(why),
            (Some(Ok(written)), _) => convert(type_of(variable), self.template(&written)),
            (None, Ok(qualifier)) => {
                // A provider is as good as its bean, since `getObject()` on the bean gives the bean.
                let wanted =
                    variable
                        .declared_type
                        .as_ref()
                        .map(|declared| match &declared.arguments[..] {
                            [provided]
                                if matches!(
                                    type_of(variable),
                                    "ObjectProvider" | "ObjectFactory" | "Provider"
                                ) =>
                            {
                                provided
                            }
                            _ => declared,
                        });
                Value::Injected(Rc::new(Injection {
                    wanted: wanted.map(|wanted| self.program.resolve(class, &wanted.name)),
                    qualifier,
                    name: variable.name.clone(),
                }))
            }
        }
    }

    /// Makes the bean that a value stands for.
    pub fn force(&mut self, value: Value<'a>) -> Value<'a> {
        let Value::Injected(injection) = &value else {
            return value;
        };
        let Injection {
            wanted,
            qualifier,
            name,
        } = &**injection;
        let beans = self.around.beans;
        let mut candidates = match (qualifier, wanted) {
            (Some(qualifier), _) => self.beans_matching(qualifier).to_vec(),
            (None, Some(wanted)) => self.beans_of_type(wanted).to_vec(),
            (None, None) => Vec::new(),
        };
        let preferences: [&dyn Fn(&usize) -> bool; 2] =
            [&|index| beans[*index].is_primary, &|index| {
                beans[*index].is_named(name)
            }];
        let is_settled = candidates
            .iter()
            .all(|index| beans[*index].presence.is_certain());
        if let Some(preferred) = preferences
            .iter()
            .find(|preferred| is_settled && candidates.iter().any(preferred))
        {
            candidates.retain(preferred);
        }
        let made = match (&candidates[..], wanted) {
            ([only], _) => Some(self.bean(*only)),
            // Components that have nothing to do with executors are not listed as beans.
            ([], Some(wanted)) if qualifier.is_none() => match wanted.class() {
                Some(class) => class.is_concrete().then(|| self.singleton(class)),
                None => wanted
                    .known_name()
                    .and_then(|name| self.framework_bean(name)),
            },
            _ => None,
        };
        made.unwrap_or_else(|| {
            Value::unknown(format!(
                "the bean that is injected as {name} is not settled by the source"
            ))
        })
    }
}
