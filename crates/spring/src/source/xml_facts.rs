//! What a Spring XML file declares.

use super::expr::Expr;
use super::facts::Line;

/// One element of `<beans>` that matters here.
#[derive(Debug)]
pub struct XmlItem {
    /// The `profile` attribute of each `<beans>` around it. All of them must hold.
    pub profiles: Vec<String>,
    pub line: Line,
    pub element: XmlElement,
}

/// Attributes stay as they were written, with their placeholders.
#[derive(Debug)]
pub enum XmlElement {
    /// `<bean>`, unless it is abstract.
    Bean(XmlBean),
    /// `<task:executor>`.
    Executor {
        id: String,
        pool_size: Option<String>,
        queue_capacity: Option<String>,
        rejection_policy: Option<String>,
    },
    /// `<task:scheduler>`.
    Scheduler {
        id: String,
        pool_size: Option<String>,
    },
    /// `<task:annotation-driven>`.
    AnnotationDriven {
        executor: Option<String>,
        proxies_classes: bool,
        is_aspectj: bool,
    },
    /// `<context:component-scan>`.
    Scan {
        packages: Vec<String>,
        has_filters: bool,
    },
    /// `<import resource="…">`.
    Import(String),
    /// `<context:property-placeholder>`, or a placeholder configurer bean.
    Placeholders {
        locations: Vec<String>,
        order: Option<String>,
        /// `ignore-resource-not-found`.
        is_optional: bool,
        /// Its values may win over the environment's, as with `local-override`.
        may_override: bool,
        /// It has properties that come from no location that is written here.
        has_other_properties: bool,
    },
    /// `<context:property-override>`, or its bean.
    PropertyOverride,
    Alias {
        name: String,
        alias: String,
    },
}

#[derive(Debug)]
pub struct XmlBean {
    /// The `id` and then each `name`. It may have none.
    pub names: Vec<String>,
    /// The `value` of each `<qualifier>`.
    pub qualifiers: Vec<String>,
    /// With `.` in place of `$`. `None` if a factory method makes the bean.
    pub class: Option<String>,
    pub is_primary: bool,
    pub is_lazy: bool,
    /// How it is made: an [`Expr::Scope`] whose subject is an [`Expr::New`], or the call of a factory
    /// method, and whose body calls a setter for each property, its `parent`'s first. A value is an
    /// [`Expr::Template`], an [`Expr::BeanRef`] or, for an inner bean, another such scope.
    /// If a `parent` is not in the same file, the scope is inside an [`Expr::Other`].
    pub value: Expr,
}
