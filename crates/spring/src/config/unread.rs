//! Places that an application takes properties from, and that we cannot read.

use super::convert;
use super::environment::Environment;
use super::placeholders;
use super::property::{Origin, relaxed_name};

/// Something that may override any value of the configuration.
#[derive(Debug, Clone)]
pub struct UnreadSource {
    /// Such as "Nacos" or "a config server". It has none of the user's text, so no address or secret.
    pub name: String,
    /// What brings it in.
    pub origin: Origin,
}

impl UnreadSource {
    /// What a report says about it.
    pub fn note(&self) -> String {
        let Self { name, origin } = self;
        format!("{origin}: any value may be overridden by {name}, which we cannot read")
    }
}

/// A service that holds configuration.
pub struct Service {
    name: &'static str,
    /// What its imports start with.
    scheme: &'static str,
    /// Its client's keys are under this prefix, where `enabled=false` switches it off.
    prefix: &'static str,
    /// Without an import, it is in use if one of these is set, and is not false.
    signs: &'static [&'static str],
}

const fn service(
    name: &'static str,
    scheme: &'static str,
    prefix: &'static str,
    signs: &'static [&'static str],
) -> Service {
    Service {
        name,
        scheme,
        prefix,
        signs,
    }
}

#[rustfmt::skip]
const SERVICES: &[Service] = &[
    service("Nacos", "nacos", "spring.cloud.nacos.config", &[
        "enabled", "server-addr", "file-extension", "namespace", "group", "name", "prefix", "shared-configs",
        "shared-dataids", "extension-configs", "ext-config",
    ]),
    service("Nacos", "nacos", "nacos.config", &["bootstrap.enable"]),
    service("a config server", "configserver", "spring.cloud.config", &["uri", "name", "label", "discovery.enabled"]),
    service("Apollo", "apollo", "apollo.bootstrap", &["enabled"]),
    service("Consul", "consul", "spring.cloud.consul.config", &["enabled", "format", "prefix", "prefixes", "data-key"]),
    service("Vault", "vault", "spring.cloud.vault", &["enabled", "uri", "host", "token", "authentication"]),
    service("ZooKeeper", "zookeeper", "spring.cloud.zookeeper.config", &["enabled", "root"]),
    service("Kubernetes", "kubernetes", "spring.cloud.kubernetes.config", &["enabled", "name", "sources"]),
    service("Polaris", "polaris", "spring.cloud.polaris.config", &["enabled", "address", "groups"]),
    service("AWS Parameter Store", "aws-parameterstore", "spring.cloud.aws.parameterstore", &[]),
    service("AWS Secrets Manager", "aws-secretsmanager", "spring.cloud.aws.secretsmanager", &[]),
];

/// An import that names no file.
pub struct RemoteImport {
    service: Option<&'static Service>,
    origin: Origin,
}

impl RemoteImport {
    /// `location` has none of the prefixes that Boot itself knows.
    pub fn of(location: &str, origin: &Origin) -> Option<Self> {
        let (scheme, _) = location.split_once(':').unwrap_or((location, ""));
        let service = SERVICES.iter().find(|service| service.scheme == scheme);
        // One letter is a Windows drive.
        let is_scheme = (2..location.len()).contains(&scheme.len())
            && scheme
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '-');
        (is_scheme || service.is_some()).then(|| Self {
            service,
            origin: origin.clone(),
        })
    }
}

/// Records the first service that the configuration takes properties from.
pub fn find_services(imports: &[RemoteImport], environment: &mut Environment) {
    let imported = imports
        .iter()
        .filter(|import| {
            import
                .service
                .is_none_or(|service| service.is_on(environment))
        })
        .map(|import| {
            let name = import.service.map(|service| service.name);
            (
                name.unwrap_or("an import that is no file"),
                import.origin.clone(),
            )
        });
    let configured = SERVICES
        .iter()
        .filter(|service| service.is_on(environment))
        .filter_map(|service| Some((service.name, service.sign_in(environment)?)));
    let first = imported.chain(configured).next();
    if let Some((name, origin)) = first {
        environment.cannot_read(name, &origin);
    }
}

impl Service {
    fn is_on(&self, environment: &Environment) -> bool {
        !is_false(&format!("{}.enabled", self.prefix), environment)
    }

    fn sign_in(&self, environment: &Environment) -> Option<Origin> {
        let keys = self
            .signs
            .iter()
            .map(|sign| format!("{}.{sign}", self.prefix));
        let mut found = keys
            .filter(|key| !is_false(key, environment))
            .filter_map(|key| {
                environment
                    .get(&key)
                    .or_else(|| environment.below(&key).next())
            });
        // Nacos has one address for configuration and for discovery. Only the former needs it as
        // early as a bootstrap file.
        let shared_address = || {
            let address = environment.get("spring.cloud.nacos.server-addr")?;
            let is_early = relaxed_name(&address.origin.to_string()).contains("bootstrap");
            (is_early && self.prefix == "spring.cloud.nacos.config").then_some(address)
        };
        Some(found.next().or_else(shared_address)?.origin)
    }
}

fn is_false(key: &str, environment: &Environment) -> bool {
    let resolved = environment
        .get(key)
        .and_then(|flag| placeholders::resolve(&flag, environment).ok());
    resolved.and_then(|flag| convert::boolean(&flag.text)) == Some(false)
}
