//! Whatever keeps the server running during a run.

use anyhow::Result;
use task_postgres::ConnectOptions;
use throwaway_postgres::Server;

use super::{Choice, external};

pub(super) enum Provider {
    Embedded(Server),
    #[cfg(feature = "docker")]
    Docker(Box<super::docker::Container>),
    SomeoneElse,
}

impl Provider {
    pub(super) async fn start(choice: &Choice) -> Result<(Self, ConnectOptions)> {
        match choice {
            Choice::Embedded => {
                let server = Server::start().await?;
                let options = ConnectOptions::parse(&server.connection_string())?;
                Ok((Self::Embedded(server), options))
            }
            #[cfg(feature = "docker")]
            Choice::Docker => {
                let (container, options) = Box::pin(super::docker::start()).await?;
                Ok((Self::Docker(Box::new(container)), options))
            }
            #[cfg(not(feature = "docker"))]
            Choice::Docker => anyhow::bail!(
                "this build has no Docker support\n\
                 Build with `--features docker`, or use `--database compose`."
            ),
            Choice::Compose => Ok((Self::SomeoneElse, external::parse(external::COMPOSE_URL)?)),
            Choice::External(text) => Ok((Self::SomeoneElse, external::parse(text)?)),
        }
    }

    pub(super) fn outlives_run(&self) -> bool {
        matches!(self, Self::SomeoneElse)
    }

    pub(super) async fn stop(self) -> Result<()> {
        match self {
            Self::Embedded(server) => Ok(server.stop().await?),
            #[cfg(feature = "docker")]
            Self::Docker(container) => super::docker::remove(*container).await,
            Self::SomeoneElse => Ok(()),
        }
    }
}
