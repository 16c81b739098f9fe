//! Making a bean as the container does: construct, inject, bind, post-process and initialize.

use super::calls::Invocation;
use super::value::Frame;
use super::{Evaluator, Value};
use crate::bean::Maker;
use crate::config::Origin;
use crate::program::{Annotated, Class, Method, Type};

const INJECTING: [&str; 4] = ["Autowired", "Value", "Inject", "Resource"];
/// Setters that Spring calls because of an `…Aware` interface.
const AWARE: [&str; 3] = ["setEnvironment", "setApplicationContext", "setBeanFactory"];

impl<'a> Evaluator<'a, '_> {
    /// The bean at this position, which is made once.
    pub fn bean(&mut self, index: usize) -> Value<'a> {
        if let Some(known) = self.bean_values.get(&index) {
            return known.clone();
        }
        let bean = &self.around.beans[index];
        if let Some(why) = &bean.changed {
            return Value::Unknown(why.clone());
        }
        self.bean_values.insert(
            index,
            Value::unknown(format!("making {} needs {0} itself", bean.name())),
        );
        let value = self.afresh(|this| {
            let value = match bean.maker {
                Maker::Constructor(class) => {
                    let value = this.singleton(class);
                    return this.product(value);
                }
                Maker::Method { owner, method } => this.call_bean_method(owner, method),
                Maker::Xml(expr) => {
                    let mut frame = Frame::new(None, Value::Null);
                    if let Origin::File { name, .. } = &bean.origin {
                        frame.path = Some(name.clone());
                    }
                    this.eval(&mut frame, expr)
                }
                Maker::XmlTask(element) => this.xml_task(element, &bean.origin),
                Maker::BootExecutor => this.boot_executor(),
                Maker::BootScheduler => this.boot_scheduler(),
                Maker::Library(library) => return Value::unknown(format!("{library} makes it")),
            };
            let value = this.force(value);
            let value = this.post_process("postProcessBeforeInitialization", value, bean.name());
            this.start(&value);
            if let Maker::Method { method, .. } = bean.maker
                && let Some((class, name)) = this
                    .program
                    .on_method(method, "Bean")
                    .and_then(|bean| bean.attribute(&["initMethod"]))
                && let Ok(name) = this.text(class, name)
            {
                this.call_on(value.clone(), Invocation::by_spring(&name, []));
            }
            let value = this.product(value);
            this.post_process("postProcessAfterInitialization", value, bean.name())
        });
        self.bean_values.insert(index, value.clone());
        if let Value::Object(id) = value {
            self.bean_objects.insert(id);
        }
        value
    }

    /// What a `FactoryBean` of the project's own makes. Any other bean stands for itself.
    fn product(&mut self, bean: Value<'a>) -> Value<'a> {
        let class = self.object(&bean).and_then(|object| object.class);
        let Some(factory) = class.filter(|class| self.program.executor_made_by(*class).is_some())
        else {
            return bean;
        };
        let has_get_object = !self.program.methods_named(factory, "getObject").is_empty();
        let name = if has_get_object {
            "getObject"
        } else {
            "createInstance"
        };
        self.call_on(bean, Invocation::by_spring(name, []))
    }

    /// Runs what a component does while the application starts.
    pub fn start_component(&mut self, class: Class<'a>) {
        self.afresh(|this| {
            let component = this.singleton(class);
            let is = |name| this.program.extends(&Type::Project(class), name);
            if is("CommandLineRunner") || is("ApplicationRunner") {
                let arguments = Value::unknown("it comes from the command line");
                this.call_on(component, Invocation::by_spring("run", [arguments]));
            }
            Value::Null
        });
    }

    /// What a method with no parameters returns when Spring calls it on a bean.
    pub fn call_on_bean(&mut self, index: usize, name: &str) -> Value<'a> {
        self.afresh(|this| {
            let bean = this.bean(index);
            let class = this.object(&bean).and_then(|object| object.class);
            // The interface's default method returns null.
            if class.is_some_and(|class| this.program.methods_named(class, name).is_empty()) {
                return Value::Null;
            }
            let value = this.call_on(bean, Invocation::by_spring(name, []));
            this.force(value)
        })
    }

    pub(super) fn bean_made_by(&self, wanted: Method<'a>) -> Option<usize> {
        self.index().by_method.get(&wanted).copied()
    }

    fn call_bean_method(&mut self, owner: Class<'a>, method: Method<'a>) -> Value<'a> {
        let this = if method.modifiers.is_static {
            Value::Null
        } else {
            self.singleton(owner)
        };
        let arguments = self.inject_parameters(method);
        let value = self.invoke(method, this, arguments);
        let class = self.object(&value).and_then(|object| object.class);
        let properties = self.program.on_method(method, "ConfigurationProperties");
        let properties =
            properties.or_else(|| self.program.on_hierarchy(class?, "ConfigurationProperties"));
        self.populate(value, properties)
    }

    /// The instance that Spring constructs of a component or a properties class.
    pub(super) fn singleton(&mut self, class: Class<'a>) -> Value<'a> {
        if let Some(known) = self.singletons.get(&class) {
            return known.clone();
        }
        self.singletons.insert(
            class,
            Value::unknown(format!("making {} needs {0} itself", class.name)),
        );
        let value = self.afresh(|this| {
            let mut properties = this.program.on_hierarchy(class, "ConfigurationProperties");
            let is_component = this.program.on_class(class, "Component").is_some();
            let value = match properties
                .take_if(|_| !is_component)
                .map(|annotation| this.prefix(&annotation))
            {
                Some(Ok(prefix)) => this.bind_new(class, &prefix),
                Some(Err(unknown)) => unknown,
                None => this.autowire(class),
            };
            this.singletons.insert(class, value.clone());
            let value = this.populate(value, properties);
            this.start(&value);
            value
        });
        self.singletons.insert(class, value.clone());
        value
    }

    fn autowire(&mut self, class: Class<'a>) -> Value<'a> {
        let id = self.allocate(&Type::Project(class), class.origin(class.line));
        self.objects[id].has_bean_proxy = self.program.has_bean_proxy(class);
        let marked = class
            .constructors()
            .find(|constructor| self.is_injected(class, &constructor.decl.annotations));
        let only = class
            .constructors()
            .next()
            .filter(|_| class.decl.constructors.len() == 1);
        if let Some(constructor) = marked.or(only) {
            let arguments = self.inject_parameters(constructor);
            self.run_constructor(id, constructor, arguments);
            return Value::Object(id);
        }
        self.construct(id, Some(class), Vec::new());
        // Lombok's constructor takes the final fields, or all of them.
        let takes_all = self.program.on_class(class, "AllArgsConstructor").is_some();
        for field in class
            .fields()
            .filter(|field| !field.modifiers.is_static && class.decl.constructors.is_empty())
        {
            if field.value.is_none() && (takes_all || field.modifiers.is_final) {
                let value = self.inject(class, field.decl, &field.decl.annotations);
                self.write_field(Value::Object(id), &field.name, value, Origin::Default);
            }
        }
        Value::Object(id)
    }

    fn is_injected(&self, class: Class<'a>, annotations: &'a [crate::source::Annotation]) -> bool {
        INJECTING
            .iter()
            .any(|name| self.program.annotation(class, annotations, name).is_some())
    }

    /// Injects fields and setters, and then binds the properties.
    fn populate(&mut self, value: Value<'a>, properties: Option<Annotated<'a>>) -> Value<'a> {
        let class = self.object(&value).and_then(|object| object.class);
        for class in class
            .map(|class| self.program.project_ancestors(class))
            .unwrap_or_default()
        {
            for field in class.fields().filter(|field| !field.modifiers.is_static) {
                let annotations = &field.decl.annotations;
                // Such as `@NacosValue` and `@ApolloJsonValue`.
                let foreign = annotations
                    .iter()
                    .find(|annotation| annotation.name.ends_with("Value"));
                let injected = match foreign {
                    // The facts do not say whether the annotation is on the field or on its setter.
                    _ if field.modifiers.has_setter && self.is_injected(class, annotations) => {
                        Value::unknown(format!("{} is injected, and has a setter", field.name))
                    }
                    _ if self.is_injected(class, annotations) => {
                        self.inject(class, field.decl, annotations)
                    }
                    Some(annotation) => {
                        Value::unknown(format!("@{} sets {}", annotation.name, field.name))
                    }
                    None => continue,
                };
                self.write_field(value.clone(), &field.name, injected, Origin::Default);
            }
            for method in class.methods() {
                if AWARE.contains(&method.name.as_str())
                    || self.is_injected(class, &method.decl.annotations)
                        && self.program.on_method(method, "Bean").is_none()
                {
                    let arguments = self.inject_parameters(method);
                    self.invoke(method, value.clone(), arguments);
                }
            }
        }
        match properties.map(|annotation| self.prefix(&annotation)) {
            Some(Ok(prefix)) => self.bind_setters(&value, &prefix),
            Some(Err(unknown)) => return unknown,
            None => {}
        }
        value
    }

    /// Calls the callbacks that start a bean.
    pub(super) fn start(&mut self, value: &Value<'a>) {
        let Some(object) = self.object(value) else {
            return;
        };
        let classes = object
            .class
            .map(|class| self.program.project_ancestors(class))
            .unwrap_or_default();
        for method in classes.into_iter().rev().flat_map(Class::methods) {
            if self
                .program
                .annotation(method.class, &method.decl.annotations, "PostConstruct")
                .is_some()
            {
                self.invoke(method, value.clone(), Vec::new());
            }
        }
        self.call_on(
            value.clone(),
            Invocation::by_spring("afterPropertiesSet", []),
        );
    }

    /// Lets the project's `BeanPostProcessor`s that know of executors change or replace one.
    fn post_process(&mut self, step: &str, mut value: Value<'a>, name: &str) -> Value<'a> {
        if self.is_instance(&value, &Type::library("Executor")) != Ok(true) {
            return value;
        }
        for index in self.index().post_processors.clone() {
            let bean = &self.around.beans[index];
            let processor = self.bean(index);
            let class = self.object(&processor).and_then(|object| object.class);
            if class.is_some_and(|class| !self.program.methods_named(class, step).is_empty()) {
                let arguments = [value.clone(), Value::Text(name.into(), None)];
                let call = |this: &mut Self, _: &mut Frame<'a>| {
                    this.call_on(processor, Invocation::by_spring(step, arguments))
                };
                let mut frame = Frame::new(None, Value::Null);
                value = match bean.presence.doubts.first() {
                    Some(why) => self
                        .maybe(&mut frame, why, call)
                        .unwrap_or(Value::Null)
                        .or_else(&value, why),
                    None => call(self, &mut frame),
                };
            }
        }
        value
    }
}
