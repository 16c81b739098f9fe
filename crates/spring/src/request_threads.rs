//! How many requests the application's web server handles at once.

use crate::config::{Environment, Origin};
use crate::context::Context;
use crate::settled::{Sourced, Unknown};

/// The threads that call the `@Async` methods.
#[derive(Debug, Clone, PartialEq)]
pub struct RequestThreads {
    /// Their greatest number. For virtual ones, that of the connections that the server accepts.
    pub count: Sourced<i32>,
    /// Each request has a virtual thread.
    pub are_virtual: bool,
}

impl RequestThreads {
    pub(crate) fn of(context: &Context<'_>, are_virtual: bool) -> Self {
        let is_reactive =
            context.uses_library("starter-webflux") && !context.is_servlet_application();
        let mut servers = ["starter-undertow", "starter-jetty"].into_iter();
        if !is_reactive && !servers.any(|server| context.uses_library(server)) {
            return Self::of_tomcat(&context.environment, are_virtual);
        }
        let why = Unknown::because("the web server may not be Tomcat");
        Self {
            count: Sourced::unknown(&why, Origin::Default),
            are_virtual,
        }
    }

    pub(crate) fn of_tomcat(environment: &Environment, are_virtual: bool) -> Self {
        let (key, default) = match are_virtual {
            true => ("server.tomcat.max-connections", 8192),
            false => ("server.tomcat.threads.max", 200),
        };
        let mut count = environment.number(key, default, |count| (count >= 1).then_some(count));
        if let Some(old) = environment
            .get("server.tomcat.max-threads")
            .filter(|_| !are_virtual && count.origin == Origin::Default)
        {
            count = Sourced::unknown(
                &Unknown::because("only Boot 2 reads server.tomcat.max-threads"),
                old.origin,
            );
        }
        Self { count, are_virtual }
    }
}
