//! `serve`, scraped as Prometheus would.

use std::io::{self, Write};
use std::net::TcpStream;

use anyhow::{Context, Result};
use serde_json::json;
use voltopo_tests::{ControlPlane, Process, Program, fixture, wait_for, wait_until};

use crate::fault_proxy::{Fault, FaultProxy};

pub struct Server {
    process: Process,
    address: String,
}

impl Server {
    pub fn start(plugin: Program) -> Result<Self> {
        Self::once_ready(plugin.args(["serve", "--listen", "127.0.0.1:0"]).spawn()?)
    }

    pub fn once_ready(mut process: Process) -> Result<Self> {
        process.wait_for_output("/metrics")?;
        let log = process.stderr()?;
        let address = log.split('/').nth(2).context("no address was announced")?.to_owned();
        let server = Self { process, address };
        wait_until("readiness", || Ok(server.get("/readyz")?.starts_with("HTTP/1.0 200")))?;
        Ok(server)
    }

    fn get(&self, path: &str) -> Result<String> {
        let mut stream = TcpStream::connect(&self.address)?;
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n")?;
        Ok(io::read_to_string(stream)?)
    }

    /// The first scrape that has this line.
    pub fn wait_for(&self, line: &str) -> Result<String> {
        let scrape = wait_for(line, || {
            Ok(Some(self.get("/metrics")?).filter(|text| text.lines().any(|it| it == line)))
        });
        scrape.with_context(|| self.process.stderr().unwrap_or_default())
    }

    pub fn stop(mut self) -> Result<()> {
        self.process.signal("TERM")?;
        self.process.finish()?.expect_code(0).map(drop)
    }
}

#[test]
fn serves_files_with_escaped_labels_and_stops_on_sigterm() -> Result<()> {
    let text = std::fs::read_to_string(fixture("cases/hetzner-robot-node.yaml"))?;
    let objects =
        json!(voltopo_tests::objects(&text)?).to_string().replace(r#""app""#, r#""a\"}\n\\""#);
    let list = format!(r#"{{"kind": "List", "items": {objects}}}"#);
    let server = Server::start(Program::plugin()?.args(["-f", "-", "--grace=0s"]).stdin(list))?;
    server.wait_for(r#"voltopo_blocked_pods{namespace="a\"} \\"} 1"#)?;
    assert!(server.get("/healthz")?.starts_with("HTTP/1.0 200"));

    let second = Program::plugin()?.args(["serve", "--demo", "--listen", &server.address]).run()?;
    assert!(second.expect_code(2)?.stderr.contains("choose another address"));
    let controller = Program::plugin()?.args(["serve", "--demo", "--events"]).run()?;
    assert!(controller.expect_code(2)?.stderr.contains("needs a live cluster"));
    server.stop()
}

#[test]
fn outlives_its_terminal_under_nohup() -> Result<()> {
    let nohup = Program::at("nohup")?.arg(Program::plugin()?.path());
    let mut server = Server::start(nohup.arg("--demo"))?;
    server.process.signal("HUP")?;
    server.wait_for("voltopo_synced 1")?;
    server.stop()
}

#[test]
fn stops_while_it_waits_for_its_input() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let pipe = folder.path().join("pipe");
    Program::at("mkfifo")?.arg(&pipe).run()?.expect_code(0)?;
    let mut process = Program::plugin()?.args(["serve", "-f"]).arg(&pipe).spawn()?;
    // This returns once the plugin has begun to read.
    let _writer = std::fs::File::create(&pipe)?;
    process.signal("TERM")?;
    process.finish()?.expect_code(0).map(drop)
}

#[test]
#[ignore = "needs a control plane"]
fn follows_the_cluster_through_the_grace_and_an_api_server_restart() -> Result<()> {
    let mut plane = ControlPlane::start()?;
    plane.load_file(fixture("live/hetzner-cluster.yaml"))?;
    let deploy = fixture("../../deploy");
    for manifest in ["reader-role.yaml", "serve/deployment.yaml"] {
        let apply = plane.kubectl()?.args(["apply", "--warnings-as-errors", "-f"]);
        apply.arg(deploy.join(manifest)).run()?.expect_code(0)?;
    }
    let kubeconfig =
        plane.kubeconfig_with_token(&plane.token("voltopo-serve/voltopo-serve", None)?)?;
    let server = Server::start(Program::plugin()?.kubeconfig(kubeconfig).arg("--grace=4s"))?;
    server.wait_for("voltopo_not_checked 0")?;
    server.wait_for(r#"voltopo_findings_by_severity{severity="error"} 0"#)?;

    // Nothing changes after this, so only the timer can see the grace run out.
    let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": "missing"}});
    plane.load(&[json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "app", "name": "db-0"},
        "spec": {"containers": [{"name": "main", "image": "db"}], "volumes": [volume]},
    })])?;
    let finding = r#"voltopo_findings{namespace="app",rule="claim-not-found",severity="error"} 1"#;
    assert!(server.wait_for(finding)?.contains(r#"voltopo_blocked_pods{namespace="app"} 1"#));

    plane.stop_api_server();
    assert!(server.wait_for("voltopo_stale 1")?.contains(finding));
    assert!(server.get("/readyz")?.starts_with("HTTP/1.0 200"));

    plane.restart_api_server()?;
    plane.delete("Pod", "app/db-0")?;
    server.wait_for("voltopo_stale 0")?;
    let healed = server.wait_for(r#"voltopo_findings_by_severity{severity="error"} 0"#)?;
    assert!(!healed.contains("claim-not-found") && !healed.contains("blocked_pods"), "{healed}");
    server.stop()?;

    let stranger = Program::plugin()?.kubeconfig(plane.kubeconfig_with_token("wrong")?);
    stranger.args(["serve", "--listen", "127.0.0.1:0"]).run()?.expect_code(2).map(drop)
}

#[test]
#[ignore = "needs a control plane"]
fn each_way_of_going_blind_is_told_for_its_kind_and_keeps_the_errors() -> Result<()> {
    const ONE_ERROR: &str = r#"voltopo_findings_by_severity{severity="error"} 1"#;
    let plane = ControlPlane::start()?;
    plane.load_file(fixture("cases/selected-node-deleted.yaml"))?;
    let serve = |proxy: &FaultProxy| {
        Server::start(Program::plugin()?.args(["--grace=0s", "--server", &proxy.url]))
    };
    let proxies =
        [FaultProxy::start(&plane)?, FaultProxy::start(&plane)?, FaultProxy::start(&plane)?];
    let [blinded, throttled, healthy] =
        [serve(&proxies[0])?, serve(&proxies[1])?, serve(&proxies[2])?];
    blinded.wait_for(ONE_ERROR)?;

    let faults = [
        ("Node", "/nodes?&watch", Fault::Stall),
        ("VolumeAttachment", "/volumeattachments?&watch", Fault::Stall),
        ("StorageClass", "/storageclasses?&watch", Fault::Swallow),
        ("CSINode", "/csinodes?&watch", Fault::Status(403)),
        ("PersistentVolumeClaim", "/persistentvolumeclaims?", Fault::Status(403)),
        ("Pod", "/pods?", Fault::Status(403)),
    ];
    faults.iter().for_each(|(_, words, fault)| proxies[0].fail(words, *fault));
    proxies[1].fail("/api", Fault::Status(429));

    // The healthy one goes through the same ends of watches and probes meanwhile.
    let wait_for_stale = |server: &Server, kind: &str, lasts: &dyn Fn(&str) -> bool| {
        wait_until(&format!("{kind} to be stale"), || {
            assert!(healthy.get("/metrics")?.contains("voltopo_stale 0"));
            let text = server.get("/metrics")?;
            assert!(text.contains(ONE_ERROR), "{text}");
            Ok(text.contains(&format!(r#"voltopo_stale_kinds{{kind="{kind}"}} 1"#)) && lasts(&text))
        })
    };
    wait_for_stale(&throttled, "Pod", &|text| text.contains("voltopo_stale 1"))?;
    for (kind, ..) in faults {
        wait_for_stale(&blinded, kind, &|text| {
            text.matches("voltopo_stale_kinds{").count() == faults.len()
        })?;
    }
    // By now the forbidden kinds have been listed again.
    let relisted =
        || Ok(proxies[0].refusals("/pods?&limit") > 0 && proxies[0].refusals("claims?&limit") > 0);
    wait_until("another list", relisted)?;
    wait_for_stale(&blinded, "Pod", &|text| text.contains("voltopo_not_checked 0"))?;

    proxies.iter().for_each(FaultProxy::heal);
    for server in [blinded, throttled] {
        assert!(server.wait_for("voltopo_stale 0")?.contains(ONE_ERROR));
        server.stop()?;
    }
    healthy.stop()
}
