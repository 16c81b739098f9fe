//! `@Profile` and the `@Conditional…` annotations.

use super::Context;
use crate::bean::Presence;
use crate::program::{Annotated, Class, Type};
use crate::settled::{Settled, Unknown};
use crate::source::Annotation;

/// The types of which every bean is listed, so that the absence of one can be relied on.
const LISTED: [&str; 4] = [
    "Executor",
    "TaskScheduler",
    "AsyncConfigurer",
    "TaskDecorator",
];

impl<'a> Context<'a> {
    /// What the existence of a class or a `@Bean` method of type `own` depends on. `None` if it does not exist.
    pub(super) fn conditions(
        &self,
        class: Class<'a>,
        annotations: &'a [Annotation],
        own: Option<&Type<'a>>,
    ) -> Option<Presence<'a>> {
        let mut presence = Presence::default();
        for annotation in self.program.annotations(class, annotations) {
            let name = annotation.found.simple_name();
            let unsettled =
                || Unknown::because(format!("it depends on @{name} at {}", annotation.origin()));
            let holds = match name {
                "Profile" if annotation.found.is(name) => self
                    .texts(annotation.items(&["value"]))
                    .and_then(|expressions| self.accepts_any(&expressions).ok_or_else(unsettled)),
                "ConditionalOnProperty" | "ConditionalOnBooleanProperty" => self
                    .property_holds(&annotation)
                    .map_err(|why| Unknown::because(format!("{}, and {why}", unsettled()))),
                "ConditionalOnMissingBean" => self
                    .beans_matching(&annotation, own)
                    .map(|beans| presence.unless.extend(beans))
                    .map(|()| true)
                    .ok_or_else(unsettled),
                "ConditionalOnWebApplication" if self.is_servlet_application() => {
                    Ok(annotation.constant(&["type"]) != Some("REACTIVE"))
                }
                "ConditionalOnThreading" if self.environment.why_unsettled().is_none() => {
                    annotation
                        .constant(&["value"])
                        .map(|threading| {
                            (threading == "VIRTUAL") == self.is_on("spring.threads.virtual.enabled")
                        })
                        .ok_or_else(unsettled)
                }
                "ConditionalOnClass" if self.are_on_class_path(&annotation) => Ok(true),
                // The project's own annotation has a condition on it, which comes up in its turn.
                _ if name.starts_with("Conditional") && annotation.found.class().is_none() => {
                    Err(unsettled())
                }
                _ => continue,
            };
            match holds {
                Ok(true) => {}
                Ok(false) => return None,
                Err(why) => presence.doubts.push(why),
            }
        }
        let is_certainly_there = |bean: &usize| self.beans[*bean].presence.is_certain();
        (!presence.unless.iter().any(is_certainly_there)).then_some(presence)
    }

    pub(super) fn accepts_any(&self, expressions: &[String]) -> Option<bool> {
        if self.environment.are_profiles_unsettled() {
            return None;
        }
        let accepted = expressions
            .iter()
            .map(|expression| self.environment.accepts_profiles(expression));
        Some(accepted.collect::<Option<Vec<_>>>()?.contains(&true))
    }

    fn property_holds(&self, annotation: &Annotated<'a>) -> Settled<bool> {
        self.environment.why_unsettled().map_or(Ok(()), Err)?;
        let text = |name| {
            annotation
                .attribute(&[name])
                .map_or(Ok(String::new()), |value| self.text(value))
        };
        let wanted = match annotation.found.simple_name() {
            "ConditionalOnProperty" => text("havingValue")?,
            _ => annotation.flag("havingValue").unwrap_or(true).to_string(),
        };
        let prefix = text("prefix")?;
        for name in self.texts(annotation.items(&["name", "value"]))? {
            let key = format!("{}.{name}", prefix.trim().trim_end_matches('.'));
            let key = key.trim_start_matches('.');
            let holds = match self.environment.get(key) {
                None => annotation.flag("matchIfMissing") == Some(true),
                Some(_) if wanted.is_empty() => !self
                    .expand(&format!("${{{key}}}"))?
                    .eq_ignore_ascii_case("false"),
                Some(_) => self
                    .expand(&format!("${{{key}}}"))?
                    .eq_ignore_ascii_case(&wanted),
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The beans so far that a `@ConditionalOnMissingBean` looks for. `None` if there may be others.
    fn beans_matching(
        &self,
        annotation: &Annotated<'a>,
        own: Option<&Type<'a>>,
    ) -> Option<Vec<usize>> {
        let names = self.texts(annotation.items(&["name"])).ok()?;
        let mut types = Vec::from_iter(
            annotation
                .items(&["value"])
                .into_iter()
                .filter_map(|literal| self.class_literal(literal)),
        );
        if names.is_empty() && types.is_empty() {
            types.push(own?.clone());
        }
        let is_listed =
            |ty: &Type<'a>| LISTED.iter().any(|listed| self.program.extends(ty, listed));
        let is_followed = own.is_some()
            && annotation
                .attribute(&["type", "annotation", "ignored"])
                .is_none()
            && types.iter().all(is_listed);
        let matching = self.beans.iter().enumerate().filter(|(_, bean)| {
            names.iter().any(|name| bean.is_named(name))
                || bean.is_default_candidate
                    && types
                        .iter()
                        .any(|ty| self.program.is_assignable(&bean.declared, ty))
        });
        is_followed.then(|| matching.map(|(index, _)| index).collect())
    }

    /// The JDK, Spring's core and the project's own classes are always there. So is any class that a
    /// module was compiled against, unless the module has a library that the application does not get.
    fn are_on_class_path(&self, annotation: &Annotated<'a>) -> bool {
        let module = &self.program.modules.all[self.program.module_of(annotation.written().0.file)];
        let has_all = module
            .libraries
            .iter()
            .all(|library| library == "lombok" || self.libraries.contains(library.as_str()));
        let is_there = |literal| {
            self.class_literal(literal)
                .is_some_and(|ty| match ty.class() {
                    Some(class) => self.contains(class.file),
                    None => {
                        has_all
                            || ty.is("EnableAsync")
                            || ty.is("Async")
                            || LISTED
                                .iter()
                                .any(|listed| self.program.extends(&ty, listed))
                    }
                })
        };
        annotation.attribute(&["name"]).is_none()
            && annotation.items(&["value"]).into_iter().all(is_there)
    }

    pub fn is_servlet_application(&self) -> bool {
        let starters = [
            "spring-boot-starter-web",
            "spring-boot-starter-webmvc",
            "spring-boot-starter-websocket",
            "spring-boot-starter-data-rest",
            "spring-webmvc",
        ];
        let chosen = self.environment.get("spring.main.web-application-type");
        starters
            .iter()
            .any(|starter| self.libraries.contains(starter))
            && chosen.is_none_or(|chosen| chosen.value.eq_ignore_ascii_case("servlet"))
    }
}
