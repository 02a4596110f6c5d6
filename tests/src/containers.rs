//! What a container runtime does for a copy's helpers: it runs their real commands, each in a folder
//! of its own, and answers the real server's requests for exec.

use std::collections::HashMap;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::process::Command;
use tokio::runtime::Runtime;
use tokio::sync::Notify;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{Request, Response};

use crate::api::Api;
use crate::binaries::workspace_folder;
use crate::control_plane::ControlPlane;
use crate::fixtures::qualified_name;
use crate::process::Process;
use crate::program::Program;
use crate::proxy::acceptor;

/// Where the image that has voltopo has it.
const OWN_PROGRAM: &str = "/kubectl-voltopo";

pub(crate) struct Containers {
    shared: Arc<Shared>,
    /// That of every node's kubelet.
    pub port: u16,
    _runtime: Runtime,
}

#[derive(Default)]
struct Shared {
    /// By the pod's name, each with its UID.
    running: Mutex<HashMap<String, (Value, Process)>>,
    cut: Notify,
}

impl Containers {
    pub fn start(plane: &ControlPlane) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (listener, tls) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, acceptor(plane)?);
        let (port, shared) = (listener.local_addr()?.port(), Arc::<Shared>::default());
        listener.set_nonblocking(true)?;
        let theirs = Arc::clone(&shared);
        runtime.spawn(async move {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true)?;
                let (handshake, shared) = (tls.accept(stream), Arc::clone(&theirs));
                tokio::spawn(async move { shared.exec(handshake.await?).await });
            }
            anyhow::Ok(())
        });
        Ok(Self { shared, port, _runtime: runtime })
    }

    /// Breaks every exec stream that is open.
    pub fn cut_streams(&self) {
        self.shared.cut.notify_waiters();
    }

    /// Starts a helper, or reports its end. `disk` takes the place of its volume's path.
    pub fn run(
        &self,
        api: &Api,
        pod: &Value,
        disk: &Path,
        address: Option<Ipv4Addr>,
    ) -> Result<()> {
        let (name, uid) = (qualified_name(&pod["metadata"]), &pod["metadata"]["uid"]);
        let mut running = self.shared.running();
        if pod["metadata"]["deletionTimestamp"].is_string() {
            running.remove(&name);
            return Ok(());
        }
        let status = match running.get_mut(&name).filter(|(known, _)| known == uid) {
            Some((_, process)) => match process.status()? {
                None => json!({"phase": "Running", "podIP": address}),
                Some(status) if status.success() => json!({"phase": "Succeeded"}),
                Some(_) => failed("Error", &process.last_words()),
            },
            None => match start(&pod["spec"]["containers"][0], disk)? {
                Some(process) => {
                    running.insert(name, (uid.clone(), process));
                    return Ok(());
                }
                None => failed("StartError", r#"exec: "sh": executable file not found in $PATH"#),
            },
        };
        if pod["status"]["phase"] != status["phase"] {
            let patch = json!({"metadata": {"uid": uid}, "status": status});
            api.request("PATCH", &format!("{}/status", api.path("Pod", &name)?), Some(&patch))?;
        }
        Ok(())
    }
}

/// An image whose name has `voltopo` holds that, and no shell.
fn start(container: &Value, disk: &Path) -> Result<Option<Process>> {
    let command: Vec<String> = serde_json::from_value(container["command"].clone())?;
    let (program, arguments) = command.split_first().context("no command")?;
    if container["image"].as_str().is_some_and(|it| it.contains("voltopo")) && program == "sh" {
        return Ok(None);
    }
    let arguments = arguments.iter().map(|it| if it == "/volume" { disk } else { it.as_ref() });
    Program::at(locate(program)?)?.args(arguments).spawn().map(Some)
}

fn locate(program: &str) -> Result<PathBuf> {
    Ok(if program == OWN_PROGRAM {
        workspace_folder()?.join("kubectl-voltopo")
    } else {
        program.into()
    })
}

fn failed(reason: &str, message: &str) -> Value {
    let state = json!({"terminated": {"exitCode": 1, "reason": reason, "message": message}});
    json!({"phase": "Failed", "containerStatuses": [{"name": "copy", "state": state}]})
}

impl Shared {
    fn running(&self) -> MutexGuard<'_, HashMap<String, (Value, Process)>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn exec(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
        let mut uri = http::Uri::default();
        let agree = |request: &Request, mut response: Response| {
            uri.clone_from(request.uri());
            let protocol = http::HeaderValue::from_static("v4.channel.k8s.io");
            response.headers_mut().insert(http::header::SEC_WEBSOCKET_PROTOCOL, protocol);
            Ok(response)
        };
        let (mut sink, mut messages) =
            tokio_tungstenite::accept_hdr_async(stream, agree).await?.split();
        let pod = uri.path().split('/').skip(2).take(2).collect::<Vec<_>>().join("/");
        let folder = self.running().get(&pod).context("no container")?.1.folder().to_owned();
        let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let mut words =
            query.filter(|(key, _)| key == "command").map(|(_, word)| word.into_owned());
        let mut command = Command::new(locate(&words.next().context("no command")?)?);
        command.args(words).current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn()?;
        let (mut input, mut output) =
            child.stdin.take().zip(child.stdout.take()).context("no pipes")?;

        let feed = async {
            while let Some(message) = messages.next().await {
                input.write_all(message?.into_data().get(1..).unwrap_or_default()).await?;
            }
            anyhow::Ok(())
        };
        let drain = async {
            let mut buffer = vec![1; 32 << 10];
            while let length @ 1.. = output.read(&mut buffer[1..]).await? {
                sink.send(Message::binary(buffer[..=length].to_vec())).await?;
            }
            anyhow::Ok(())
        };
        tokio::select! {
            ended = feed => ended,
            ended = drain => ended,
            () = self.cut.notified() => Ok(()),
        }
    }
}
