//! Which of the project's methods a call is of.

use super::Analysis;
use super::outline::{Site, Term, ValueId};
use super::types::StaticType;
use crate::program::{Method, Type};
use crate::source::{TypeKind, Variable};

/// The type of a literal that is an `int` or a `long`. The parsers do not keep the `L`.
pub const INTEGER_LITERAL: &str = "integer literal";

/// The method that the compiler chooses. An override of it may be what runs.
#[derive(Clone)]
pub struct Callee<'a> {
    pub method: Method<'a>,
    /// The type of the receiver.
    pub owner: StaticType<'a>,
    /// `None` for an implied `this`, and for a static import.
    pub receiver: Option<ValueId>,
}

/// How well an argument suits a parameter, from the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    Widened,
    Boxed,
    /// The parameter is an `Object`.
    Any,
    Unknown,
    No,
}

impl<'a> Analysis<'_, 'a> {
    pub fn callee(&self, site: &Site<'a>) -> Option<Callee<'a>> {
        if let Some(known) = site.outline.callees.borrow().get(&site.index) {
            return known.clone();
        }
        let found = self.resolve(site);
        site.outline
            .callees
            .borrow_mut()
            .insert(site.index, found.clone());
        found
    }

    fn resolve(&self, site: &Site<'a>) -> Option<Callee<'a>> {
        let with_overloads = |(receiver, owner): (Option<ValueId>, StaticType<'a>)| {
            let overloads = self.program.methods_named(owner.base.class()?, site.name());
            (!overloads.is_empty()).then_some((receiver, owner, overloads))
        };
        let (receiver, owner, overloads) = match site.receiver {
            Some(value) => with_overloads((Some(value), self.type_of(&site.outline, value)?))?,
            None => {
                let scope = site.outline.scope_of(site.result);
                let mut near = self.implicit_receivers(&site.outline, scope).into_iter();
                near.find_map(with_overloads).or_else(|| {
                    let imported = self.program.static_owners(scope.class, site.name());
                    let mut classes = imported.iter().filter_map(Type::class);
                    let found =
                        classes.find_map(|class| with_overloads((None, StaticType::of(class))));
                    found
                        .filter(|(.., overloads)| overloads.iter().all(|it| it.modifiers.is_static))
                })?
            }
        };
        let method = self.choose(site, &owner, overloads)?;
        Some(Callee {
            method,
            owner,
            receiver,
        })
    }

    fn choose(
        &self,
        site: &Site<'a>,
        owner: &StaticType<'a>,
        mut overloads: Vec<Method<'a>>,
    ) -> Option<Method<'a>> {
        if site.is_reference && (overloads.len() == 1 || site.arguments.is_empty()) {
            return self.any_of(&overloads);
        }
        overloads.retain(|method| method.takes(site.arguments.len()));
        let fits = overloads
            .into_iter()
            .map(|method| (method, self.fits(site, owner, method)));
        let mut possible = Vec::from_iter(fits.filter(|(_, fits)| !fits.contains(&Fit::No)));
        // Both languages prefer a method that needs no default and no variable arguments.
        let is_plain = |method: Method<'_>| {
            !method.is_variadic && method.parameters.len() == site.arguments.len()
        };
        if possible
            .iter()
            .any(|(method, fits)| is_plain(*method) && !fits.contains(&Fit::Unknown))
        {
            possible.retain(|(method, _)| is_plain(*method));
        }
        let beats = |(ours, our_fits): &(Method<'a>, Vec<Fit>),
                     (theirs, their_fits): &(Method<'a>, Vec<Fit>)| {
            let is_as_good = |position: usize| {
                let types = [*ours, *theirs]
                    .map(|it| Some(&parameter_for(site, it, position)?.declared_type));
                let (ours, theirs) = (our_fits[position], their_fits[position]);
                types[0] == types[1]
                    || ours == Fit::Exact
                    || ours < theirs && theirs != Fit::Unknown
            };
            (0..our_fits.len()).all(is_as_good) && our_fits != their_fits
        };
        let best = possible
            .iter()
            .reduce(|best, other| if beats(other, best) { other } else { best })?;
        if possible
            .iter()
            .all(|other| other.0 == best.0 || beats(best, other))
        {
            return Some(best.0);
        }
        self.any_of(&Vec::from_iter(possible.iter().map(|(method, _)| *method)))
    }

    /// The only overload, or one of several that are all `@Async` in the same way.
    fn any_of(&self, overloads: &[Method<'a>]) -> Option<Method<'a>> {
        let (&first, others) = overloads.split_first()?;
        let way = |method| {
            self.dispatch
                .routed(method)
                .map(|it| (&it.route, it.returns))
        };
        others
            .iter()
            .all(|&other| way(other).is_some() && way(other) == way(first))
            .then_some(first)
    }

    fn fits(&self, site: &Site<'a>, owner: &StaticType<'a>, method: Method<'a>) -> Vec<Fit> {
        let fit = |(position, &value): (usize, &ValueId)| {
            let Some(parameter) = parameter_for(site, method, position) else {
                return Fit::No;
            };
            let declared = parameter.declared_type.as_ref();
            let Some(wanted) =
                declared.and_then(|it| self.seen_from(owner, it, method.class, Some(method)))
            else {
                return Fit::Unknown;
            };
            if matches!(site.outline.values[value].term, Term::Null) {
                return if is_primitive(wanted.base.simple_name()) {
                    Fit::No
                } else {
                    Fit::Widened
                };
            }
            match self.type_of(&site.outline, value) {
                // An array can stand for all the variable arguments.
                Some(given) if method.is_variadic && given.base.is("Array") => Fit::Unknown,
                Some(given) => self.fit(&given.base, &wanted.base),
                None => Fit::Unknown,
            }
        };
        site.arguments.iter().enumerate().map(fit).collect()
    }

    fn fit(&self, given: &Type<'a>, wanted: &Type<'a>) -> Fit {
        let (given_name, wanted_name) = (given.simple_name(), wanted.simple_name());
        match (given.class(), wanted.class()) {
            (given, wanted) if given == wanted && given_name == wanted_name => Fit::Exact,
            (_, None) if wanted_name == "Object" => Fit::Any,
            (Some(given), Some(wanted)) if self.program.is_subclass(given, wanted) => Fit::Widened,
            (_, Some(_)) => Fit::No,
            (Some(class), None) => {
                let ancestors = self.program.ancestors(class);
                let mut inherited = ancestors.iter().filter(|it| it.class().is_none());
                let may_inherit = inherited.clone().any(|it| !it.is("Serializable"))
                    || class.kind == TypeKind::Enum;
                match inherited.any(|it| it.simple_name() == wanted_name) {
                    true => Fit::Widened,
                    false if may_inherit && !is_final(wanted_name) => Fit::Unknown,
                    false => Fit::No,
                }
            }
            (None, None) => library_fit(given_name, wanted_name),
        }
    }
}

fn parameter_for<'a>(site: &Site<'a>, method: Method<'a>, position: usize) -> Option<&'a Variable> {
    let parameters = &method.decl.parameters;
    match site
        .call
        .arguments
        .get(position)
        .and_then(|it| it.name.as_ref())
    {
        Some(name) => parameters.iter().find(|it| it.name == *name),
        None => parameters.get(position).or(parameters.last()),
    }
}

/// Each primitive type with its box. The numbers come first, and each widens to those after it.
const PRIMITIVES: [(&str, &str); 8] = [
    ("byte", "Byte"),
    ("short", "Short"),
    ("char", "Character"),
    ("int", "Integer"),
    ("long", "Long"),
    ("float", "Float"),
    ("double", "Double"),
    ("boolean", "Boolean"),
];

fn is_primitive(name: &str) -> bool {
    PRIMITIVES.iter().any(|(primitive, _)| *primitive == name)
}

fn primitive_rank(name: &str) -> Option<usize> {
    PRIMITIVES
        .iter()
        .position(|(primitive, boxed)| *primitive == name || *boxed == name)
}

/// Whether no other type is a subtype of it.
fn is_final(name: &str) -> bool {
    primitive_rank(name).is_some()
        || matches!(
            name,
            "String"
                | "Array"
                | "UUID"
                | "BigDecimal"
                | "Instant"
                | "Duration"
                | "LocalDate"
                | "LocalDateTime"
                | "Locale"
                | "Class"
                | "Optional"
                | INTEGER_LITERAL
        )
}

fn library_fit(given: &str, wanted: &str) -> Fit {
    if given == INTEGER_LITERAL {
        return match wanted {
            "int" | "long" | "float" | "double" => Fit::Widened,
            "Integer" | "Long" | "Number" | "Serializable" | "Comparable" | "Short" | "Byte" => {
                Fit::Boxed
            }
            _ => Fit::No,
        };
    }
    if let (Some(from), Some(to)) = (primitive_rank(given), primitive_rank(wanted)) {
        let widens = from < to && is_primitive(wanted) && wanted != "boolean";
        return match (
            from == to || widens,
            is_primitive(given) && is_primitive(wanted),
        ) {
            (true, true) => Fit::Widened,
            (true, false) => Fit::Boxed,
            (false, _) => Fit::No,
        };
    }
    let family = |name: &str| {
        ["List", "Set", "Map"]
            .into_iter()
            .find(|end| name.ends_with(end))
    };
    let is_general = matches!(
        wanted,
        "CharSequence" | "Comparable" | "Serializable" | "Number" | "Temporal" | "TemporalAccessor"
    );
    match (family(given), family(wanted)) {
        _ if is_final(wanted) || is_final(given) && !is_general => Fit::No,
        (Some(ours), Some(theirs)) if ours != theirs => Fit::No,
        (Some(_), Some(_)) => Fit::Widened,
        (Some("List" | "Set"), None) if matches!(wanted, "Collection" | "Iterable") => Fit::Widened,
        _ => Fit::Unknown,
    }
}
