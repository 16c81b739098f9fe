//! Whatever keeps the server running during a run.

use anyhow::Result;
use throwaway_postgres::Server;

use super::{Choice, external};

pub(super) enum Provider {
    Embedded(Server),
    #[cfg(feature = "docker")]
    Docker(Box<super::container::Container>),
    External,
}

impl Provider {
    /// Returns the connection string too.
    pub(super) async fn start(choice: &Choice) -> Result<(Self, String)> {
        match choice {
            Choice::Embedded => {
                let server = Server::start().await?;
                let address = format!("{} use_environment=false", server.connection_string());
                Ok((Self::Embedded(server), address))
            }
            #[cfg(feature = "docker")]
            Choice::Docker => {
                let (container, address) = Box::pin(super::docker::start()).await?;
                Ok((Self::Docker(Box::new(container)), address))
            }
            #[cfg(not(feature = "docker"))]
            Choice::Docker => anyhow::bail!(
                "this build has no Docker support\n\
                 Build with `--features docker`, or use `--database compose`."
            ),
            Choice::Compose => Ok((Self::External, external::COMPOSE_URL.into())),
            Choice::External(text) => Ok((Self::External, text.clone())),
        }
    }

    pub(super) fn outlives_run(&self) -> bool {
        matches!(self, Self::External)
    }

    pub(super) async fn stop(self) -> Result<()> {
        match self {
            Self::Embedded(server) => Ok(server.stop().await?),
            #[cfg(feature = "docker")]
            Self::Docker(container) => container.remove().await,
            Self::External => Ok(()),
        }
    }
}
