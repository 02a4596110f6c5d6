//! Makes a class again once it has been deleted.

use serde_json::{Value, json};

use super::journal::{Stage, Write};
use super::run::Turn;
use super::{Direction, Error, Run, api};

/// Looks at the class, and takes the one action that its state calls for.
pub(super) async fn turn(
    run: &mut Run<'_>,
    write: &Write,
    patch: &Value,
    direction: Direction,
) -> Result<Turn, Error> {
    let (object, original) = (&write.step.object, &write.original);
    match run.api.find(object).await? {
        None if write.stage == Stage::Deleting => {
            let (patch, what, stage) = match direction {
                Direction::Forward => (patch, write.step.summary.clone(), Stage::Made),
                Direction::Back => (&json!({}), format!("put {object} back"), Stage::Abandoned),
            };
            let created = run.api.create(object, &api::manifest(original, patch)).await?;
            run.wrote(object, &created, &what).await;
            Ok(Turn::End(stage))
        }
        Some(class) if api::is_terminating(&class) && write.stage == Stage::Deleting => {
            Ok(Turn::Await(format!("{object} to go")))
        }
        Some(class) if api::shows(&class, patch) => Ok(Turn::End(Stage::Made)),
        _ => Ok(Turn::End(Stage::Abandoned)),
    }
}
