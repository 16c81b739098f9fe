use anyhow::Result;
use bounded_executor::{Executor, Executors, proxy};

use crate::lab::harness::{Claim, Experiment, Lab, fate, pool, thread};

const METHOD: Claim = Claim::new(
    "method's executor overrides the type's",
    "both names lead to the type's pool",
);
const TYPE: Claim = Claim::new(
    "type's executor covers its other methods",
    "both names lead to the method's pool",
);
const DEFAULT: Claim = Claim::new(
    "configured default serves an unnamed method",
    "no default is configured",
);
const SOLE: Claim = Claim::new("sole executor is the default", "there is a second executor");
const CONVENTIONAL: Claim = Claim::new(
    "taskExecutor is the default among several",
    "it has another name",
);
const FALLBACK: Claim = Claim::new(
    "thread per task is the last resort when asked for",
    "nobody asks for it",
);
const UNKNOWN: Claim = Claim::new(
    "unknown executor name is an error",
    "the name is registered",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "executor-choice",
    claim: "A method's executor is chosen in Spring's order, and an unknown name never falls \
        through.",
    why: "A name on the method wins, then one on the type. Only a method with no name goes \
        down the chain: the configured default, the sole executor, the one called \
        `taskExecutor`, and the fallback.",
    spring: "The same order. An unknown name throws at the first call, and an ambiguous default \
        quietly becomes an unlimited thread per task.",
    difference: "Both mistakes fail when the proxy is built, listing the candidates. The fallback \
        exists only if you add one.",
    try_next: "Run `isolation` to see why a service wants several executors.",
    file: file!(),
    needs_database: false,
    checks: &[METHOD, TYPE, DEFAULT, SOLE, CONVENTIONAL, FALLBACK, UNKNOWN],
    run: |lab| Box::pin(run(lab)),
};

struct Named;

#[proxy("io")]
impl Named {
    #[submit("cpu")]
    fn own_name(&self) -> String {
        thread()
    }

    #[submit]
    fn inherited(&self) -> String {
        thread()
    }
}

struct Unnamed;

#[proxy]
impl Unnamed {
    #[submit]
    fn unnamed(&self) -> String {
        thread()
    }
}

async fn run(lab: &Lab) -> Result<()> {
    let build = |name| lab.build(pool(name, 1, 1));
    let (io, cpu, conventional) = (build("io")?, build("cpu")?, build("taskExecutor")?);
    let of = |pools: &[&Executor]| Executors::new(pools.iter().copied().cloned());

    let executors = match () {
        () if lab.sabotages(METHOD) => of(&[&io])?.with_alias("cpu", "io")?,
        () if lab.sabotages(TYPE) => of(&[&cpu])?.with_alias("io", "cpu")?,
        () => of(&[&io, &cpu])?,
    };
    let named = NamedProxy::new(Named, &executors)?;
    lab.check(METHOD, "cpu-…", fate(named.own_name()).await);
    lab.check(TYPE, "io-…", fate(named.inherited()).await);

    let (two, three) = (of(&[&io, &cpu])?, of(&[&io, &cpu, &conventional])?);
    let fallback = lab.build(Executor::builder("fallback").thread_per_task(1))?;
    for (claim, expected, executors, sabotaged) in [
        (DEFAULT, "cpu-…", three.clone().with_default("cpu")?, &three),
        (SOLE, "io-…", of(&[&io])?, &two),
        (CONVENTIONAL, "taskExecutor-…", three.clone(), &two),
        (
            FALLBACK,
            "fallback-…",
            two.clone().with_fallback(fallback),
            &two,
        ),
    ] {
        match UnnamedProxy::new(
            Unnamed,
            if lab.sabotages(claim) {
                sabotaged
            } else {
                &executors
            },
        ) {
            Ok(proxy) => lab.check(claim, expected, fate(proxy.unnamed()).await),
            Err(error) => lab.check(claim, expected, error),
        }
    }

    let executors = if lab.sabotages(UNKNOWN) {
        three
    } else {
        of(&[&io, &conventional])?
    };
    let built = NamedProxy::new(Named, &executors)
        .map_or_else(|error| error.to_string(), |_| "a proxy".into());
    lab.check(
        UNKNOWN,
        r#"no executor is named "cpu"; the names are ["io", "taskExecutor"]"#,
        built,
    );
    Ok(())
}
