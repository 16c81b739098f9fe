//! The application's pool of database connections, where that is the Hikari pool that Boot makes.

use crate::config::{Environment, Origin};
use crate::context::Context;
use crate::settled::{Sourced, Unknown};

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
    fn unknown((reason, origin): (String, Origin)) -> Self {
        let why = Unknown::because(reason);
        Self {
            size: Sourced::unknown(&why, origin.clone()),
            timeout_ms: Sourced::unknown(&why, origin),
        }
    }

    pub(crate) fn of(context: &Context<'_>) -> Self {
        let library = OTHER_POOLS.iter().find(|it| context.uses_library(it));
        let replaced = library.map(|library| {
            (
                format!("{library} may replace Boot's pool of connections"),
                Origin::Default,
            )
        });
        let own = || {
            Some((
                "the project makes a DataSource of its own".into(),
                own_data_source(context)?,
            ))
        };
        replaced
            .or_else(own)
            .map_or_else(|| Self::configured(&context.environment), Self::unknown)
    }

    /// As far as the configuration shows.
    pub(crate) fn configured(environment: &Environment) -> Self {
        let other_type = environment
            .get("spring.datasource.type")
            .filter(|it| !it.value.contains("HikariDataSource"));
        if let Some(property) =
            other_type.or_else(|| environment.get("spring.datasource.jndi-name"))
        {
            return Self::unknown((
                "the configuration chooses another pool than Hikari".into(),
                property.origin,
            ));
        }
        Self {
            size: environment.number(
                "spring.datasource.hikari.maximum-pool-size",
                DEFAULT_SIZE,
                |size| (size >= 1).then_some(size),
            ),
            timeout_ms: environment.number(
                "spring.datasource.hikari.connection-timeout",
                DEFAULT_TIMEOUT_MS.into(),
                |timeout| match timeout {
                    0 => Some(i32::MAX.into()),
                    _ => (timeout >= MIN_TIMEOUT_MS).then_some(timeout.into()),
                },
            ),
        }
    }
}

/// Whether a build file or a key shows that the application has a JDBC database at all.
pub fn has_jdbc(context: &Context<'_>) -> bool {
    WITH_HIKARI.iter().any(|it| context.uses_library(it))
        || context.environment.has_keys_below("spring.datasource")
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
