//! Works out where each `@Async` method of an application runs.

mod choice;
mod executors;
mod methods;
mod model;
mod proxy;

use std::collections::HashMap;

pub use methods::AsyncClasses;
pub use model::{Deployed, Dispatch, Lifecycle, Obstacle, Returns, Route, Routed};

use crate::context::Context;
use crate::evaluate::{Evaluator, Surroundings};
use crate::executor::Settings;
use crate::program::Class;

/// The name of an executor that an `AsyncConfigurer` makes, and that is no bean.
const CONFIGURER: &str = "asyncConfigurer";
/// The name of the executor that Spring makes when no bean qualifies as the default.
pub const FALLBACK: &str = "fallback";

struct Dispatcher<'a, 'c> {
    context: &'c Context<'a>,
    evaluator: Evaluator<'a, 'c>,
    dispatch: Dispatch<'a>,
    candidates: Vec<executors::Candidate>,
    /// By qualifier. The default executor has the empty one.
    routes: HashMap<String, Route>,
    proxies: HashMap<Class<'a>, proxy::Proxy>,
    opens_kotlin_classes: bool,
    has_broad_aspect: bool,
}

pub fn dispatch<'a>(
    context: &Context<'a>,
    classes: &AsyncClasses<'a>,
    settings: &Settings,
    cpus: Option<u32>,
) -> Dispatch<'a> {
    let mut dispatcher = Dispatcher {
        context,
        evaluator: Evaluator::new(Surroundings {
            settings: Some(settings),
            has_virtual_threads: settings.virtual_threads.value
                && context.versions.has_virtual_threads(),
            cpus,
            ..context.surroundings()
        }),
        dispatch: Dispatch::default(),
        candidates: Vec::new(),
        routes: HashMap::new(),
        proxies: HashMap::new(),
        opens_kotlin_classes: proxy::has_final_kotlin_configuration(context),
        has_broad_aspect: proxy::has_broad_aspect(context),
    };
    dispatcher.dispatch.is_woven = context.enablers.iter().any(|enabler| enabler.is_aspectj);
    dispatcher.start_resizers();
    dispatcher.describe_executor_beans();
    dispatcher.route_methods(classes);
    dispatcher.dispatch
}
