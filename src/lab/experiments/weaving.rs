use std::sync::Arc;

use anyhow::Result;
use bounded_executor::{Executors, proxy, weave};

use crate::lab::harness::{Check, Experiment, Lab, Procedure, await_outcome, pool, thread_name};

pub const EXPERIMENT: Experiment = Experiment {
    name: "weaving",
    claim: "A woven method is submitted whoever calls it: on `self`, in private, or with no proxy.",
    why: "`#[weave]` rewrites the marked method itself, so no call can go round it. The object \
        keeps its executors in a field, and making that field looks up every name.",
    spring: "The same with `@EnableAsync(mode = AdviceMode.ASPECTJ)`, once AspectJ has woven \
        Spring's aspect into the class. It holds even for an object made with `new`. The aspect \
        gets its executors from the context, so until one has started, a method that names no \
        executor runs on its caller.",
    difference: "Spring looks a name up at the first call, which throws \
        `NoSuchBeanDefinitionException` if it is unknown. Here the object cannot be built without \
        its executors.",
    try_next: "Run `self-invocation` and `unproxied-calls` for such calls under a proxy.",
    file: file!(),
    needs_database: false,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[ON_SELF, PRIVATE, NO_PROXY, UNKNOWN_NAME],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    woven: bool,
    /// The only executor that the second object is offered.
    offered: &'static str,
}

const SETUP: Setup = Setup {
    woven: true,
    offered: "reports",
};

struct Mailer {
    executors: MailerExecutors,
}

#[weave("mail")]
impl Mailer {
    #[submit]
    pub fn send(self: &Arc<Self>) -> String {
        thread_name()
    }

    #[submit]
    fn archive(self: &Arc<Self>) -> String {
        thread_name()
    }

    async fn call_self(self: &Arc<Self>) -> String {
        await_outcome(self.send()).await
    }

    async fn call_private(self: &Arc<Self>) -> String {
        await_outcome(self.archive()).await
    }
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let executors = Executors::new([lab.build(pool("mail", 1, 1))?])?;
    if setup.woven {
        let executors = MailerExecutors::new(&executors)?;
        let mailer = Arc::new(Mailer { executors });
        lab.check(ON_SELF, "mail-…", mailer.call_self().await);
        lab.check(PRIVATE, "mail-…", mailer.call_private().await);
        lab.check(NO_PROXY, "mail-…", await_outcome(mailer.send()).await);
    } else {
        let mailer = UnwovenProxy::new(Unwoven, &executors)?;
        lab.check(ON_SELF, "mail-…", mailer.call_self());
        lab.check(PRIVATE, "mail-…", mailer.call_private());
        lab.check(NO_PROXY, "mail-…", Unwoven.send());
    }

    let offered = Executors::new([lab.build(pool(setup.offered, 1, 1))?])?;
    let built = MailerExecutors::new(&offered).map_or("refused", |_| "built");
    lab.check(UNKNOWN_NAME, "refused", built);
    Ok(())
}

/// For the controls: the same methods under `#[proxy]`.
struct Unwoven;

#[proxy("mail")]
impl Unwoven {
    #[submit]
    pub fn send(&self) -> String {
        thread_name()
    }

    #[submit]
    fn archive(&self) -> String {
        thread_name()
    }

    fn call_self(&self) -> String {
        self.send()
    }

    fn call_private(&self) -> String {
        self.archive()
    }
}

const ON_SELF: Check<Setup> = Check {
    label: "woven self invocation is submitted",
    fails_when: "the type is proxied instead",
    control: |setup| setup.woven = false,
};
const PRIVATE: Check<Setup> = Check {
    label: "woven private method is submitted",
    ..ON_SELF
};
const NO_PROXY: Check<Setup> = Check {
    label: "woven object needs no proxy",
    ..ON_SELF
};
const UNKNOWN_NAME: Check<Setup> = Check {
    label: "unknown executor fails before the woven object exists",
    fails_when: "an executor has that name",
    control: |setup| setup.offered = "mail",
};
