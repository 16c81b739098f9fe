use anyhow::Result;
use bounded_executor::{Executor, Executors, Rejected, Task, proxy};

use crate::lab::harness::{Check, Experiment, Lab, Procedure, await_outcome, pool, thread_name};

pub const EXPERIMENT: Experiment = Experiment {
    name: "executor-choice",
    claim: "A method's executor is chosen in Spring's order, and an unknown name never falls \
        through.",
    why: "A name on the method wins, then one on the type. Only a method with no name goes \
        down the chain: the configured default, the sole executor, the one called \
        `taskExecutor`, and the fallback.",
    spring: "The same order. With an unknown name the context starts, and the call throws. An \
        ambiguous default becomes an unlimited thread per task, although nobody asked for one.",
    difference: "Both mistakes fail when the proxy is built, listing the candidates. The fallback \
        exists only if you add one.",
    try_next: "Run `isolation` to see why a service wants several executors.",
    file: file!(),
    needs_database: false,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[METHOD, TYPE, DEFAULT, SOLE, BY_NAME, FALLBACK, UNKNOWN],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    first_call: Method,
    second_call: Method,
    default: Option<&'static str>,
    /// What is registered for the rule of the sole executor.
    sole_pools: &'static [&'static str],
    third_pool: &'static str,
    has_fallback: bool,
    /// What is registered for the last check. It lacks `cpu`, which `Named` needs.
    incomplete_pools: &'static [&'static str],
}

const SETUP: Setup = Setup {
    first_call: NamedProxy::own_name,
    second_call: NamedProxy::inherited,
    default: Some("cpu"),
    sole_pools: &["io"],
    third_pool: "taskExecutor",
    has_fallback: true,
    incomplete_pools: &["io", "taskExecutor"],
};

type Method = fn(&NamedProxy) -> Result<Task<String>, Rejected>;

struct Named;

#[proxy("io")]
impl Named {
    #[submit("cpu")]
    fn own_name(&self) -> String {
        thread_name()
    }

    #[submit]
    fn inherited(&self) -> String {
        thread_name()
    }
}

struct Unnamed;

#[proxy]
impl Unnamed {
    #[submit]
    fn unnamed(&self) -> String {
        thread_name()
    }
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let build = |name| lab.build(pool(name, 1, 1));
    let pools = [build("io")?, build("cpu")?, build(setup.third_pool)?];
    let fallback = lab.build(Executor::builder("fallback").thread_per_task(1))?;
    let register = |names: &[&str]| {
        let chosen = pools.iter().filter(|pool| names.contains(&pool.name()));
        Executors::new(chosen.cloned())
    };

    // A name on the method wins over a name on the type.
    let named = NamedProxy::new(Named, &register(&["io", "cpu"])?)?;
    let ran_on = await_outcome((setup.first_call)(&named)).await;
    lab.check(METHOD, "cpu-…", ran_on);
    let ran_on = await_outcome((setup.second_call)(&named)).await;
    lab.check(TYPE, "io-…", ran_on);

    // With no name at all there are four rules, in this order.
    let mut executors = Executors::new(pools.clone())?;
    if let Some(name) = setup.default {
        executors = executors.with_default(name)?;
    }
    lab.check(DEFAULT, "cpu-…", call_unnamed(&executors).await);

    let executors = register(setup.sole_pools)?;
    lab.check(SOLE, "io-…", call_unnamed(&executors).await);

    let executors = Executors::new(pools.clone())?;
    lab.check(BY_NAME, "taskExecutor-…", call_unnamed(&executors).await);

    let mut executors = register(&["io", "cpu"])?;
    if setup.has_fallback {
        executors = executors.with_fallback(fallback);
    }
    lab.check(FALLBACK, "fallback-…", call_unnamed(&executors).await);

    // A name that is not registered is an error, although there is a default.
    let observed = match NamedProxy::new(Named, &register(setup.incomplete_pools)?) {
        Ok(_) => "a proxy".into(),
        Err(error) => error.to_string(),
    };
    let expected = r#"no executor is named "cpu"; the names are ["io", "taskExecutor"]"#;
    lab.check(UNKNOWN, expected, observed);
    Ok(())
}

/// The thread that runs a method that names no executor, or why its proxy cannot be built.
async fn call_unnamed(executors: &Executors) -> String {
    match UnnamedProxy::new(Unnamed, executors) {
        Ok(proxy) => await_outcome(proxy.unnamed()).await,
        Err(error) => error.to_string(),
    }
}

const METHOD: Check<Setup> = Check {
    label: "method's executor overrides the type's",
    fails_when: "the method names no executor",
    control: |setup| setup.first_call = NamedProxy::inherited,
};
const TYPE: Check<Setup> = Check {
    label: "type's executor covers its other methods",
    fails_when: "the method names an executor of its own",
    control: |setup| setup.second_call = NamedProxy::own_name,
};
const DEFAULT: Check<Setup> = Check {
    label: "configured default serves an unnamed method",
    fails_when: "no default is configured",
    control: |setup| setup.default = None,
};
const SOLE: Check<Setup> = Check {
    label: "sole executor is the default",
    fails_when: "there is a second executor",
    control: |setup| setup.sole_pools = &["io", "cpu"],
};
const BY_NAME: Check<Setup> = Check {
    label: "taskExecutor is the default among several",
    fails_when: "that executor has another name",
    control: |setup| setup.third_pool = "tasks",
};
const FALLBACK: Check<Setup> = Check {
    label: "thread per task is the last resort when asked for",
    fails_when: "no fallback is configured",
    control: |setup| setup.has_fallback = false,
};
const UNKNOWN: Check<Setup> = Check {
    label: "unknown executor name is an error",
    fails_when: "the name is registered",
    control: |setup| setup.incomplete_pools = &["io", "cpu", "taskExecutor"],
};
