//! A `postgres:18` container for one run.

use std::collections::HashMap;
use std::time::Duration;
use std::{env, fs, process};

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;
use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::{Pid, gethostname};
use task_postgres::ConnectOptions;
use testcontainers::bollard::Docker;
use testcontainers::bollard::models::{HostConfig, PortBinding};
use testcontainers::bollard::query_parameters::{
    InspectImageOptions, ListContainersOptionsBuilder, RemoveContainerOptionsBuilder,
};
use testcontainers::core::IntoContainerPort;
use testcontainers::core::client::docker_client_instance;
use testcontainers::runners::AsyncRunner;
use testcontainers::{ContainerAsync, ContainerRequest, GenericImage, ImageExt};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::{block_until_done, image};

/// Dropping it removes the container.
pub(super) type Container = ContainerAsync<GenericImage>;

const MACHINE_LABEL: &str = "chapter31.machine";
const PID_LABEL: &str = "chapter31.pid";
const PING_DEADLINE: Duration = Duration::from_secs(5);
const STEP_DEADLINE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(50);

pub(super) async fn start() -> Result<(Container, String)> {
    let engine = reach_engine().await?;
    let machine = machine();
    if let Err(error) = with_deadline(remove_orphans(&engine, &machine)).await {
        tracing::warn!("cannot remove the containers of dead runs: {error:#}");
    }

    let password = Uuid::new_v4().simple().to_string();
    let request = request(&password, machine);
    let (image, no_options) = (request.descriptor(), None::<InspectImageOptions>);
    let inspection = with_deadline(async { Ok(engine.inspect_image(&image, no_options).await?) });
    if inspection.await.is_err() {
        let spinner = ProgressBar::new_spinner().with_message("pulling postgres:18");
        spinner.enable_steady_tick(2 * POLL);
        image::pull(&engine, &image).await.map_err(|error| {
            anyhow!(
                "cannot pull postgres:18: {error}\n\
                 Check the engine's network, or use `--database embedded`."
            )
        })?;
    }
    // A signal must not cancel this: until the engine answers with the container's id, there is no
    // way to remove the container.
    let container = block_until_done(with_deadline(async { Ok(request.start().await?) }))
        .context("cannot start a postgres:18 container")?;
    let address = with_deadline(wait_until_ready(&container, &password))
        .await
        .context("the postgres:18 container did not become reachable on 127.0.0.1")?;
    Ok((container, address))
}

pub(super) async fn remove(container: Container) -> Result<()> {
    let context = format!("cannot remove the container {}", container.id());
    container.rm().await.context(context)
}

async fn with_deadline<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = timeout(STEP_DEADLINE, work).await;
    outcome.map_err(|_| anyhow!("timed out after {STEP_DEADLINE:?}"))?
}

async fn reach_engine() -> Result<Docker> {
    let ping = async {
        let engine = docker_client_instance().await?;
        engine.ping().await?;
        anyhow::Ok(engine)
    };
    let cause = match timeout(PING_DEADLINE, ping).await {
        Ok(Ok(engine)) => return Ok(engine),
        Ok(Err(error)) => error.root_cause().to_string(),
        Err(_) => format!("no answer in {PING_DEADLINE:?}"),
    };
    let place = match env::var_os("DOCKER_HOST") {
        Some(_) => "DOCKER_HOST",
        None => "the default socket",
    };
    Err(anyhow!(
        "cannot reach a Docker engine at {place}: {cause}\n\
         Start Docker and check that this user may use it, or use `--database embedded`."
    ))
}

fn request(password: &str, machine: String) -> ContainerRequest<GenericImage> {
    GenericImage::new("postgres", "18")
        .with_exposed_port(5432.tcp())
        .with_env_var("POSTGRES_PASSWORD", password)
        .with_env_var("POSTGRES_INITDB_ARGS", "--no-sync")
        .with_cmd(["postgres", "-c", "fsync=off"])
        .with_label(MACHINE_LABEL, machine)
        .with_label(PID_LABEL, process::id().to_string())
        .with_host_config_modifier(publish_on_loopback)
}

/// testcontainers would publish on every interface.
fn publish_on_loopback(host: &mut HostConfig) {
    let binding = PortBinding {
        host_ip: Some("127.0.0.1".into()),
        host_port: None,
    };
    host.publish_all_ports = Some(false);
    host.port_bindings = Some([("5432/tcp".into(), Some(vec![binding]))].into());
}

/// The image logs "ready" for a temporary server too, but that one does not listen on TCP.
async fn wait_until_ready(container: &Container, password: &str) -> Result<String> {
    let port = container.get_host_port_ipv4(5432).await?;
    let url = format!(
        "postgres://postgres:{password}@127.0.0.1:{port}/postgres?sslmode=disable&use_environment=false"
    );
    let options = ConnectOptions::parse(&url)?;
    while options.connect().await.is_err() {
        ensure!(
            container.is_running().await?,
            "it stopped, saying:\n{}",
            String::from_utf8_lossy(&container.stderr_to_vec().await?)
        );
        sleep(POLL).await;
    }
    Ok(url)
}

/// Names this host and pid namespace. Several of those can share one engine, and the pid in a
/// container's label can be checked only from the namespace that wrote it.
fn machine() -> String {
    let host = gethostname().unwrap_or_default();
    let namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!("{}/{}", host.display(), namespace.display())
}

/// Removes the containers of this machine's runs that were killed before they could tidy up.
async fn remove_orphans(engine: &Docker, machine: &str) -> Result<()> {
    let filters = HashMap::from([("label", vec![format!("{MACHINE_LABEL}={machine}")])]);
    let ours = ListContainersOptionsBuilder::new().all(true);
    let ours = ours.filters(&filters).build();
    for container in engine.list_containers(Some(ours)).await? {
        let labels = container.labels.unwrap_or_default();
        let owner = labels.get(PID_LABEL).and_then(|pid| pid.parse().ok());
        let is_dead = |pid| kill(Pid::from_raw(pid), None) == Err(Errno::ESRCH);
        if let Some(id) = container.id.filter(|_| owner.is_some_and(is_dead)) {
            let with_volume = RemoveContainerOptionsBuilder::new().force(true).v(true);
            // Another run may be sweeping the same container.
            if let Err(error) = engine
                .remove_container(&id, Some(with_volume.build()))
                .await
            {
                tracing::debug!("did not remove the container {id}: {error}");
            }
        }
    }
    Ok(())
}
