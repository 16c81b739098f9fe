use std::sync::Arc;

use anyhow::Result;
use bounded_executor::{Executors, proxy};

use crate::lab::harness::{Check, Experiment, Lab, Procedure, await_outcome, pool, thread_name};

pub const EXPERIMENT: Experiment = Experiment {
    name: "unproxied-calls",
    claim: "Calls during construction and on the raw target stay synchronous; a second type or \
        an injected proxy cures it.",
    why: "Only the proxy submits. A constructor has no proxy of itself yet, and the raw target \
        never had one. The cure is always to make the call through a proxy: from another \
        type, or from one that the type is given for itself.",
    spring: "The same for `this` in a constructor or in `@PostConstruct`. A call to another bean \
        from `@PostConstruct` is asynchronous. Even with `exposeProxy = true`, \
        `AopContext.currentProxy()` throws in a bean that is proxied only for `@Async`.",
    difference: "No method is exempt for being private: the proxy's method has the same visibility.",
    try_next: "Run `self-invocation`, the simplest case.",
    file: file!(),
    needs_database: false,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[CONSTRUCTION, RAW_TARGET, OTHER_TYPE, OWN_PROXY],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

/// How each of four callers reaches `Mailer::send`.
#[derive(Clone)]
struct Setup {
    constructor: Call,
    outside: Call,
    other_type: Call,
    own_method: Call,
}

const SETUP: Setup = Setup {
    constructor: Call::Direct,
    outside: Call::Direct,
    other_type: Call::ThroughProxy,
    own_method: Call::ThroughProxy,
};

#[derive(Clone, Copy)]
enum Call {
    Direct,
    ThroughProxy,
}

impl Call {
    /// Calls `send` on the target or on the proxy, and returns the thread that ran it.
    async fn send(self, target: &Mailer, proxy: &MailerProxy) -> String {
        match self {
            Self::Direct => target.send(),
            Self::ThroughProxy => await_outcome(proxy.send()).await,
        }
    }
}

struct Mailer;

#[proxy]
impl Mailer {
    /// Sends a welcome mail. The new mailer has no proxy yet, so `proxy` is another mailer's.
    async fn start(call: Call, proxy: &MailerProxy) -> (Self, String) {
        let mailer = Self;
        let sent_from = call.send(&mailer, proxy).await;
        (mailer, sent_from)
    }

    #[submit]
    fn send(&self) -> String {
        thread_name()
    }

    async fn resend(&self, call: Call, own_proxy: &MailerProxy) -> String {
        call.send(self, own_proxy).await
    }
}

struct Checkout {
    mailer: MailerProxy,
}

impl Checkout {
    async fn complete(&self, call: Call) -> String {
        let target = MailerProxy::target(&self.mailer);
        call.send(target, &self.mailer).await
    }
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let executors = Executors::new([lab.build(pool("mail", 1, 1))?])?;
    let another = MailerProxy::new(Mailer, &executors)?;

    // Two calls that miss the proxy.
    let (mailer, sent_from) = Mailer::start(setup.constructor, &another).await;
    lab.check(CONSTRUCTION, "caller", sent_from);

    let mailer = Arc::new(mailer);
    let proxy = MailerProxy::new(Arc::clone(&mailer), &executors)?;
    let sent_from = setup.outside.send(&mailer, &proxy).await;
    lab.check(RAW_TARGET, "caller", sent_from);

    // The two cures.
    let sent_from = mailer.resend(setup.own_method, &proxy).await;
    lab.check(OWN_PROXY, "mail-…", sent_from);

    let checkout = Checkout { mailer: proxy };
    let sent_from = checkout.complete(setup.other_type).await;
    lab.check(OTHER_TYPE, "mail-…", sent_from);
    Ok(())
}

const CONSTRUCTION: Check<Setup> = Check {
    label: "call during construction stays on the caller",
    fails_when: "the constructor calls another instance's proxy",
    control: |setup| setup.constructor = Call::ThroughProxy,
};
const RAW_TARGET: Check<Setup> = Check {
    label: "call on the raw target stays on the caller",
    fails_when: "the call goes through the proxy",
    control: |setup| setup.outside = Call::ThroughProxy,
};
const OTHER_TYPE: Check<Setup> = Check {
    label: "call from another type through the proxy is submitted",
    fails_when: "that type calls the raw target",
    control: |setup| setup.other_type = Call::Direct,
};
const OWN_PROXY: Check<Setup> = Check {
    label: "call through the type's own proxy is submitted",
    fails_when: "the type calls itself directly",
    control: |setup| setup.own_method = Call::Direct,
};
