//! The application's pool of database connections, where that is the Hikari pool that Boot makes.

use crate::config::{Environment, Origin, Syntax, convert, placeholders};
use crate::context::Context;
use crate::settled::{Settled, Sourced, Unknown};

const DEFAULT_SIZE: i32 = 10;
const DEFAULT_TIMEOUT_MS: i32 = 30_000;
/// Hikari refuses a shorter timeout.
const MIN_TIMEOUT_MS: i32 = 250;

/// Parts of the names of libraries that bring Hikari, and of those that may replace it.
const WITH_HIKARI: &[&str] = &[
    "starter-jdbc",
    "data-jdbc",
    "data-jpa",
    "starter-jooq",
    "mybatis",
    "HikariCP",
];
const OTHER_POOLS: &[&str] = &[
    "druid-spring-boot",
    "dynamic-datasource",
    "tomcat-jdbc",
    "commons-dbcp",
    "shardingsphere",
    "sharding-jdbc",
];

/// The limits of Hikari's pool, from `spring.datasource.hikari`.
#[derive(Debug, Clone, PartialEq)]
pub struct Connections {
    /// How many connections it has at most.
    pub size: Sourced<i32>,
    /// How long a thread waits for one before it fails, in milliseconds.
    pub timeout_ms: Sourced<i64>,
}

impl Connections {
    pub(crate) fn unknown(reason: impl Into<String>, origin: Origin) -> Self {
        let unknown = Unknown::because(reason);
        Self {
            size: Sourced {
                value: Err(unknown.clone()),
                origin: origin.clone(),
            },
            timeout_ms: Sourced {
                value: Err(unknown),
                origin,
            },
        }
    }

    pub(crate) fn of(context: &Context<'_>) -> Self {
        if let Some((reason, origin)) = obstacle(context) {
            return Self::unknown(reason, origin);
        }
        let environment = &context.environment;
        Self {
            size: setting(environment, "maximum-pool-size", DEFAULT_SIZE, |size| {
                (size >= 1).then_some(size)
            }),
            timeout_ms: setting(
                environment,
                "connection-timeout",
                DEFAULT_TIMEOUT_MS.into(),
                |timeout| match timeout {
                    0 => Some(i32::MAX.into()),
                    _ => (timeout >= MIN_TIMEOUT_MS).then_some(timeout.into()),
                },
            ),
        }
    }
}

/// `accept` gives what Hikari makes of a number, or `None` if it refuses it.
fn setting<T>(
    environment: &Environment,
    name: &str,
    default: T,
    accept: impl Fn(i32) -> Option<T>,
) -> Sourced<T> {
    let key = format!("spring.datasource.hikari.{name}");
    let Some(property) = environment.get(&key) else {
        return Sourced::by_default(default);
    };
    let value: Settled<T> = match placeholders::resolve(&property, environment) {
        Ok(resolved) => convert::integer(&resolved.text, Syntax::Text)
            .and_then(accept)
            .ok_or_else(|| Unknown::because(format!("{key} is no number that Hikari takes"))),
        Err(_) => Err(Unknown::because(format!(
            "{key} has a placeholder with no value"
        ))),
    };
    Sourced {
        value,
        origin: property.origin,
    }
}

/// Why those keys may not describe the application's connections.
fn obstacle(context: &Context<'_>) -> Option<(String, Origin)> {
    let environment = &context.environment;
    if let Some(source) = environment.unread_source() {
        return Some((environment.why_unsettled()?.reason, source.origin.clone()));
    }
    let other_type = environment
        .get("spring.datasource.type")
        .filter(|it| !it.value.contains("HikariDataSource"));
    if let Some(property) = other_type.or_else(|| environment.get("spring.datasource.jndi-name")) {
        return Some((
            "the configuration chooses another pool than Hikari".into(),
            property.origin,
        ));
    }
    if let Some(library) = OTHER_POOLS.iter().find(|it| context.uses_library(it)) {
        return Some((
            format!("{library} may replace Boot's pool of connections"),
            Origin::Default,
        ));
    }
    if let Some(origin) = own_data_source(context) {
        return Some(("the project makes a DataSource of its own".into(), origin));
    }
    let has_jdbc = WITH_HIKARI.iter().any(|it| context.uses_library(it))
        || environment.get("spring.datasource.url").is_some();
    (!has_jdbc).then(|| {
        (
            "no build file or key shows a JDBC database".into(),
            Origin::Default,
        )
    })
}

fn own_data_source(context: &Context<'_>) -> Option<Origin> {
    let program = context.program;
    let words = [
        "DataSource",
        "HikariDataSource",
        "DruidDataSource",
        "AbstractRoutingDataSource",
        "DataSourceBuilder",
    ];
    let may_make_one = |text: &str| {
        ["@Bean", "DataSource {", "DataSource()"]
            .iter()
            .any(|it| text.contains(it))
    };
    let classes = program.classes_mentioning(words, |file| {
        context.contains(file) && may_make_one(&file.text)
    });
    classes.into_iter().find_map(|class| {
        let mut makers = class.methods().filter(|it| {
            it.returns
                .as_ref()
                .map_or(it.name.ends_with("ataSource"), |ty| {
                    ty.name.ends_with("DataSource")
                })
        });
        let maker = makers
            .find(|it| program.on_method(*it, "Bean").is_some())
            .map(|it| it.origin());
        let is_one = class
            .supertypes
            .iter()
            .any(|it| it.name.ends_with("DataSource"));
        maker
            .or(is_one.then(|| class.origin(class.line)))
            .filter(|_| context.is_bean(class))
    })
}
