//! Makes a class again once it has been deleted.

use serde_json::Value;

use super::journal::{Stage, Write};
use super::turn::Turn;
use super::{Direction, Error, Run, raw};

/// Looks at the class, and takes the one action that its state calls for.
pub(super) async fn turn(
    run: &mut Run<'_>,
    write: &Write,
    patch: &Value,
    direction: Direction,
) -> Result<Turn, Error> {
    let (object, original) = (&write.step.object, &write.original);
    let is_deleting = write.stage == Stage::Deleting;
    Ok(match run.api.find(object).await? {
        None if is_deleting => {
            let (patch, what) = direction.successor(&write.step);
            let created = run.api.create(object, &raw::manifest(original, &patch)).await?;
            run.wrote(object, &created, &what).await;
            Turn::End(if direction == Direction::Forward { Stage::Made } else { Stage::Abandoned })
        }
        Some(class) if is_deleting && raw::is_terminating(&class) => Turn::Departing(class),
        Some(class) if raw::shows(&class, patch) => Turn::End(Stage::Made),
        _ => Turn::End(Stage::Abandoned),
    })
}
