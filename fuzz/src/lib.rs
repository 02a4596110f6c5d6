//! What the fuzz targets share.

use std::sync::LazyLock;

use jiff::Timestamp;
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};
use voltopo::Snapshot;
use voltopo::objects::{Object, Resource};
use voltopo_agent::Host;

/// A folder that plays a node's root, and a runtime for the agent's code.
pub struct Node {
    pub root: TempDir,
    pub host: Host,
    pub runtime: Runtime,
}

pub static NODE: LazyLock<Node> = LazyLock::new(|| {
    let root = tempfile::tempdir().unwrap();
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    Node { host: Host::at(root.path()).unwrap(), root, runtime }
});

/// Reads a file. Whatever it holds must survive being saved, and a refusal must be one plain line.
pub fn read(bytes: &[u8]) -> Result<Snapshot, String> {
    let outcome = voltopo_input::files::parse("file", bytes, Timestamp::UNIX_EPOCH);
    let outcome = outcome.map_err(|error| error.to_string());
    match &outcome {
        Ok(snapshot) => snapshot.objects.iter().for_each(|object| assert_survives(&object)),
        Err(message) => assert!(!message.contains(char::is_control), "{message:?}"),
    }
    outcome
}

/// An object decodes to itself from the JSON that a snapshot has of it.
pub fn assert_survives(object: &Object) {
    let json = serde_json::to_string(object).unwrap();
    let decoded = object.kind().decode(&mut serde_json::Deserializer::from_str(&json));
    assert_eq!(decoded.as_ref().ok(), Some(object), "{json}");
}
