//! Asks the real scheduler where each waiting pod may go.
//!
//! A scheduler extender is sent exactly the nodes that passed every built-in filter. Ours records
//! them and refuses them all, so that nothing is bound and every pod meets the same cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::control_plane::ControlPlane;
use crate::fixtures::qualified_name;
use crate::wait::{DEADLINE, wait_for};

/// The scheduler's answer for one pod.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    /// The nodes that every filter accepted.
    pub feasible_nodes: BTreeSet<String>,
    /// Why the others were refused, in the scheduler's words.
    pub message: String,
}

/// Verdicts by `NAMESPACE/POD`.
pub type Verdicts = BTreeMap<String, Verdict>;

impl ControlPlane {
    /// Runs a scheduler until it has judged every waiting pod. None may have been judged before.
    pub fn ask_scheduler(&mut self) -> Result<Verdicts> {
        let extender = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        extender.set_nonblocking(true)?;
        self.start_scheduler_with(json!({
            "percentageOfNodesToScore": 100,
            "extenders": [{
                "urlPrefix": format!("http://{}", extender.local_addr()?),
                "filterVerb": "filter",
                "nodeCacheCapable": true,
                "httpTimeout": format!("{}s", DEADLINE.as_secs()),
            }],
        }))?;

        let mut feasible = BTreeMap::new();
        let messages = wait_for("the scheduler to judge every pod", || {
            while let Some(call) = next_call(&extender)? {
                let (pod, nodes) = refuse(&call)?;
                feasible.insert(pod, nodes);
            }
            self.refusals()
        })?;
        self.stop_scheduler();

        let verdict = |(pod, message): (String, String)| {
            let feasible_nodes = feasible.remove(&pod).unwrap_or_default();
            (pod, Verdict { feasible_nodes, message })
        };
        Ok(messages.into_iter().map(verdict).collect())
    }

    /// The message on each waiting pod, once all have one.
    fn refusals(&self) -> Result<Option<BTreeMap<String, String>>> {
        let list = self.request("GET", "/api/v1/pods?fieldSelector=spec.nodeName%3D", None)?;
        let refusal = |pod: &Value| {
            let message = pod["status"]["conditions"][0]["message"].as_str()?;
            Some((qualified_name(&pod["metadata"]), message.to_owned()))
        };
        Ok(list["items"].as_array().into_iter().flatten().map(refusal).collect())
    }
}

/// The next connection, or `None` once the scheduler has paused.
fn next_call(extender: &TcpListener) -> io::Result<Option<TcpStream>> {
    for _ in 0..200 {
        match extender.accept() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                sleep(Duration::from_millis(1));
            }
            accepted => return accepted.map(|(stream, _)| Some(stream)),
        }
    }
    Ok(None)
}

/// Answers one filter call, and returns the pod and the nodes that it named.
fn refuse(mut stream: &TcpStream) -> Result<(String, BTreeSet<String>)> {
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(DEADLINE))?;
    let mut reader = BufReader::new(stream);
    let headers = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = headers.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let length = length.last().context("the scheduler's call has no length")?;
    let mut call: Value = serde_json::from_reader(reader.take(length))?;

    let nodes: BTreeSet<String> = serde_json::from_value(call["NodeNames"].take())?;
    let refused: Value = nodes.iter().map(|node| (node, "node(s) were feasible")).collect();
    let reply = json!({"NodeNames": [], "FailedAndUnresolvableNodes": refused});
    stream.write_all(format!("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{reply}").as_bytes())?;
    Ok((qualified_name(&call["Pod"]["metadata"]), nodes))
}
