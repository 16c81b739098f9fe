//! Installs conda-forge's PostgreSQL from inside the process.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;
use std::{iter, mem, thread};

use indicatif::ProgressBar;
use rattler::install::{IndicatifReporter, Installer};
use rattler::package_cache::PackageCache;
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, ParseStrictness, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackageOverrides, VirtualPackages};
use tracing::subscriber::{NoSubscriber, set_default};

use super::mirror::Mirror;
use super::{MARKER, is_complete};
use crate::background::Cancel;
use crate::cache;
use crate::error::Error;

const PROBE_TIMEOUT: Duration = Duration::from_secs(7);
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Fills `prefix` in place, because its path is written into the installed files.
pub(super) fn install(prefix: &Path, major: u32, cancel: &Cancel) -> Result<(), Error> {
    let unwritable = |cause: io::Error| Error::Cache {
        path: prefix.to_owned(),
        reason: cause.to_string(),
    };
    let mut announced = false;
    let _lock = loop {
        if let Some(lock) = cache::try_lock(prefix).map_err(unwritable)? {
            break lock;
        }
        if !mem::replace(&mut announced, true) {
            announce("waiting for another run to install", major, prefix);
        }
        cancel.check()?;
        thread::sleep(POLL_INTERVAL);
    };
    if is_complete(prefix) {
        return Ok(());
    }
    let mirror = Mirror::chosen()?;
    cache::recreate_empty(prefix).map_err(unwritable)?;
    announce("first run: installing", major, prefix);

    let downloads = prefix.join(".downloads");
    // rattler logs the URLs that it fetches, and a mirror's may hold a token.
    let has_mirror = mirror.is_some();
    let mute_logs = move || has_mirror.then(|| set_default(NoSubscriber::new()));
    let _muted = mute_logs();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .on_thread_start(move || mem::forget(mute_logs()))
        .build()
        .map_err(Error::io("start the installer"))?;
    let describe = |failure: BoxError| match &mirror {
        Some(mirror) => mirror.redact(&causes(&*failure)),
        None => causes(&*failure),
    };
    let outcome = runtime.block_on(async {
        tokio::select! {
            done = download(prefix, major, mirror.as_ref(), &downloads) => done.map_err(|e| Error::Download(describe(e))),
            error = cancellation(cancel) => Err(error),
        }
    });
    // A name lookup cannot be interrupted, so the wait for it needs a bound.
    runtime.shutdown_timeout(Duration::from_secs(1));
    outcome?;

    fs::remove_dir_all(&downloads)
        // These records hold each package's URL, and everyone may read the installation.
        .and_then(|()| fs::remove_dir_all(prefix.join("conda-meta")))
        .and_then(|()| make_world_readable(prefix))
        .and_then(|()| File::create(prefix.join(MARKER)).map(drop))
        .map_err(unwritable)
}

fn announce(activity: &str, major: u32, prefix: &Path) {
    let _ = writeln!(
        io::stderr(),
        "{activity} PostgreSQL {major} into {}",
        prefix.display()
    );
}

async fn cancellation(cancel: &Cancel) -> Error {
    loop {
        if let Err(error) = cancel.check() {
            return error;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

async fn download(
    prefix: &Path,
    major: u32,
    mirror: Option<&Mirror>,
    downloads: &Path,
) -> Result<(), BoxError> {
    let spinner = ProgressBar::new_spinner().with_message("reading conda-forge's index");
    spinner.enable_steady_tick(2 * POLL_INTERVAL);
    let platform = Subdir::current().ok_or("it has no packages for this platform")?;
    let config = ChannelConfig::default_with_root_dir(prefix.to_owned());
    let (channel, headers) = match mirror {
        Some(mirror) => (
            Channel::from_url(mirror.url.clone()),
            mirror.headers.clone(),
        ),
        None => (
            Channel::from_str("conda-forge", &config)?,
            Default::default(),
        ),
    };
    let client = reqwest::Client::builder()
        .user_agent(concat!("throwaway-postgres/", env!("CARGO_PKG_VERSION")))
        .default_headers(headers)
        .no_gzip()
        .read_timeout(READ_TIMEOUT)
        .build()?;
    // rattler retries for a long time when there is no network. One quick request finds that out
    // first. Any HTTP status will do.
    let index = channel.platform_url(platform).join("repodata.json.zst")?;
    client.head(index).timeout(PROBE_TIMEOUT).send().await?;

    let spec = MatchSpec::from_str(&format!("postgresql {major}.*"), ParseStrictness::Strict)?;
    let packages = PackageCache::new(downloads.join("packages"));
    let available = Gateway::builder()
        .with_client(client.clone())
        .with_cache_dir(downloads.join("index"))
        .with_package_cache(packages.clone())
        .finish()
        .query([channel], [platform, Subdir::NoArch], [spec.clone()])
        .recursive(true)
        .await?;
    let machine = VirtualPackages::detect(&VirtualPackageOverrides::default(), None)?;
    let solution = resolvo::Solver.solve(SolverTask {
        specs: vec![spec],
        virtual_packages: machine.into_generic_virtual_packages().collect(),
        ..SolverTask::from_iter(&available.repodata)
    })?;
    spinner.finish_and_clear();

    Installer::new()
        .with_download_client(client)
        .with_package_cache(packages)
        .with_target_platform(platform)
        .with_reporter(IndicatifReporter::builder().clear_when_done(true).finish())
        .install(prefix, solution.records)
        .await?;
    Ok(())
}

fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = iter::successors(Some(error), |error| error.source());
    let messages: Vec<_> = chain.map(ToString::to_string).collect();
    messages.join(": ")
}

/// Lets everyone read the tree and only its owner write, whatever the umask. The top directory is
/// changed last, so nobody can enter before the rest is safe.
fn make_world_readable(path: &Path) -> io::Result<()> {
    let found = path.symlink_metadata()?;
    if found.is_symlink() {
        return Ok(());
    }
    if found.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| make_world_readable(&entry?.path()))?;
    }
    let executable = found.permissions().mode() & 0o100 != 0;
    let mode = if executable { 0o755 } else { 0o644 };
    fs::set_permissions(path, Permissions::from_mode(mode))
}
