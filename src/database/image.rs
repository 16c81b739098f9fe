//! Pulls the Docker image, and gives up if the pull stalls.

use std::env;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Result, bail};
use bollard::Docker;
use bollard::auth::DockerCredentials;
use bollard::query_parameters::CreateImageOptionsBuilder;
use docker_credential::DockerCredential;
use futures_util::{Stream, TryStreamExt};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

/// The engine reports each part of a layer that it downloads or unpacks, so silence means a stall.
const MAX_SILENCE: Duration = Duration::from_secs(60);
const REGISTRY: &str = "index.docker.io";

pub(super) async fn pull(engine: &Docker, image: &str) -> Result<()> {
    let options = CreateImageOptionsBuilder::new().from_image(image);
    let options = options.platform(&platform()).build();
    // A credential helper is another program, which may wait for a locked keyring.
    let login = timeout(MAX_SILENCE, spawn_blocking(credentials)).await;
    let login = login.ok().and_then(Result::ok).flatten();
    follow(engine.create_image(Some(options), None, login), MAX_SILENCE).await
}

/// Empty means the engine's own platform.
pub(super) fn platform() -> String {
    env::var("DOCKER_DEFAULT_PLATFORM").unwrap_or_default()
}

/// A logged-in user has a higher limit on pulls.
fn credentials() -> Option<DockerCredentials> {
    let found = match env::var("DOCKER_AUTH_CONFIG") {
        Ok(config) => docker_credential::get_credential_from_reader(config.as_bytes(), REGISTRY),
        Err(_) => docker_credential::get_credential(REGISTRY),
    };
    let (username, password, identitytoken) = match found.ok()? {
        DockerCredential::IdentityToken(token) => (None, None, Some(token)),
        DockerCredential::UsernamePassword(name, password) => (Some(name), Some(password), None),
    };
    Some(DockerCredentials {
        username,
        password,
        identitytoken,
        serveraddress: Some(REGISTRY.into()),
        ..DockerCredentials::default()
    })
}

/// Waits for the last report, for as long as reports keep coming.
async fn follow<T, E>(
    reports: impl Stream<Item = Result<T, E>>,
    max_silence: Duration,
) -> Result<()>
where
    anyhow::Error: From<E>,
{
    let mut reports = pin!(reports);
    loop {
        let Ok(report) = timeout(max_silence, reports.try_next()).await else {
            bail!("the engine reported no progress for {max_silence:?}");
        };
        if report?.is_none() {
            return Ok(());
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{StreamExt, stream};
    use tokio::time::{Instant, sleep_until};

    use super::*;

    /// Each report's timer is due before the deadline's, so the machine's speed does not matter.
    #[tokio::test]
    async fn a_slow_pull_goes_on_and_a_stalled_one_ends() {
        let (began, gap) = (Instant::now(), Duration::from_millis(5));
        let report = async |number| {
            sleep_until(began + gap * number).await;
            anyhow::Ok(())
        };
        let slow = || stream::iter(0..20).then(report);
        follow(slow(), gap * 4).await.unwrap();
        let stalled = follow(slow().chain(stream::pending()), gap * 4).await;
        assert!(stalled.unwrap_err().to_string().contains("no progress"));
    }
}
