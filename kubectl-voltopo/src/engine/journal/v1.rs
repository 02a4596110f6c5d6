//! Entries of version 1, which had one list of stages for every kind of step.

use serde::Deserialize;
use serde_json::{Value, json};
use voltopo::plan::fixes::Step;
use voltopo::procedure::{ObjectVersion, Record, State, volume};

#[derive(Deserialize)]
struct Write {
    step: Step,
    stage: Stage,
    original: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Stage {
    Begun,
    Deleting,
    Created,
    Made,
    Abandoned,
}

/// The same entry in version 2.
pub(super) fn migrate(mut entry: Value) -> serde_json::Result<Value> {
    let writes = Vec::<Write>::deserialize(&entry["writes"])?;
    let records: Vec<Record> = writes.into_iter().map(Write::into_record).collect();
    json_patch::merge(&mut entry, &json!({"version": 2, "user": "", "revision": 0}));
    entry["writes"] = json!(records);
    Ok(entry)
}

impl Write {
    fn into_record(self) -> Record {
        let mut record = Record::new(&self.step, self.original);
        match self.stage {
            Stage::Begun => {}
            Stage::Deleting => {
                record.retiring(ObjectVersion::of(&record.original).resource_version)
            }
            Stage::Created => record.state = State::Volume(volume::State::Settling { uid: None }),
            Stage::Made => record.state = State::Made,
            Stage::Abandoned => record.state = State::Abandoned,
        }
        record
    }
}
