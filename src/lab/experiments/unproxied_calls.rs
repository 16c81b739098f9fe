use std::sync::Arc;

use anyhow::Result;
use bounded_executor::{Executors, proxy};

use crate::lab::harness::{Claim, Experiment, Lab, fate, pool, thread};

const CONSTRUCTION: Claim = Claim::new(
    "call during construction stays on the caller",
    "the constructor calls another instance's proxy",
);
const RAW: Claim = Claim::new(
    "call on the raw target stays on the caller",
    "the call goes through the proxy",
);
const SPLIT: Claim = Claim::new(
    "call from another type through the proxy is submitted",
    "that type reaches past the proxy",
);
const INJECTED: Claim = Claim::new(
    "call through the type's own proxy is submitted",
    "the type calls itself",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "unproxied-calls",
    claim: "Calls during construction and on the raw target stay synchronous; a second type or \
        an injected proxy cures it.",
    why: "Only the proxy submits. A constructor has no proxy of itself yet, and the raw target \
        never had one. The cure is always to make the call through a proxy: from another \
        type, or from one that the type is given for itself.",
    spring: "The same for `this` in `@PostConstruct`. A call to another bean from there is \
        asynchronous. `AopContext.currentProxy()` does not help a bean that is proxied only \
        for `@Async`.",
    difference: "No method is exempt for being private: the proxy's method has the same visibility.",
    try_next: "Run `self-invocation`, the simplest case.",
    file: file!(),
    needs_database: false,
    checks: &[CONSTRUCTION, RAW, SPLIT, INJECTED],
    run: |lab| Box::pin(run(lab)),
};

struct Mailer;

#[proxy]
impl Mailer {
    /// Returns the mailer, and where its welcome mail was sent from.
    async fn start(another: Option<&MailerProxy>) -> (Self, String) {
        let mailer = Self;
        let sent_from = mailer.send_through(another).await;
        (mailer, sent_from)
    }

    #[submit]
    fn send(&self) -> String {
        thread()
    }

    async fn send_through(&self, proxy: Option<&MailerProxy>) -> String {
        match proxy {
            Some(proxy) => fate(proxy.send()).await,
            None => self.send(),
        }
    }
}

struct Checkout {
    mailer: MailerProxy,
}

impl Checkout {
    async fn complete(&self, past_the_proxy: bool) -> String {
        if past_the_proxy {
            MailerProxy::target(&self.mailer).send()
        } else {
            fate(self.mailer.send()).await
        }
    }
}

async fn run(lab: &Lab) -> Result<()> {
    let executors = Executors::new([lab.build(pool("mail", 1, 1))?])?;
    let another = MailerProxy::new(Mailer, &executors)?;
    let (mailer, welcome) = Mailer::start(lab.sabotages(CONSTRUCTION).then_some(&another)).await;
    let mailer = Arc::new(mailer);
    let proxy = MailerProxy::new(Arc::clone(&mailer), &executors)?;
    let checkout = Checkout {
        mailer: proxy.clone(),
    };

    lab.check(CONSTRUCTION, "caller", welcome);
    lab.check(
        RAW,
        "caller",
        if lab.sabotages(RAW) {
            fate(proxy.send()).await
        } else {
            mailer.send()
        },
    );
    lab.check(
        SPLIT,
        "mail-…",
        checkout.complete(lab.sabotages(SPLIT)).await,
    );
    lab.check(
        INJECTED,
        "mail-…",
        mailer
            .send_through(Some(&proxy).filter(|_| !lab.sabotages(INJECTED)))
            .await,
    );
    Ok(())
}
