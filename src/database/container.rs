//! A Docker container that is removed when its owner is done with it.

use std::mem;

use anyhow::{Context, Result};
use bollard::Docker;
use bollard::models::ContainerCreateBody;
use bollard::query_parameters::{
    CreateContainerOptionsBuilder, LogsOptionsBuilder, RemoveContainerOptionsBuilder,
};
use futures_util::TryStreamExt;

use super::{block_until_done, image};

/// Dropping it removes the container too, but blocks.
pub(super) struct Container {
    engine: Docker,
    /// Empty once the container has been removed.
    id: String,
}

impl Container {
    pub(super) async fn start(engine: Docker, request: ContainerCreateBody) -> Result<Self> {
        let options = CreateContainerOptionsBuilder::new().platform(&image::platform());
        let id = engine
            .create_container(Some(options.build()), request)
            .await?
            .id;
        // From here on, a failure drops the container and so removes it.
        let container = Self { engine, id };
        container
            .engine
            .start_container(&container.id, None)
            .await?;
        Ok(container)
    }

    /// The host's port on which the engine published `port`, which is written like `5432/tcp`.
    pub(super) async fn host_port(&self, port: &str) -> Result<String> {
        let details = self.engine.inspect_container(&self.id, None).await?;
        let published = || {
            details
                .network_settings?
                .ports?
                .remove(port)??
                .pop()?
                .host_port
        };
        published().with_context(|| format!("the engine did not publish {port}"))
    }

    pub(super) async fn is_running(&self) -> Result<bool> {
        let details = self.engine.inspect_container(&self.id, None).await?;
        Ok(details.state.and_then(|state| state.running) == Some(true))
    }

    pub(super) async fn stderr(&self) -> Result<String> {
        let options = LogsOptionsBuilder::new().stderr(true).build();
        let chunks = self.engine.logs(&self.id, Some(options));
        Ok(chunks
            .map_ok(|chunk| chunk.to_string())
            .try_collect()
            .await?)
    }

    pub(super) async fn remove(mut self) -> Result<()> {
        let removed = remove(&self.engine, &self.id).await;
        // Only now, so that dropping this future in mid-request still removes the container.
        let id = mem::take(&mut self.id);
        removed.with_context(|| format!("cannot remove the container {id}"))
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        if !self.id.is_empty()
            && let Err(error) = block_until_done(remove(&self.engine, &self.id))
        {
            tracing::warn!("cannot remove the container {}: {error}", self.id);
        }
    }
}

/// Stops the container, and removes it with its volume.
pub(super) async fn remove(engine: &Docker, id: &str) -> Result<()> {
    let options = RemoveContainerOptionsBuilder::new().force(true).v(true);
    Ok(engine.remove_container(id, Some(options.build())).await?)
}
