//! etcd, kube-apiserver, kube-scheduler and kube-controller-manager on loopback.

use std::fs;
use std::iter::repeat_with;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::api::Api;
use crate::binaries;
use crate::process::{Process, Scratch};
use crate::program::Program;
use crate::wait::wait_until;

/// The controllers that bind, protect and create claims.
pub const VOLUME_CONTROLLERS: &[&str] =
    &["persistentvolume-binder", "pvc-protection", "pv-protection", "ephemeral-volume"];

/// And no benchmark, which needs Kubernetes as it is usually run.
const IS_A_TEST: bool = cfg!(debug_assertions);

/// A real control plane with no kubelets: nodes are plain objects.
///
/// It dereferences to the administrator's [`Api`].
pub struct ControlPlane {
    // Dropped in this order: clients before their servers, and the files last.
    api: Api,
    scheduler: Option<Process>,
    controllers: Option<Process>,
    api_server: Option<Process>,
    _etcd: Process,
    kubeconfig: PathBuf,
    site: Site,
}

impl ControlPlane {
    /// Starts etcd and the API server, and waits until they are ready.
    pub fn start() -> Result<Self> {
        // Both wait for controllers and kubelets that are not running.
        Self::without_admission("ServiceAccount,TaintNodesByCondition")
    }

    /// As [`Self::start`], for real kubelets: every controller runs, and pods are given tokens.
    pub fn start_whole() -> Result<Self> {
        let mut plane = Self::without_admission("")?;
        plane.start_scheduler()?;
        plane.start_controllers(&["*"]).map(|()| plane)
    }

    fn without_admission(disabled: &'static str) -> Result<Self> {
        let (etcd, etcd_port) = on_free_port(start_etcd)?;
        let mut site = Site { folder: Scratch::new()?, etcd_port, port: 0, disabled };
        let token = random_word();
        fs::write(site.file("tokens.csv"), format!("{token},admin,admin,system:masters\n"))?;
        let (api_server, _) = on_free_port(|port| {
            site.port = port;
            site.start_api_server()
        })?;

        let kubeconfig = site.write_kubeconfig(&token)?;
        let plane = Self {
            api: Api::connect(&kubeconfig)?,
            scheduler: None,
            controllers: None,
            api_server: Some(api_server),
            _etcd: etcd,
            kubeconfig,
            site,
        };
        plane.wait_until_ready()?;
        Ok(plane)
    }

    /// Starts the scheduler, in place of any that is running.
    pub fn start_scheduler(&mut self) -> Result<()> {
        self.start_scheduler_with(json!({}))
    }

    /// Starts the scheduler with these fields of a KubeSchedulerConfiguration.
    pub fn start_scheduler_with(&mut self, mut config: Value) -> Result<()> {
        self.stop_scheduler();
        config["apiVersion"] = json!("kubescheduler.config.k8s.io/v1");
        config["kind"] = json!("KubeSchedulerConfiguration");
        config["leaderElection"] = json!({"leaderElect": false});
        config["clientConnection"] =
            json!({"kubeconfig": self.kubeconfig, "qps": 1000, "burst": 1000});
        let file = self.site.file("scheduler.json");
        fs::write(&file, config.to_string())?;

        let program = component("kube-scheduler")?.arg("--secure-port=0").arg("--config").arg(file);
        self.scheduler.insert(program.spawn()?).wait_for_output("Starting Kubernetes Scheduler")
    }

    /// Kills the scheduler.
    pub fn stop_scheduler(&mut self) {
        self.scheduler = None;
    }

    /// Starts the named controllers, such as [`VOLUME_CONTROLLERS`], in place of any that are running.
    pub fn start_controllers(&mut self, names: &[&str]) -> Result<()> {
        self.stop_controllers();
        let program = component("kube-controller-manager")?
            .args(["--secure-port=0", "--leader-elect=false"])
            .args(["--kube-api-qps=1000", "--kube-api-burst=1000"])
            // A node that is only an object sends no heartbeats.
            .arg("--node-monitor-grace-period=1h")
            .args(["--controllers", &names.join(",")])
            .arg("--root-ca-file")
            .arg(self.site.file("apiserver.crt"))
            .arg("--kubeconfig")
            .arg(&self.kubeconfig);
        self.controllers.insert(program.spawn()?).wait_for_output("Caches are synced")
    }

    /// Kills the controllers.
    pub fn stop_controllers(&mut self) {
        self.controllers = None;
    }

    /// Kills the API server. Its objects stay in etcd.
    pub fn stop_api_server(&mut self) {
        self.api_server = None;
    }

    /// Starts the API server again, with the same port, certificate and tokens.
    pub fn restart_api_server(&mut self) -> Result<()> {
        self.stop_api_server();
        self.api_server = Some(self.site.start_api_server()?);
        self.wait_until_ready()
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// A new kubeconfig for this server with any bearer token, valid or not.
    pub fn kubeconfig_with_token(&self, token: &str) -> Result<PathBuf> {
        self.site.write_kubeconfig(token)
    }

    /// The server's version, such as `v1.34.3`.
    pub fn version(&self) -> Result<String> {
        Ok(serde_json::from_value(self.request("GET", "/version", None)?["gitVersion"].take())?)
    }

    /// The API server's address.
    pub fn url(&self) -> String {
        self.site.url()
    }

    /// A path in a folder that lasts as long as the control plane.
    pub fn file(&self, name: &str) -> PathBuf {
        self.site.file(name)
    }

    /// `kubectl` as the administrator.
    pub fn kubectl(&self) -> Result<Program> {
        Ok(Program::kubectl()?.kubeconfig(&self.kubeconfig))
    }

    /// `kubectl voltopo` as the administrator.
    pub fn voltopo(&self) -> Result<Program> {
        Ok(self.kubectl()?.arg("voltopo"))
    }

    fn wait_until_ready(&self) -> Result<()> {
        // The built-in namespaces can appear after the server calls itself ready.
        ["/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system"]
            .into_iter()
            .try_for_each(|path| wait_until(path, || Ok(self.request("GET", path, None).is_ok())))
    }
}

impl Deref for ControlPlane {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

/// What stays the same when the API server restarts.
struct Site {
    folder: Scratch,
    etcd_port: u16,
    port: u16,
    /// Admission plugins.
    disabled: &'static str,
}

impl Site {
    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    fn start_api_server(&self) -> Result<Process> {
        let folder = self.folder.path().display();
        let program = component("kube-apiserver")?
            // Tests trade memory for processor time. A benchmark's cluster is too large for that.
            .env("GOGC", if IS_A_TEST { "300" } else { "100" })
            // A benchmark counts requests by its metrics.
            .arg(format!("--enable-priority-and-fairness={}", !IS_A_TEST))
            .arg(format!("--etcd-servers=http://127.0.0.1:{}", self.etcd_port))
            .arg(format!("--secure-port={}", self.port))
            .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"])
            .args(["--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24"])
            .args(["--authorization-mode=Node,RBAC", "--allow-privileged"])
            .arg(format!("--token-auth-file={folder}/tokens.csv"))
            .arg(format!("--cert-dir={folder}"))
            // The serving key, which the server generates first, also signs tokens.
            .arg(format!("--service-account-key-file={folder}/apiserver.key"))
            .arg(format!("--service-account-signing-key-file={folder}/apiserver.key"))
            .arg("--service-account-issuer=https://kubernetes.default.svc")
            .arg(format!("--disable-admission-plugins={}", self.disabled));
        listening(program, "Serving securely on")
    }

    fn write_kubeconfig(&self, token: &str) -> Result<PathBuf> {
        let cluster =
            json!({"server": self.url(), "certificate-authority": self.file("apiserver.crt")});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
        });
        let path = self.file(&format!("kubeconfig-{}", random_word()));
        fs::write(&path, format!("{config:#}"))?;
        Ok(path)
    }
}

fn start_etcd(port: u16) -> Result<Process> {
    let [client, peer] = [port, free_port()?].map(|port| format!("http://127.0.0.1:{port}"));
    let program = component("etcd")?
        .args(["--data-dir=data", "--unsafe-no-fsync", "--quota-backend-bytes=8000000000"])
        .args(["--heartbeat-interval=50", "--election-timeout=250"])
        .args(["--listen-client-urls", &client, "--advertise-client-urls", &client])
        .args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer])
        .arg(format!("--initial-cluster=default={peer}"));
    listening(program, "ready to serve client requests")
}

fn component(name: &str) -> Result<Program> {
    let program = Program::at(binaries::kubernetes(name)?)?;
    // Many of them share few cores, where idle threads and returned memory only cost time.
    Ok(if IS_A_TEST {
        program.env("GOMAXPROCS", "1").env("GODEBUG", "madvdontneed=0")
    } else {
        program
    })
}

/// Trusts the server's own log: a reply on its port could come from whoever took the port first.
fn listening(program: Program, announcement: &str) -> Result<Process> {
    let mut process = program.spawn()?;
    process.wait_for_output(announcement)?;
    Ok(process)
}

/// Tries other ports when one is taken between our look at it and the server's start.
fn on_free_port(mut start: impl FnMut(u16) -> Result<Process>) -> Result<(Process, u16)> {
    let mut retries = 0..5;
    loop {
        let port = free_port()?;
        match start(port) {
            Err(error)
                if format!("{error:#}").contains("address already in use")
                    && retries.next().is_some() => {}
            outcome => return Ok((outcome?, port)),
        }
    }
}

/// A loopback port that is free now, and that no other test of this process has been given.
pub fn free_port() -> Result<u16> {
    // Below the ephemeral range, so that no outgoing connection takes a stopped server's port.
    const PORTS: Range<u16> = 10_000..16_000;
    static NEXT: LazyLock<AtomicUsize> = LazyLock::new(|| fastrand::usize(..PORTS.len()).into());
    PORTS
        .filter_map(|_| PORTS.cycle().nth(NEXT.fetch_add(1, Ordering::Relaxed)))
        .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .context("no loopback port is free")
}

fn random_word() -> String {
    repeat_with(fastrand::alphanumeric).take(24).collect()
}
