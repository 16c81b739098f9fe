//! Annotations as Spring sees them: through the project's own annotations, with `@AliasFor`.

use super::{Class, Method, Program, Type, simple_name};
use crate::config::Origin;
use crate::source::{Annotation, Expr, TypeKind};

/// An annotation, and the project's own annotations that lead to it.
#[derive(Clone)]
pub struct Annotated<'a> {
    /// Each with the type that it is written in. The first is on the declaration itself, and each
    /// later one is on the one before it.
    chain: Vec<(Class<'a>, &'a Annotation)>,
    /// The type of the last, which may be more specific than was asked for, as `Service` is for `Component`.
    pub found: Type<'a>,
}

impl<'a> Annotated<'a> {
    /// The value of the first of these attributes that has one, with the type that it is written in.
    pub fn attribute(&self, names: &[&str]) -> Option<(Class<'a>, &'a Expr)> {
        names.iter().find_map(|name| attribute(&self.chain, name))
    }

    /// Like [`Self::attribute`], with an array's items one by one.
    pub fn items(&self, names: &[&str]) -> Vec<(Class<'a>, &'a Expr)> {
        let items = names.iter().filter_map(|name| attribute(&self.chain, name));
        items
            .flat_map(|(class, value)| match value {
                Expr::Array(items) => items.iter().map(|item| (class, item)).collect(),
                single => vec![(class, single)],
            })
            .collect()
    }

    /// A flag that is written as a literal.
    pub fn flag(&self, name: &str) -> Option<bool> {
        match self.attribute(&[name])? {
            (_, Expr::Bool(flag)) => Some(*flag),
            _ => None,
        }
    }

    /// The name of an enum's constant, such as `NOT_SUPPORTED`.
    pub fn constant(&self, names: &[&str]) -> Option<&'a str> {
        match self.attribute(names)? {
            (_, Expr::Name(name) | Expr::Field(_, name)) => Some(name),
            _ => None,
        }
    }

    /// Itself if it is exactly the library annotation `name`, or those in it if it is their container,
    /// as `@PropertySources` is for `@PropertySource`.
    pub fn repeated(&self, name: &str) -> Vec<Self> {
        if self.found.is(name) {
            return vec![self.clone()];
        }
        let is_container = self
            .found
            .known_name()
            .and_then(|own| own.strip_suffix('s'))
            == Some(name);
        let items = self.items(&["value"]).into_iter().filter(|_| is_container);
        let inner = items.filter_map(|(owner, item)| match item {
            Expr::Annotation(annotation) => Some(Self {
                chain: vec![(owner, annotation)],
                found: Type::library(name),
            }),
            _ => None,
        });
        inner.collect()
    }

    /// Whether it only says how the annotation that it is on may be used.
    pub fn is_javas_own(&self) -> bool {
        matches!(
            self.found.known_name(),
            Some("Target" | "Retention" | "Documented" | "Inherited")
        )
    }

    pub fn origin(&self) -> Origin {
        let (class, annotation) = self.written();
        class.origin(annotation.line)
    }

    /// The annotation that is on the declaration itself.
    pub fn written(&self) -> (Class<'a>, &'a Annotation) {
        self.chain[0]
    }
}

fn attribute<'a>(
    chain: &[(Class<'a>, &'a Annotation)],
    name: &str,
) -> Option<(Class<'a>, &'a Expr)> {
    let (&(owner, annotation), outer) = chain.split_last()?;
    // Only an annotation type has aliases. Any other owner may have thousands of methods.
    let alias = outer.last().and_then(|_| {
        owner
            .methods()
            .find(|method| is_alias(*method, annotation, name))
    });
    let Some(alias) = alias else {
        return Some((owner, annotation.argument(name)?));
    };
    attribute(outer, &alias.name).or_else(|| match alias.decl.body.as_ref()? {
        Expr::Return(default) => Some((owner, default.as_deref()?)),
        _ => None,
    })
}

/// Whether an attribute is declared as `@AliasFor` the attribute `name` of `target`.
fn is_alias(attribute: Method<'_>, target: &Annotation, name: &str) -> bool {
    attribute.annotations.iter().filter(|on| on.name.ends_with("AliasFor")).any(|alias| {
        let aliased = match alias.argument("attribute").or(alias.argument("value")) {
            Some(Expr::Text(aliased)) => aliased,
            _ => &attribute.name,
        };
        aliased == name
            && matches!(alias.argument("annotation"), Some(Expr::ClassLiteral(ty)) if simple_name(&ty.name) == simple_name(&target.name))
    })
}

impl<'a> Program<'a> {
    /// Every annotation on a declaration in `owner`, and those on the project's own annotations
    /// among them, the nearest first.
    pub fn annotations(&self, owner: Class<'a>, written: &'a [Annotation]) -> Vec<Annotated<'a>> {
        let step =
            |before: &[(Class<'a>, &'a Annotation)], owner, annotation: &'a Annotation| Annotated {
                chain: [before, &[(owner, annotation)]].concat(),
                found: self.resolve(owner, &annotation.name),
            };
        let mut all = Vec::from_iter(
            written
                .iter()
                .map(|annotation| step(&[], owner, annotation)),
        );
        let mut next = 0;
        while let Some(Annotated { chain, found }) = all.get(next).cloned() {
            let is_new = all[..next].iter().all(|earlier| earlier.found != found);
            if let Some(own) = found.class().filter(|_| is_new) {
                all.extend(
                    own.decl
                        .annotations
                        .iter()
                        .map(|meta| step(&chain, own, meta)),
                );
            }
            next += 1;
        }
        all
    }

    /// The nearest annotation that is, or stands for, the library annotation of this simple name.
    pub fn annotation(
        &self,
        owner: Class<'a>,
        written: &'a [Annotation],
        name: &str,
    ) -> Option<Annotated<'a>> {
        let mut all = self.annotations(owner, written).into_iter();
        all.find(|annotated| self.extends(&annotated.found, name))
    }

    /// On the class itself.
    pub fn on_class(&self, class: Class<'a>, name: &str) -> Option<Annotated<'a>> {
        self.annotation(class, &class.decl.annotations, name)
    }

    /// On the class, or else on its nearest ancestor that has one.
    pub fn on_hierarchy(&self, class: Class<'a>, name: &str) -> Option<Annotated<'a>> {
        let mut ancestors = self.project_ancestors(class).into_iter();
        ancestors.find_map(|ancestor| self.on_class(ancestor, name))
    }

    /// On the method, or else on the nearest that it overrides.
    pub fn on_method(&self, method: Method<'a>, name: &str) -> Option<Annotated<'a>> {
        let mut methods = self.and_overridden(method).into_iter();
        methods.find_map(|method| self.annotation(method.class, &method.decl.annotations, name))
    }

    /// Whether Spring subclasses it, so that a call of one of its `@Bean` methods gives the bean.
    pub fn has_bean_proxy(&self, class: Class<'a>) -> bool {
        self.on_class(class, "Configuration")
            .is_some_and(|configuration| {
                !configuration.found.is("AutoConfiguration")
                    && configuration.flag("proxyBeanMethods") != Some(false)
            })
    }

    /// The types of the built files that may use one of these library annotations, directly or through
    /// an annotation of the project's.
    pub fn classes_annotating(&self, names: &[&str]) -> Vec<Class<'a>> {
        let words = self.annotation_words(names);
        // The word alone is often in a comment. Its import, or its qualified name, ends the same way.
        let forms = Vec::from_iter(
            words
                .iter()
                .flat_map(|word| [format!("@{word}"), format!(".{word}")]),
        );
        self.classes_mentioning(&words, |file| {
            self.is_built(file) && forms.iter().any(|form| file.text.contains(form))
        })
    }

    /// Their own names, and those of the project's annotations that carry one.
    pub fn annotation_words(&self, names: &[&str]) -> Vec<String> {
        let mut words = Vec::from_iter(names.iter().map(|name| name.to_string()));
        let mut searched = 0;
        while searched < words.len() {
            let near = self.classes_mentioning(&words[searched..], |file| {
                self.is_built(file)
                    && (file.text.contains("@interface") || file.text.contains("annotation class"))
            });
            searched = words.len();
            for class in near
                .into_iter()
                .filter(|class| class.kind == TypeKind::Annotation)
            {
                if !words.contains(&class.name)
                    && names
                        .iter()
                        .any(|name| self.on_class(class, name).is_some())
                {
                    words.push(class.name.clone());
                }
            }
        }
        words
    }
}
