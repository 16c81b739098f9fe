//! libpq's `ssl*` parameters, on rustls.
//!
//! [`verify`] checks the server's certificate, with [`certificate`] for those that only libpq would
//! accept. This folder may import `parse`.

mod certificate;
mod verify;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use webpki::{CertRevocationList, OwnedCertRevocationList};

use crate::connect::parse::{Parameters, ParseError};
use certificate::public_key;
use verify::{Roots, Verifier};

/// `sslmode`, from the weakest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(super) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Debug, Clone)]
pub(super) struct Tls {
    pub mode: Mode,
    /// Whether the handshake starts at once, without asking the server if it has TLS.
    pub is_direct: bool,
    sends_name: bool,
    versions: Vec<&'static SupportedProtocolVersion>,
    root_cert: Option<PathBuf>,
    revocation_list: Option<PathBuf>,
    sends_cert: bool,
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
}

impl Tls {
    pub fn new(parameters: &Parameters) -> Result<Self, ParseError> {
        let negotiations = [("postgres", false), ("direct", true)];
        let is_direct = parameters.choice("sslnegotiation", "postgres or direct", &negotiations)?;
        let is_direct = is_direct.unwrap_or(false);
        let mode = mode(parameters, is_direct)?;
        if mode >= Mode::Require {
            parameters.refuse("sslcrldir")?;
        }
        let sends_cert = parameters.choice(
            "sslcertmode",
            "disable or allow, as require is not supported",
            &[("disable", false), ("allow", true)],
        )?;
        let path = |name| parameters.get(name).map(PathBuf::from);
        Ok(Self {
            mode,
            is_direct,
            sends_name: parameters.flag("sslsni")?.unwrap_or(true),
            versions: versions(parameters)?,
            root_cert: path("sslrootcert"),
            revocation_list: path("sslcrl"),
            sends_cert: sends_cert.unwrap_or(true),
            cert: path("sslcert"),
            key: path("sslkey"),
        })
    }

    /// Reads the files afresh, so that they can be rotated.
    pub fn client_config(&self) -> Result<ClientConfig, String> {
        let provider = crypto::aws_lc_rs::default_provider();
        let identity = self.identity(&provider)?;
        let verifier = Verifier {
            roots: self.roots()?,
            checks_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_protocol_versions(&self.versions)
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match identity {
            Some(identity) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        config.enable_sni = self.sends_name;
        Ok(config)
    }

    fn roots(&self) -> Result<Option<Roots>, String> {
        if self.mode < Mode::Require {
            return Ok(None);
        }
        let certificates = match self.root_cert.clone().or_else(|| default_file("root.crt")) {
            Some(file) if file == Path::new("system") => {
                rustls_native_certs::load_native_certs().certs
            }
            Some(file) => read_pem("sslrootcert", &file)?,
            None if self.mode == Mode::Require => return Ok(None),
            None => {
                return Err("no root certificate to verify the server with: give \
                     sslrootcert=FILE or sslrootcert=system, or create ~/.postgresql/root.crt"
                    .to_owned());
            }
        };
        Roots::new(certificates, self.revocation_lists()?).map(Some)
    }

    fn revocation_lists(&self) -> Result<Vec<CertRevocationList<'static>>, String> {
        let Some(file) = self
            .revocation_list
            .clone()
            .or_else(|| default_file("root.crl"))
        else {
            return Ok(Vec::new());
        };
        let parse = |list: CertificateRevocationListDer<'_>| {
            let list = OwnedCertRevocationList::from_der(&list);
            list.map(Into::into)
                .map_err(|error| unreadable("sslcrl", &file, error))
        };
        read_pem("sslcrl", &file)?.into_iter().map(parse).collect()
    }

    /// The client's certificate and key. As in libpq, a certificate file that is absent means none.
    fn identity(&self, provider: &CryptoProvider) -> Result<Option<CertifiedKey>, String> {
        let file = self.cert.clone().or_else(|| default_file("postgresql.crt"));
        let Some(file) = file.filter(|file| self.sends_cert && !is_absent(file)) else {
            return Ok(None);
        };
        let chain: Vec<CertificateDer<'_>> = read_pem("sslcert", &file)?;
        let key_file = self.key.clone().or_else(|| default_file("postgresql.key"));
        let key_file = key_file.ok_or("sslcert needs sslkey, or ~/.postgresql/postgresql.key")?;
        let bytes = fs::read(&key_file).map_err(|error| unreadable("sslkey", &key_file, error))?;
        // pgjdbc's keys are DER.
        let key = PrivateKeyDer::from_pem_slice(&bytes).or_else(|_| PrivateKeyDer::try_from(bytes));
        let key = key
            .ok()
            .and_then(|key| provider.key_provider.load_private_key(key).ok());
        let expected = "expected an RSA, ECDSA or Ed25519 key that is not encrypted";
        let key = key.ok_or_else(|| unreadable("sslkey", &key_file, expected))?;
        let certified =
            public_key(&chain[0]).map_err(|error| unreadable("sslcert", &file, error))?;
        if key.public_key().is_some_and(|own| own != certified) {
            return Err(format!(
                "sslkey {} is not the key of sslcert {}",
                key_file.display(),
                file.display()
            ));
        }
        Ok(Some(CertifiedKey::new(chain, key)))
    }
}

fn mode(parameters: &Parameters, is_direct: bool) -> Result<Mode, ParseError> {
    let given = parameters.choice(
        "sslmode",
        "disable, allow, prefer, require, verify-ca or verify-full",
        &[
            ("disable", Mode::Disable),
            ("allow", Mode::Allow),
            ("prefer", Mode::Prefer),
            ("require", Mode::Require),
            ("verify-ca", Mode::VerifyCa),
            ("verify-full", Mode::VerifyFull),
        ],
    )?;
    let (weakest, expected) = if parameters.get("sslrootcert") == Some("system") {
        // Anybody can get a certificate from a public authority, so it proves nothing unless the
        // host name is checked too.
        (Mode::VerifyFull, "verify-full with sslrootcert=system")
    } else if is_direct {
        (
            Mode::Require,
            "require or stricter with sslnegotiation=direct",
        )
    } else {
        return Ok(given.unwrap_or(Mode::Prefer));
    };
    match given {
        Some(mode) if mode < weakest => Err(parameters.invalid("sslmode", expected)),
        given => Ok(given.unwrap_or(weakest)),
    }
}

fn versions(parameters: &Parameters) -> Result<Vec<&'static SupportedProtocolVersion>, ParseError> {
    let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let bound = |name| parameters.choice(name, "TLSv1.2 or TLSv1.3", &minors);
    let (min, max) = (
        bound("ssl_min_protocol_version")?,
        bound("ssl_max_protocol_version")?,
    );
    let range = min.unwrap_or(2)..=max.unwrap_or(3);
    let supported = [(3, &TLS13), (2, &TLS12)].into_iter();
    let versions: Vec<_> = supported
        .filter_map(|(minor, version)| range.contains(&minor).then_some(version))
        .collect();
    if versions.is_empty() {
        let expected = "TLSv1.2 or TLSv1.3, and no less than the minimum";
        return Err(parameters.invalid("ssl_max_protocol_version", expected));
    }
    Ok(versions)
}

fn default_file(name: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(".postgresql").join(name)).filter(|file| file.exists())
}

fn is_absent(file: &Path) -> bool {
    file.metadata()
        .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// Reads every PEM section of type `T`. A file with none is an error.
fn read_pem<T: PemObject>(parameter: &str, file: &Path) -> Result<Vec<T>, String> {
    match T::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(items) if items.is_empty() => Err(unreadable(
            parameter,
            file,
            "it has no PEM section of that kind",
        )),
        items => items.map_err(|error| unreadable(parameter, file, error)),
    }
}

fn unreadable(parameter: &str, file: &Path, cause: impl std::fmt::Display) -> String {
    format!("cannot read {parameter} {}: {cause}", file.display())
}
