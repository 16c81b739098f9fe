//! Which kind of proxy a bean gets, and which methods that proxy can reach.

use super::{Dispatcher, Obstacle};
use crate::bean::Maker;
use crate::context::Context;
use crate::program::{Class, Method, Type};
use crate::source::{Language, Modifiers, Visibility};

#[derive(Clone, Copy, PartialEq)]
pub enum Proxy {
    Class,
    Interface,
    /// It depends on a library's type, or on advice that is not followed.
    Either,
}

/// Interfaces that do not count when Spring looks for one to proxy.
fn is_ignored_interface(name: &str) -> bool {
    name.ends_with("Aware")
        || matches!(
            name,
            "InitializingBean"
                | "DisposableBean"
                | "Closeable"
                | "AutoCloseable"
                | "Serializable"
                | "Cloneable"
                | "Object"
        )
}

/// The methods of library interfaces that beans with `@Async` methods often have.
fn methods_of_interface(name: &str) -> Option<&'static [&'static str]> {
    Some(match name {
        "ApplicationListener" => &["onApplicationEvent", "supportsAsyncExecution"],
        "Runnable" | "CommandLineRunner" | "ApplicationRunner" => &["run"],
        "Callable" => &["call"],
        "Consumer" | "BiConsumer" => &["accept", "andThen"],
        "UserDetailsService" => &["loadUserByUsername"],
        _ => return None,
    })
}

/// Annotations that give a bean no other advice, and so no other proxy.
const WITHOUT_ADVICE: [&str; 24] = [
    "Async",
    "Service",
    "Component",
    "Override",
    "Autowired",
    "Resource",
    "Inject",
    "Value",
    "Qualifier",
    "Primary",
    "Lazy",
    "Profile",
    "PostConstruct",
    "PreDestroy",
    "EventListener",
    "Scheduled",
    "SuppressWarnings",
    "Deprecated",
    "Slf4j",
    "Log4j2",
    "SneakyThrows",
    "RequiredArgsConstructor",
    "AllArgsConstructor",
    "EnableAsync",
];

impl<'a> Dispatcher<'a, '_> {
    /// What keeps a call from reaching `method`, as `bean` has it, through the proxy.
    pub(super) fn obstacle(&mut self, bean: Class<'a>, method: Method<'a>) -> Option<Obstacle> {
        let proxy = self
            .proxies
            .get(&bean)
            .copied()
            .unwrap_or_else(|| self.proxy(bean));
        self.proxies.insert(bean, proxy);
        match method.modifiers {
            _ if proxy == Proxy::Class && self.is_final(bean, bean.modifiers) => {
                Some(Obstacle::FinalClass)
            }
            Modifiers {
                visibility: Visibility::Private,
                ..
            } => Some(Obstacle::Private),
            Modifiers {
                is_static: true, ..
            } => Some(Obstacle::Static),
            modifiers if proxy == Proxy::Class && self.is_final(method.class, modifiers) => {
                Some(Obstacle::FinalMethod)
            }
            _ if proxy == Proxy::Interface && !self.is_in_an_interface(bean, method) => {
                Some(Obstacle::NotInAnInterface)
            }
            _ => None,
        }
    }

    /// Kotlin's Spring plugin opens a class with one of Spring's annotations, and its methods.
    fn is_final(&self, class: Class<'a>, modifiers: Modifiers) -> bool {
        let program = self.context.program;
        let has_plugin = self.opens_kotlin_classes
            || program.modules.all[program.module_of(class.file)].opens_kotlin_classes;
        let is_opened = || {
            [
                "Component",
                "Async",
                "Transactional",
                "Cacheable",
                "Validated",
            ]
            .iter()
            .any(|name| program.on_hierarchy(class, name).is_some())
        };
        modifiers.is_final
            && (class.file.language == Language::Java
                || modifiers.is_explicitly_final
                || !(has_plugin && is_opened()))
    }

    fn proxy(&self, bean: Class<'a>) -> Proxy {
        let (context, program) = (self.context, self.context.program);
        if bean.is_interface() {
            return Proxy::Either;
        }
        let ancestors = program.ancestors(bean);
        let classes = program.project_ancestors(bean);
        let declarations = classes.iter().flat_map(|class| {
            let on_methods = class.methods().map(|method| &method.decl.annotations);
            on_methods
                .chain([&class.decl.annotations])
                .map(|annotations| (*class, annotations))
        });
        let annotations = Vec::from_iter(
            declarations.flat_map(|(class, annotations)| program.annotations(class, annotations)),
        );
        let is_off = |key| {
            context
                .environment
                .get(key)
                .is_some_and(|flag| flag.value.eq_ignore_ascii_case("false"))
        };
        let advice_proxies_classes = context.versions.has_boot
            && !is_off("spring.aop.proxy-target-class")
            && !is_off("spring.aop.auto");
        let is_transactional = annotations
            .iter()
            .any(|annotation| program.extends(&annotation.found, "Transactional"));
        let has_interface = |ancestor: &Type<'a>| match ancestor {
            Type::Project(class) => Some(class.is_interface() && !class.decl.methods.is_empty()),
            library if is_ignored_interface(library.simple_name()) => Some(false),
            library => library
                .known_name()
                .and_then(methods_of_interface)
                .map(|_| true),
        };
        let interfaces = Vec::from_iter(ancestors.iter().map(has_interface));
        if context
            .enablers
            .iter()
            .any(|enabler| enabler.proxies_classes)
            || advice_proxies_classes && (is_transactional || context.versions.proxies_classes())
            || program.has_bean_proxy(bean)
            || interfaces
                .iter()
                .all(|is_interface| *is_interface == Some(false))
        {
            return Proxy::Class;
        }
        let may_add_advice = |annotation: &crate::program::Annotated<'a>| {
            annotation.found.class().is_none()
                && !WITHOUT_ADVICE.contains(&annotation.found.simple_name())
                && !annotation.is_javas_own()
                || annotation.found.class().is_some_and(|own| {
                    program.on_class(own, "Async").is_none()
                        && program.on_class(own, "Component").is_none()
                })
        };
        let is_unsure = interfaces.contains(&None)
            || self.has_broad_aspect
            || annotations.iter().any(may_add_advice);
        if is_unsure {
            Proxy::Either
        } else {
            Proxy::Interface
        }
    }

    fn is_in_an_interface(&self, bean: Class<'a>, method: Method<'a>) -> bool {
        let program = self.context.program;
        program
            .ancestors(bean)
            .iter()
            .any(|ancestor| match ancestor {
                Type::Project(class) => {
                    class.is_interface()
                        && class.methods().any(|declared| {
                            declared.name == method.name
                                && program.implementation(bean, declared) == method
                        })
                }
                library => methods_of_interface(library.simple_name())
                    .is_some_and(|names| names.contains(&method.name.as_str())),
            })
    }
}

/// Such an application starts only if the plugin is on, even where the build files do not show it.
pub fn has_final_kotlin_configuration(context: &Context<'_>) -> bool {
    context.beans.iter().any(|bean| {
        matches!(bean.maker, Maker::Constructor(class)
            if class.file.language == Language::Kotlin && class.modifiers.is_final && context.program.has_bean_proxy(class))
    })
}

/// Whether an aspect picks methods by name or place, and so may give any bean a class proxy.
pub fn has_broad_aspect(context: &Context<'_>) -> bool {
    let mut files = context.program.sources.mentioning("Aspect");
    files.any(|file| {
        context.contains(file)
            && ["execution(", "execution (", "within(", "bean(", "target("]
                .iter()
                .any(|kind| file.text.contains(kind))
    })
}
