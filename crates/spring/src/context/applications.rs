//! Finds the applications in a repository.

use std::collections::HashSet;

use crate::program::{Class, Program};
use crate::source::TypeKind;

/// Where an application starts.
pub struct Root<'a> {
    pub name: String,
    pub module: usize,
    /// Without one, all the code on the module's class path is taken to belong together.
    pub class: Option<Class<'a>>,
}

pub fn find_applications<'a>(program: &'a Program<'a>) -> Vec<Root<'a>> {
    let modules = &program.modules.all;
    let name = |module: usize| match modules[module].dir.as_str() {
        "" => ".".to_owned(),
        dir => dir.to_owned(),
    };
    let mut classes = program.classes_annotating(&[
        "SpringBootApplication",
        "SpringCloudApplication",
        "EnableAutoConfiguration",
    ]);
    classes.retain(|class| {
        class.kind != TypeKind::Annotation
            && program
                .on_class(*class, "EnableAutoConfiguration")
                .is_some()
    });
    // `@EnableAutoConfiguration` also turns up on ordinary configuration classes.
    let starts = |class: &Class<'a>| {
        class.is_concrete()
            && (class.file.text.contains("main(")
                || program.on_class(*class, "SpringBootApplication").is_some())
    };
    if classes.iter().any(starts) {
        classes.retain(starts);
    }
    let module_of = |class: &Class<'a>| program.module_of(class.file);
    let mut roots = Vec::from_iter(classes.iter().map(|class| {
        let module = module_of(class);
        let is_alone = classes
            .iter()
            .filter(|other| module_of(other) == module)
            .count()
            == 1;
        Root {
            name: if is_alone {
                name(module)
            } else {
                format!("{}:{}", name(module), class.qualified_name())
            },
            module,
            class: Some(*class),
        }
    }));
    if roots.is_empty() {
        let has_source = HashSet::<_>::from_iter(
            program
                .sources
                .files
                .iter()
                .map(|file| program.module_of(file)),
        );
        let is_used = HashSet::<_>::from_iter(
            modules
                .iter()
                .filter(|module| module.is_built)
                .flat_map(|module| &module.dependencies),
        );
        let tops = (0..modules.len())
            .filter(|module| modules[*module].is_built && !is_used.contains(module));
        let tops = tops.filter(|module| {
            program
                .modules
                .class_path(*module)
                .iter()
                .any(|part| has_source.contains(part))
        });
        roots.extend(tops.map(|module| Root {
            name: name(module),
            module,
            class: None,
        }));
    }
    if roots.is_empty() {
        roots.push(Root {
            name: name(0),
            module: 0,
            class: None,
        });
    }
    roots
}
