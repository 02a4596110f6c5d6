//! The streams to one claim's helpers, kept for as long as those live.

use futures::future::{OptionFuture, try_join};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::time::timeout;
use voltopo::procedure::moves::manifests::{CONTAINER, INSTALL, OWN_PROGRAM};
use voltopo::procedure::moves::{Helper, Helpers};
use voltopo_mover::protocol::{RELAY, SILENCE, STEERING, Stream};
use voltopo_mover::steering::{Line, Steering};

use super::{Error, program};
use crate::engine;
use crate::engine::api::Api;

const PIECE: usize = 256 << 10;

pub struct Crew {
    pub steering: Steering,
    helpers: Helpers,
}

/// The way into a move's helpers.
#[derive(Clone, Copy)]
pub struct Door<'a> {
    pub api: &'a Api,
    pub has_own_image: bool,
}

impl Crew {
    pub async fn gather(door: Door<'_>, helpers: &Helpers) -> Result<Self, engine::Error> {
        let sender = door.line_if_any(helpers.source.as_ref());
        let (sender, receiver) = try_join(sender, door.line(&helpers.target)).await?;
        Ok(Self { steering: Steering::new(sender, receiver), helpers: helpers.clone() })
    }

    /// Connects anew to a helper that is another pod now, or whose stream has broken.
    pub async fn mend(&mut self, door: Door<'_>, helpers: &Helpers) -> Result<(), engine::Error> {
        let Steering { sender, receiver, .. } = &mut self.steering;
        if receiver.is_broken() || self.helpers.target != helpers.target {
            *receiver = door.line(&helpers.target).await?;
        }
        if sender.as_ref().is_some_and(Line::is_broken) || self.helpers.source != helpers.source {
            *sender = door.line_if_any(helpers.source.as_ref()).await?;
        }
        self.helpers.clone_from(helpers);
        Ok(())
    }

    pub async fn relay(&mut self, door: Door<'_>) -> Result<(), engine::Error> {
        let Some(source) = &self.helpers.source else { return Ok(()) };
        let (sender, receiver) =
            try_join(door.open(source, RELAY), door.open(&self.helpers.target, RELAY)).await?;
        self.steering.relay(sender, receiver);
        Ok(())
    }
}

impl Door<'_> {
    async fn line_if_any(self, helper: Option<&Helper>) -> Result<Option<Line>, engine::Error> {
        OptionFuture::from(helper.map(|helper| self.line(helper))).await.transpose()
    }

    async fn line(self, helper: &Helper) -> Result<Line, engine::Error> {
        Ok(Line::open(self.open(helper, STEERING).await?).await.map_err(Error::from)?)
    }

    /// A stream to one of a helper's sockets. It is first sent the program, if it needs that.
    async fn open(self, helper: &Helper, socket: &str) -> Result<Box<dyn Stream>, engine::Error> {
        if self.has_own_image {
            return self.exec(helper, &[OWN_PROGRAM, "mover", "connect", socket]).await;
        }
        let archive =
            program::archive().await.map_err(|it| Error::Unpacked(it.to_string().into()))?;
        let command = ["sh", "-c", INSTALL, "sh", &archive.len().to_string(), "connect", socket];
        let (mut stream, mut answer) =
            (BufReader::new(self.exec(helper, &command).await?), String::new());
        within(helper, stream.read_line(&mut answer)).await?;
        if answer == "needs\n" {
            for piece in archive.chunks(PIECE) {
                within(helper, stream.write_all(piece)).await?;
            }
            within(helper, stream.flush()).await?;
        }
        Ok(Box::new(stream))
    }

    async fn exec(
        self,
        helper: &Helper,
        command: &[&str],
    ) -> Result<Box<dyn Stream>, engine::Error> {
        let command = command.iter().map(ToString::to_string).collect();
        match self.api.connection.exec(&helper.pod, CONTAINER, command).await {
            Ok(stream) => Ok(Box::new(stream)),
            // A pod that is just ending has no container any more, and is then made again.
            Err(error) if error.status() == Some(http::StatusCode::BAD_REQUEST) => {
                Err(broken(helper, error))
            }
            Err(error) => Err(engine::Error::from(error).of_write("run a command in", &helper.pod)),
        }
    }
}

async fn within<T>(
    helper: &Helper,
    step: impl Future<Output = std::io::Result<T>>,
) -> Result<T, engine::Error> {
    timeout(SILENCE, step).await.map_err(|it| broken(helper, it))?.map_err(|it| broken(helper, it))
}

fn broken(helper: &Helper, cause: impl std::fmt::Display) -> engine::Error {
    Error::Broken(format!("{}: {cause}", helper.pod.short()).into()).into()
}
