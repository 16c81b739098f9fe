//! A `postgres:18` container for one run.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;
use std::{env, fs, process};

use anyhow::{Context, Result, anyhow, ensure};
use bollard::Docker;
use bollard::models::{ContainerCreateBody, HostConfig, PortBinding};
use bollard::query_parameters::{InspectImageOptions, ListContainersOptionsBuilder};
use indicatif::ProgressBar;
use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::{Pid, gethostname};
use task_postgres::ConnectOptions;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::container::{self, Container};
use super::{block_until_done, image};

const IMAGE: &str = "postgres:18";
const PORT: &str = "5432/tcp";
const DEFAULT_SOCKET: &str = "/var/run/docker.sock";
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
    let no_options = None::<InspectImageOptions>;
    let inspection = with_deadline(async { Ok(engine.inspect_image(IMAGE, no_options).await?) });
    if inspection.await.is_err() {
        let spinner = ProgressBar::new_spinner().with_message("pulling postgres:18");
        spinner.enable_steady_tick(2 * POLL);
        image::pull(&engine, IMAGE).await.map_err(|error| {
            anyhow!(
                "cannot pull postgres:18: {error}\n\
                 Check the engine's network, or use `--database embedded`."
            )
        })?;
    }
    // A signal must not cancel this: until the engine answers with the container's id, there is no
    // way to remove the container.
    let container = block_until_done(with_deadline(Container::start(engine, request)))
        .context("cannot start a postgres:18 container")?;
    let address = with_deadline(wait_until_ready(&container, &password))
        .await
        .context("the postgres:18 container did not become reachable on 127.0.0.1")?;
    Ok((container, address))
}

async fn with_deadline<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = timeout(STEP_DEADLINE, work).await;
    outcome.map_err(|_| anyhow!("timed out after {STEP_DEADLINE:?}"))?
}

async fn reach_engine() -> Result<Docker> {
    let ping = async {
        let engine = Docker::connect_with_host(&engine_address())?;
        anyhow::Ok(engine.negotiate_version().await?)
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

/// `DOCKER_HOST`, or else the first socket that exists among those of the system's engine, Docker
/// Desktop and a rootless engine.
fn engine_address() -> String {
    env::var("DOCKER_HOST").unwrap_or_else(|_| {
        let under = |variable, path| Some(Path::new(&env::var_os(variable)?).join(path));
        let sockets = [
            Some(DEFAULT_SOCKET.into()),
            under("XDG_RUNTIME_DIR", ".docker/run/docker.sock"),
            under("HOME", ".docker/run/docker.sock"),
            under("HOME", ".docker/desktop/docker.sock"),
            under("XDG_RUNTIME_DIR", "docker.sock"),
        ];
        let socket = sockets.into_iter().flatten().find(|socket| socket.exists());
        format!(
            "unix://{}",
            socket.unwrap_or(DEFAULT_SOCKET.into()).display()
        )
    })
}

fn request(password: &str, machine: String) -> ContainerCreateBody {
    let free_port_on_loopback = PortBinding {
        host_ip: Some("127.0.0.1".into()),
        host_port: None,
    };
    ContainerCreateBody {
        image: Some(IMAGE.into()),
        cmd: Some(["postgres", "-c", "fsync=off"].map(String::from).into()),
        env: Some(vec![
            format!("POSTGRES_PASSWORD={password}"),
            "POSTGRES_INITDB_ARGS=--no-sync".into(),
        ]),
        labels: Some(HashMap::from([
            (MACHINE_LABEL.into(), machine),
            (PID_LABEL.into(), process::id().to_string()),
        ])),
        exposed_ports: Some(vec![PORT.into()]),
        host_config: Some(HostConfig {
            port_bindings: Some([(PORT.into(), Some(vec![free_port_on_loopback]))].into()),
            ..HostConfig::default()
        }),
        ..ContainerCreateBody::default()
    }
}

/// The image logs "ready" for a temporary server too, but that one does not listen on TCP.
async fn wait_until_ready(container: &Container, password: &str) -> Result<String> {
    let port = container.host_port(PORT).await?;
    let url = format!(
        "postgres://postgres:{password}@127.0.0.1:{port}/postgres?sslmode=disable&use_environment=false"
    );
    let options = ConnectOptions::parse(&url)?;
    while options.connect().await.is_err() {
        ensure!(
            container.is_running().await?,
            "it stopped, saying:\n{}",
            container.stderr().await?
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
    for found in engine.list_containers(Some(ours)).await? {
        let labels = found.labels.unwrap_or_default();
        let owner = labels.get(PID_LABEL).and_then(|pid| pid.parse().ok());
        let is_dead = |pid| kill(Pid::from_raw(pid), None) == Err(Errno::ESRCH);
        if let Some(id) = found.id.filter(|_| owner.is_some_and(is_dead)) {
            // Another run may be sweeping the same container.
            if let Err(error) = container::remove(engine, &id).await {
                tracing::debug!("did not remove the container {id}: {error}");
            }
        }
    }
    Ok(())
}
