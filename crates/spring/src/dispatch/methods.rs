//! Finds the methods that `@Async` covers, and the route of each.

use std::collections::{BTreeMap, HashSet};

use super::{Dispatcher, Returns, Route, Routed};
use crate::evaluate::Value;
use crate::program::{Class, Method, Program, Type};
use crate::settled::Unknown;
use crate::source::{Expr, Operator, TypeKind, Visibility};

/// The methods that `@Async` covers in the whole repository, by module.
pub struct AsyncClasses<'a>(BTreeMap<usize, Vec<(Method<'a>, bool)>>);

impl<'a> AsyncClasses<'a> {
    pub fn find(program: &'a Program<'a>) -> Self {
        let mut classes = program.classes_annotating(&["Async", "ApplicationModuleListener"]);
        classes.retain(|class| class.kind != TypeKind::Annotation);
        let annotated = Vec::from_iter(
            classes
                .iter()
                .copied()
                .filter(|class| program.on_class(*class, "Async").is_some()),
        );
        classes.extend(program.subtypes(annotated));
        let mut seen = HashSet::new();
        let mut by_module = BTreeMap::<_, Vec<_>>::new();
        for class in classes.into_iter().filter(|class| seen.insert(*class)) {
            let covered = class
                .methods()
                .filter_map(|method| Some((method, is_class_level(program, method)?)));
            by_module
                .entry(program.module_of(class.file))
                .or_default()
                .extend(covered);
        }
        Self(by_module)
    }

    /// The modules that have any.
    pub fn modules(&self) -> impl Iterator<Item = usize> {
        self.0
            .iter()
            .filter(|(_, methods)| !methods.is_empty())
            .map(|(module, _)| *module)
    }
}

/// Whether it is a class's `@Async` that covers the method, or its own. `None` if the method is not
/// covered, or only overrides one that is.
fn is_class_level<'a>(program: &Program<'a>, method: Method<'a>) -> Option<bool> {
    let has_own = |method: Method<'a>| {
        program
            .annotation(method.class, &method.decl.annotations, "Async")
            .is_some()
    };
    let is_in_async_class =
        |method: Method<'a>| program.on_hierarchy(method.class, "Async").is_some();
    if has_own(method) {
        return Some(false);
    }
    // A proxy answers `equals` and `hashCode` itself.
    let is_advised = method.modifiers.visibility != Visibility::Private
        && !method.modifiers.is_static
        && !matches!(method.name.as_str(), "equals" | "hashCode");
    let overrides_covered = || {
        program
            .and_overridden(method)
            .into_iter()
            .skip(1)
            .any(|inherited| has_own(inherited) || is_in_async_class(inherited))
    };
    (is_advised && is_in_async_class(method) && !overrides_covered()).then_some(true)
}

impl<'a> Dispatcher<'a, '_> {
    pub(super) fn route_methods(&mut self, classes: &AsyncClasses<'a>) {
        let (context, program) = (self.context, self.context.program);
        let modules = program.modules.class_path(context.module);
        let mut methods = Vec::from_iter(
            modules
                .iter()
                .filter_map(|module| classes.0.get(module))
                .flatten()
                .copied(),
        );
        methods.sort_by_key(|(method, _)| (method.class.file.index, method.line));
        for (position, (method, _)) in methods.iter().enumerate() {
            self.dispatch.positions.insert(*method, position);
        }
        for (position, (method, is_class_level)) in methods.into_iter().enumerate() {
            let mut classes = program.subtypes([method.class]);
            classes.retain(|class| context.contains(class.file));
            for class in &classes {
                self.dispatch
                    .positions
                    .entry(program.implementation(*class, method))
                    .or_insert(position);
            }
            // Spring Data, Feign and MyBatis make a bean of an interface that nothing implements.
            let is_generated = method.class.is_interface()
                && !classes.iter().any(|class| class.is_concrete())
                && (!method.class.supertypes.is_empty()
                    || method
                        .class
                        .annotations
                        .iter()
                        .any(|annotation| !annotation.name.ends_with("Async")));
            classes
                .retain(|class| is_generated && *class == method.class || context.is_bean(*class));
            let routes = Vec::from_iter(
                classes
                    .into_iter()
                    .map(|class| self.route(class, program.implementation(class, method))),
            );
            let route = self.common_route(routes);
            let returns = self.returns(method);
            self.dispatch.methods.push(Routed {
                method,
                is_class_level,
                returns,
                route,
            });
        }
    }

    /// A method's route, from that of each bean that has it.
    fn common_route(&self, mut routes: Vec<Route>) -> Route {
        if routes
            .iter()
            .any(|route| matches!(route, Route::Executor(_) | Route::Unknown(_)))
        {
            routes.retain(|route| !matches!(route, Route::Unproxied(_)));
        }
        routes.dedup();
        match (routes.pop(), &self.context.blind_spot) {
            (None, Some(why)) => Route::Unknown(why.clone()),
            (None, None) => Route::NotABean,
            (Some(Route::Executor(_)), _) if !routes.is_empty() => Route::Unknown(
                Unknown::because("it differs between the beans that have the method"),
            ),
            (Some(route), _) => route,
        }
    }

    fn route(&mut self, bean: Class<'a>, method: Method<'a>) -> Route {
        let context = self.context;
        // A starter often has `@EnableAsync` and the bean under one condition. If the bean exists, it holds.
        let given = context.doubts_about(bean);
        let doubts = context
            .enablers
            .iter()
            .map(|enabler| enabler.doubts.iter().find(|doubt| !given.contains(doubt)));
        match (doubts.min_by_key(Option::is_some), &context.blind_spot) {
            (None, None) => return Route::NotEnabled,
            (None, Some(why)) | (Some(Some(why)), _) => return Route::Unknown(why.clone()),
            (Some(None), _) => {}
        }
        if let Some(obstacle) = self
            .obstacle(bean, method)
            .filter(|_| !self.dispatch.is_woven)
        {
            return Route::Unproxied(obstacle);
        }
        let annotation = context
            .program
            .on_method(method, "Async")
            .or_else(|| context.program.on_hierarchy(method.class, "Async"));
        let written = annotation.and_then(|annotation| annotation.attribute(&["value"]));
        let written = match written.map(|value| context.text(value)).transpose() {
            Ok(written) => written.unwrap_or_default(),
            Err(why) => return Route::Unknown(why),
        };
        if !context.versions.is_framework_6_or_later() || !written.contains('{') {
            return self.route_for(&written);
        }
        match (
            self.evaluator.template(&written),
            context.environment.resolve_text(&written),
        ) {
            (Value::Text(qualifier, _), _) => self.route_for(&qualifier),
            (_, Err(unresolved)) if context.environment.why_unsettled().is_none() => {
                Route::NoSuchExecutor(unresolved.to_string())
            }
            (other, _) => Route::Unknown(other.into_unknown()),
        }
    }

    fn returns(&self, method: Method<'a>) -> Returns {
        let other = if self.context.versions.is_framework_6_or_later() {
            Returns::Illegal
        } else {
            Returns::Null
        };
        let program = self.context.program;
        let declared = program
            .and_overridden(method)
            .into_iter()
            .find_map(|method| Some(program.resolve(method.class, &method.returns.as_ref()?.name)));
        let is_inferred = declared.is_none();
        let returns = match &declared.or_else(|| inferred_type(program, method)) {
            // On the JVM it returns `Object`.
            _ if method.modifiers.is_suspending => other,
            None => Returns::Inferred,
            Some(Type::Library { package, .. }) if package.starts_with("com.google") => {
                Returns::Illegal
            }
            Some(declared) => match declared.known_name() {
                Some("void") => Returns::Nothing,
                Some("Future" | "CompletableFuture" | "ListenableFuture") => Returns::Future,
                Some("Void") if other == Returns::Null => Returns::Nothing,
                Some(
                    "int" | "long" | "boolean" | "double" | "float" | "short" | "byte" | "char",
                ) => Returns::Illegal,
                // Spring's own future is no instance of such a class.
                _ if program.extends(declared, "Future") => Returns::Illegal,
                _ => other,
            },
        };
        match returns {
            Returns::Nothing | Returns::Future if is_inferred => Returns::Inferred,
            returns => returns,
        }
    }
}

/// The type of Kotlin's `= value`, where that is a literal or a call of a method of the same class.
fn inferred_type<'a>(program: &Program<'a>, method: Method<'a>) -> Option<Type<'a>> {
    let Some(Expr::Return(Some(value))) = &method.body else {
        return None;
    };
    let mut first = &**value;
    while let Expr::Binary(Operator::Add, left, _) = first {
        first = left;
    }
    Some(Type::library(match (first, &**value) {
        (Expr::Text(_), _) => "String",
        (_, Expr::Int(_)) => "int",
        (_, Expr::Float(_)) => "double",
        (_, Expr::Bool(_)) => "boolean",
        (_, Expr::Call(call)) if matches!(call.target, None | Some(Expr::This(None))) => {
            let [helper] = program.methods_named(method.class, &call.name)[..] else {
                return None;
            };
            let returns = &helper.returns.as_ref()?.name;
            let mut generic = helper
                .type_parameters
                .iter()
                .chain(&helper.class.type_parameters);
            let is_settled = !generic.any(|name| name == returns)
                && helper.takes(call.arguments.len())
                && method
                    .parameters
                    .iter()
                    .all(|parameter| parameter.name != call.name);
            return is_settled.then(|| program.resolve(helper.class, returns));
        }
        _ => return None,
    }))
}
