//! From a component class or a `@Bean` method to a bean's definition.

use super::Context;
use crate::bean::{Bean, Maker, Presence, decapitalize};
use crate::program::{Class, Method, Type};
use crate::settled::Unknown;
use crate::source::{Annotation, Expr};

impl<'a> Context<'a> {
    pub(super) fn define_class(&mut self, class: Class<'a>, presence: &Presence<'a>) {
        let given = self
            .program
            .on_class(class, "Component")
            .and_then(|component| {
                let (owner, written) = component.written();
                self.text((owner, written.argument("value")?))
                    .ok()
                    .filter(|name| !name.is_empty())
            });
        // A class that no scan finds, but an import does, goes by its qualified name.
        let is_scanned = self
            .scans
            .iter()
            .any(|scan| self.finds(scan, class).is_some());
        let name = given.unwrap_or_else(|| {
            if is_scanned {
                decapitalize(&class.name_in_package())
            } else {
                class.qualified_name()
            }
        });
        let bean = Bean::new(
            name,
            Type::Project(class),
            Maker::Constructor(class),
            class.origin(class.line),
        );
        let bean = self.with_flags(bean, class, &class.decl.annotations);
        if self.program.extends(&bean.declared, "Executor")
            && self.program.on_class(class, "Priority").is_some()
        {
            self.hidden_executors
                .get_or_insert(Unknown::because(format!(
                    "the @Priority of {} is not followed",
                    class.name
                )));
        }
        self.add(Bean {
            presence: presence.clone(),
            ..bean
        });
    }

    pub(super) fn define_bean_methods(
        &mut self,
        owner: Class<'a>,
        ancestors: &[Class<'a>],
        presence: &Presence<'a>,
    ) {
        let mut names = std::collections::HashSet::new();
        for method in ancestors.iter().flat_map(|ancestor| ancestor.methods()) {
            let Some(annotation) =
                self.program
                    .annotation(method.class, &method.decl.annotations, "Bean")
            else {
                continue;
            };
            let (class, annotations) = (method.class, &method.decl.annotations);
            let declared = self.declared_type(method);

            let Some(own) = self.conditions(class, annotations, Some(&declared)) else {
                continue;
            };
            let maker = Maker::Method {
                owner,
                method: self.program.implementation(owner, method),
            };
            let mut bean = self.with_flags(
                Bean::new(&method.name, declared, maker, method.origin()),
                class,
                annotations,
            );
            bean.presence = own.within(presence);
            match self.texts(annotation.items(&["value", "name"])) {
                Ok(names) if names.is_empty() => {}
                Ok(names) => bean.names = names,
                Err(why) => {
                    self.hidden_executors = self.hidden_executors.take().or(self
                        .program
                        .extends(&bean.declared, "Executor")
                        .then_some(why));
                }
            }
            bean.is_default_candidate = ["defaultCandidate", "autowireCandidate"]
                .iter()
                .all(|flag| annotation.flag(flag) != Some(false));
            bean.is_lazy |= self.program.on_class(owner, "Lazy").is_some()
                && self.program.on_method(method, "Lazy").is_none();
            self.note_made_classes(method, &bean);
            let name = bean.name().to_lowercase();
            if bean.declared.is("Object")
                && ["executor", "pool", "scheduler"]
                    .iter()
                    .any(|word| name.contains(word))
            {
                self.hidden_executors
                    .get_or_insert(Unknown::because(format!(
                        "the type of the bean at {} is not declared",
                        bean.origin
                    )));
            }
            // Of two methods with one bean name, Spring takes the first whose conditions hold.
            if names.insert(bean.name().to_owned()) || !bean.presence.doubts.is_empty() {
                self.add(bean);
            }
        }
    }

    fn add(&mut self, mut bean: Bean<'a>) {
        let factory = bean.declared.class();
        if let Some(product) = factory.and_then(|class| self.program.executor_made_by(class)) {
            bean.declared = product;
        }
        // Placeholders are expanded in aliases, and not in the name.
        for alias in bean.names.iter_mut().skip(1) {
            if let Ok(expanded) = self.expand(alias) {
                *alias = expanded;
            }
        }
        for (index, earlier) in self.beans.iter().enumerate().skip(self.named_count) {
            self.named
                .entry(earlier.name().into())
                .or_default()
                .push(index);
        }
        self.named_count = self.beans.len();
        let is_executor = |bean: &Bean<'a>| self.program.extends(&bean.declared, "Executor");
        let mut namesakes = self.named.get(bean.name()).into_iter().flatten().copied();
        let namesake = namesakes.find(|earlier| {
            self.beans[*earlier].presence.is_certain() && is_executor(&self.beans[*earlier])
        });
        match namesake.filter(|_| bean.presence.is_certain() && is_executor(&bean)) {
            Some(earlier) if self.replaces(&bean, &self.beans[earlier]) => {
                self.beans[earlier] = bean
            }
            Some(_) => {
                let why = Unknown::because(format!("several beans are named {}", bean.name()));
                self.hidden_executors.get_or_insert(why);
                self.beans.push(bean);
            }
            None => self.beans.push(bean),
        }
    }

    /// Whether a `@Bean` method replaces an earlier one's bean of the same name. Between modules
    /// the order is that of the class path, which is not certain.
    fn replaces(&self, later: &Bean<'a>, earlier: &Bean<'a>) -> bool {
        let module = |bean: &Bean<'a>| match bean.maker {
            Maker::Method { owner, .. } => Some(self.program.module_of(owner.file)),
            _ => None,
        };
        self.is_on("spring.main.allow-bean-definition-overriding")
            && module(later).is_some()
            && module(later) == module(earlier)
    }

    fn with_flags(
        &self,
        bean: Bean<'a>,
        class: Class<'a>,
        annotations: &'a [Annotation],
    ) -> Bean<'a> {
        let find = |name| self.program.annotation(class, annotations, name);
        let qualifier = find("Qualifier")
            .and_then(|qualifier| self.text(qualifier.attribute(&["value"])?).ok());
        Bean {
            is_primary: find("Primary").is_some(),
            is_fallback: find("Fallback").is_some(),
            is_lazy: find("Lazy").map_or_else(
                || self.is_on("spring.main.lazy-initialization"),
                |lazy| lazy.flag("value") != Some(false),
            ),
            qualifiers: Vec::from_iter(qualifier),
            ..bean
        }
    }

    /// A method's return type, also where Kotlin infers it from a constructor, a factory or a helper.
    fn declared_type(&self, method: Method<'a>) -> Type<'a> {
        let (mut method, mut expr) = (method, method.decl.body.as_ref());
        for _ in 0..32 {
            if let Some(returns) = &method.returns {
                return self.program.resolve(method.class, &returns.name);
            }
            expr = match expr {
                Some(Expr::Return(value)) => value.as_deref(),
                Some(Expr::Scope(scope)) if scope.yields_subject => Some(&scope.subject),
                Some(Expr::New(new)) => return self.program.resolve(method.class, &new.class.name),
                Some(Expr::Cast(to, _)) => return self.program.resolve(method.class, &to.name),
                Some(Expr::Call(call)) => {
                    let top_level = self.program.static_owners(method.class, &call.name);
                    let mut owners = [method.class]
                        .into_iter()
                        .chain(top_level.iter().filter_map(Type::class));
                    let helper = owners
                        .find_map(|owner| self.program.methods_named(owner, &call.name).pop());
                    let Some(helper) = helper.filter(|_| call.target.is_none()) else {
                        return Type::library(library_result(method, &call.name));
                    };
                    method = helper;
                    helper.decl.body.as_ref()
                }
                _ => break,
            };
        }
        Type::library("Object")
    }

    /// Notes the project's classes whose instance the method may return.
    fn note_made_classes(&mut self, method: Method<'a>, bean: &Bean<'a>) {
        let declared = &bean.declared;
        let mut made = Vec::from_iter(declared.class().filter(|class| class.is_concrete()));
        let mut note =
            |expr: &Expr| {
                if let Expr::New(new) = expr {
                    let named = self.program.resolve(method.class, &new.class.name).class();
                    let class = new.body.map(|index| method.class.sibling(index)).or(named);
                    made.extend(class.filter(|class| {
                        self.program.is_assignable(&Type::Project(*class), declared)
                    }));
                }
                false
            };
        method.body.iter().for_each(|body| _ = body.any(&mut note));
        // A factory chooses the class, so it may be any.
        if let Some(class) = declared.class().filter(|_| made.is_empty()) {
            made.extend(
                self.program
                    .subtypes([class])
                    .into_iter()
                    .filter(|class| class.is_concrete()),
            );
        }
        self.made_classes.extend(
            made.into_iter()
                .map(|class| (class, bean.presence.doubts.clone())),
        );
    }
}

/// The type of what a library's method returns, if it is a factory or a builder of executors.
fn library_result(caller: Method<'_>, name: &str) -> &'static str {
    let has = |builder: &str| {
        let mut types = caller
            .parameters
            .iter()
            .filter_map(|parameter| parameter.declared_type.as_ref());
        let is_made =
            &mut |expr: &Expr| matches!(expr, Expr::New(new) if new.class.name.ends_with(builder));
        types.any(|ty| ty.name.ends_with(builder))
            || caller.body.iter().any(|body| body.any(is_made))
    };
    match name {
        "newScheduledThreadPool" | "newSingleThreadScheduledExecutor" => "ScheduledExecutorService",
        _ if name.starts_with("new") && (name.ends_with("Pool") || name.ends_with("Executor")) => {
            "ExecutorService"
        }
        "build" if has("SimpleAsyncTaskExecutorBuilder") => "SimpleAsyncTaskExecutor",
        "build" if has("TaskExecutorBuilder") => "ThreadPoolTaskExecutor",
        "build" if has("TaskSchedulerBuilder") => "ThreadPoolTaskScheduler",
        _ => "Object",
    }
}
