//! A large cluster on a real control plane.

use std::thread;

use anyhow::{Context, Result, anyhow};
use voltopo_tests::{Api, ControlPlane, read_objects};

use crate::generator::{self, Shape};
use crate::measure::{Cost, figure, heading, target};

/// How many clients fill the server at once.
const LOADERS: usize = 6;

/// The lists that hold nearly all of a cluster's bytes.
const LISTS: [&str; 6] = [
    "api/v1/nodes",
    "api/v1/pods",
    "api/v1/persistentvolumes",
    "api/v1/persistentvolumeclaims",
    "apis/storage.k8s.io/v1/csinodes",
    "apis/storage.k8s.io/v1/volumeattachments",
];

pub fn loaded(nodes: usize) -> Result<ControlPlane> {
    heading(format_args!("Loading {nodes} nodes into a control plane"))?;
    let plane = ControlPlane::start()?;
    plane.load(&generator::storage(Shape::Ordinary))?;
    in_parallel(LOADERS, &plane, |worker, api| {
        (worker..nodes)
            .step_by(LOADERS)
            .try_for_each(|index| api.load(&generator::node_and_workloads(index, Shape::Ordinary)))
    })?;
    Ok(plane)
}

/// Runs numbered workers, each with a connection of its own.
pub fn in_parallel(
    workers: usize,
    plane: &ControlPlane,
    work: impl Fn(usize, &Api) -> Result<()> + Sync,
) -> Result<()> {
    let (kubeconfig, work) = (plane.kubeconfig(), &work);
    thread::scope(|scope| {
        let running: Vec<_> = (0..workers)
            .map(|worker| scope.spawn(move || work(worker, &Api::connect(kubeconfig)?)))
            .collect();
        running
            .into_iter()
            .try_for_each(|worker| worker.join().map_err(|_| anyhow!("a worker panicked"))?)
    })
}

pub fn against_curl(plane: &ControlPlane, nodes: usize) -> Result<()> {
    heading(format_args!("A live cluster of {nodes} nodes"))?;
    let kubeconfig = read_objects(plane.kubeconfig())?;
    let token = kubeconfig.first().and_then(|config| config["users"][0]["user"]["token"].as_str());
    let header = format!("Authorization: Bearer {}", token.context("the kubeconfig has no token")?);
    let (authority, urls) =
        (plane.file("apiserver.crt"), LISTS.map(|list| format!("{}/{list}", plane.url())));
    let authority = authority.to_string_lossy();
    let mut arguments = vec![
        "--silent",
        "--fail-early",
        "--fail",
        "--noproxy",
        "*",
        "--cacert",
        &authority,
        "--header",
        &header,
        "--header",
        "Accept: application/vnd.kubernetes.protobuf",
    ];
    arguments.extend(urls.iter().flat_map(|url| ["--output", "/dev/null", url]));

    let kubeconfig = plane.kubeconfig().to_string_lossy();
    let curl = || Cost::once("curl".as_ref(), &arguments);
    let check = || Cost::check_once(&["--kubeconfig", &kubeconfig], Shape::Ordinary.planted(nodes));
    // A server that has just been filled is slow for whoever comes first.
    Cost::of_both(curl, check)?;
    let (curl, check) = Cost::of_both(curl, check)?;
    figure("curl, the lists as protobuf", &curl)?;
    figure("check", &check)?;
    target("time, as a multiple of curl's", check.seconds / curl.seconds, 1.2)?;
    Ok(target("memory, MB", check.megabytes, 150.0)?)
}
