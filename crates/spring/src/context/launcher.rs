//! What the code that starts an application tells `SpringApplication`.

use super::{Context, Inputs};
use crate::bean::Presence;
use crate::program::{Class, simple_name};
use crate::settled::Unknown;
use crate::source::{Argument, Expr, Language, SourceFile, TypeKind};

/// The starts of the keys that decide which files are read, and what Boot's executor is.
const DECISIVE_KEYS: [&str; 3] = ["spring.config.", "spring.task.", "spring.threads."];

impl<'a> Context<'a> {
    /// The methods of the application class, Kotlin's top-level functions beside it, and those of
    /// a `main` in another file that starts it. Each comes with its class.
    fn launching_code(&self, root: Class<'a>) -> Vec<(Class<'a>, &'a Expr)> {
        let starts_it = |file: &SourceFile| {
            let has = |text| file.text.contains(text);
            file.index != root.file.index
                && self.program.module_of(file) == self.module
                && has("main(")
                && (has("SpringApplication") || has("runApplication"))
                && !has("@SpringBootApplication")
        };
        let beside =
            Class::all_in(root.file).filter(|class| *class == root || class.kind == TypeKind::File);
        let classes = beside.chain(self.program.classes_mentioning([&root.name], starts_it));
        let methods = classes.flat_map(Class::methods);
        methods
            .filter_map(|method| Some((method.class, method.decl.body.as_ref()?)))
            .collect()
    }

    /// Profiles and properties that are set in code are not followed, so they leave the configuration unsettled.
    pub(super) fn note_configuration_in_code(&mut self, root: Class<'a>) {
        let code = self.launching_code(root);
        let has = |mut test: &mut dyn FnMut(&Expr) -> bool| {
            code.iter().any(|(_, body)| body.any(&mut test))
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
        // An initializer is how the DSL's beans get in, wherever they are defined.
        if root.file.language == Language::Kotlin && calls(&["addInitializers", "initializers"]) {
            self.cannot_see(Unknown::because(
                "the initializers that main adds are not followed",
            ));
        }
        let choosers = [
            "profiles",
            "setAdditionalProfiles",
            "setActiveProfiles",
            "addActiveProfile",
        ];
        if calls(&choosers) || sets(&["spring.profiles."]) || names_key(&["--spring.profiles."]) {
            self.environment.cannot_tell_profiles(&origin);
        } else if sets(&DECISIVE_KEYS) {
            self.environment
                .cannot_read("the code that starts the application", &origin);
        }
    }

    /// Registers the other classes that are given to `SpringApplication` or its builder.
    pub(super) fn register_further_sources(&mut self, root: Class<'a>, inputs: &Inputs<'a, '_>) {
        let mut sources = Vec::new();
        let mut note = |class: Class<'a>, expr: &Expr| {
            let arguments: &[Argument] = match expr {
                Expr::New(new) if simple_name(&new.class.name).starts_with("SpringApplication") => {
                    &new.arguments
                }
                Expr::Call(call)
                    if matches!(call.name.as_str(), "run" | "sources" | "addPrimarySources") =>
                {
                    &call.arguments
                }
                _ => &[],
            };
            // They may be in an array or a list.
            let values = arguments.iter().map(|argument| &argument.value);
            let items = values.flat_map(|value| match value {
                Expr::Array(_) | Expr::Call(_) => value.children(),
                single => vec![single],
            });
            sources.extend(items.filter_map(|item| match item {
                Expr::ClassLiteral(name) => self.program.resolve(class, &name.name).class(),
                _ => None,
            }));
            false
        };
        for (class, body) in self.launching_code(root) {
            body.any(&mut |expr| note(class, expr));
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
