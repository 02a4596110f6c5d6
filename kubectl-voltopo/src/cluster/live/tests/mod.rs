//! The live source against real control planes, and against a script for the faults they cannot show.

mod encodings;
mod faults;
mod permissions;
mod saved;
mod watching;

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use clap::Parser;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use voltopo::Snapshot;
use voltopo::objects::Resource;

use crate::cluster::connection::{Connection, ConnectionArgs};

/// A connection for tests that block.
struct Client {
    connection: Connection,
    runtime: Runtime,
}

impl Client {
    fn open(kubeconfig: &Path, flags: &[&str]) -> Result<Self> {
        #[derive(Parser)]
        struct Cli {
            #[command(flatten)]
            connection: ConnectionArgs,
        }

        let words = ["voltopo", "--kubeconfig"].map(OsStr::new).into_iter();
        let words = words.chain([kubeconfig.as_os_str()]).chain(flags.iter().map(OsStr::new));
        let runtime = Runtime::new()?;
        let connection = runtime.block_on(Connection::open(&Cli::parse_from(words).connection))?;
        Ok(Self { connection, runtime })
    }

    fn read(&self, namespace: Option<&str>) -> Result<Snapshot, super::Error> {
        self.runtime.block_on(super::read(&self.lister(namespace), Timestamp::MIN))
    }

    fn lister(&self, namespace: Option<&str>) -> super::Lister {
        let namespace = namespace.map(Into::into);
        super::Lister::new(&self.connection, namespace.as_ref(), &"kube-system".into())
    }
}

fn pod(namespace: &str, name: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": name},
        "spec": {"containers": [{"name": "app", "image": "app"}]},
    })
}

fn pod_names(snapshot: &Snapshot) -> Vec<&str> {
    snapshot.objects.pods.iter().map(|pod| pod.name().as_str()).collect()
}

const NODE_POOLS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nodepools.karpenter.sh}
spec:
  group: karpenter.sh
  scope: Cluster
  names: {kind: NodePool, plural: nodepools}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: good}}
---
{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: bad}, spec: {template: 7}}
";
