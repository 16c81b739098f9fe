//! What the application class's own code tells `SpringApplication`.

use super::{Context, Inputs};
use crate::bean::Presence;
use crate::program::{Class, simple_name};
use crate::source::{Argument, Expr};

/// The starts of the keys that decide which files are read, and what Boot's executor is.
const DECISIVE_KEYS: [&str; 3] = ["spring.config.", "spring.task.", "spring.threads."];

impl<'a> Context<'a> {
    /// Profiles and properties that are set in code are not followed, so they leave the configuration unsettled.
    pub(super) fn note_configuration_in_code(&mut self, root: Class<'a>) {
        let has = |mut test: &mut dyn FnMut(&Expr) -> bool| {
            let mut bodies = root
                .decl
                .methods
                .iter()
                .filter_map(|method| method.body.as_ref());
            bodies.any(|body| body.any(&mut test))
        };
        let calls = |names: &[&str]| {
            has(&mut |expr| matches!(expr, Expr::Call(call) if names.contains(&call.name.as_str())))
        };
        let names_key = |keys: &[&str]| {
            has(
                &mut |expr| matches!(expr, Expr::Text(text) if keys.iter().any(|key| text.starts_with(key))),
            )
        };
        let sets =
            |keys| calls(&["properties", "setDefaultProperties", "setProperty"]) && names_key(keys);
        let origin = root.origin(root.line);
        if calls(&["profiles", "setAdditionalProfiles"]) || sets(&["spring.profiles."]) {
            self.environment.cannot_tell_profiles(&origin);
        } else if sets(&DECISIVE_KEYS) {
            self.environment
                .cannot_read("the code that starts the application", &origin);
        }
    }

    /// Registers the other classes that are given to `SpringApplication` or its builder.
    pub(super) fn register_further_sources(&mut self, root: Class<'a>, inputs: &Inputs<'a, '_>) {
        let mut sources = Vec::new();
        let mut note = |expr: &Expr| {
            let arguments: &[Argument] = match expr {
                Expr::New(new) if simple_name(&new.class.name).starts_with("SpringApplication") => {
                    &new.arguments
                }
                Expr::Call(call) if matches!(call.name.as_str(), "run" | "sources") => {
                    &call.arguments
                }
                _ => &[],
            };
            let items = arguments.iter().flat_map(|argument| match &argument.value {
                Expr::Array(items) => items.as_slice(),
                single => std::slice::from_ref(single),
            });
            sources.extend(items.filter_map(|item| match item {
                Expr::ClassLiteral(name) => self.program.resolve(root, &name.name).class(),
                _ => None,
            }));
            false
        };
        for body in root
            .decl
            .methods
            .iter()
            .filter_map(|method| method.body.as_ref())
        {
            body.any(&mut note);
        }
        // Another application class is started on its own.
        sources.retain(|source| {
            self.program
                .on_class(*source, "EnableAutoConfiguration")
                .is_none()
        });
        for source in sources {
            self.register(source, &Presence::default(), inputs, 0);
        }
    }
}
