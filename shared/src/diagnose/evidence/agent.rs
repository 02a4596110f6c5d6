//! What the rules that rest on the agent's reports have in common.

use jiff::SignedDuration;

use super::{Case, Context};
use crate::diagnose::finding::{Data, Finding, Fix};
use crate::model::cluster::{Cluster, Driver, NodeId};
use crate::model::placement::{Check, Mount};
use crate::objects::{DriverReport, Node, NodeSelector, Ref, Resource};
use crate::{Snapshot, words};

/// Judges one driver on one node whose agent sees it otherwise than the API does.
pub type Judge = for<'a> fn(&Context<'a>, &Driver<'a>, NodeId) -> Option<Finding>;

/// The fault of a mount's driver on a node that the pod could use if the driver worked there.
pub fn diagnose<'a>(
    cx: &Context<'a>,
    case: &Case<'a>,
    mount: &Mount<'a>,
    judge: Judge,
) -> Option<Finding> {
    let cluster = cx.cluster;
    let driver = mount.driver(cluster).filter(|driver| !driver.disputed.is_empty())?;
    let mut mended = vec![
        Check::Driver,
        Check::DriverRequired,
        Check::DriverHealth,
        Check::TopologyLabels,
        Check::Affinity,
        Check::ClassTopology,
    ];
    // With the driver on no node, not even an Immediate claim gets its volume.
    mended.extend(driver.registered.is_empty().then_some(Check::Claim));
    let demands = mount.topology(cluster);
    let hopeful = (case.usable_but_for(&mended) & &driver.disputed).filter(|node| {
        demands.as_ref().is_none_or(|demands| would_match(cluster, driver, node, demands))
    });
    hopeful.iter().find_map(|node| judge(cx, driver, node))
}

/// Whether a node would match once it had the labels that the driver reports there.
fn would_match(
    cluster: &Cluster<'_>,
    driver: &Driver<'_>,
    node: NodeId,
    demands: &NodeSelector,
) -> bool {
    let entry = cluster.report(node).and_then(|report| report.driver_anywhere(&driver.name));
    let own = &cluster.node(node).metadata.labels;
    let reported = entry.and_then(|entry| entry.node.as_ref()).map(|info| &info.topology);
    demands.holds(|it| it.accepts(reported.and_then(|all| all.get(&it.key)).or(own.get(&it.key))))
}

/// Every such fault, with the pods on its node that use the driver.
pub fn scan<'a>(cx: &Context<'a>, judge: Judge) -> Vec<Finding> {
    let cluster = cx.cluster;
    let users = |driver: &Driver<'a>, node: NodeId| -> Vec<Ref> {
        let pods = cx.model.pods_on(node).iter().map(|pod| cluster.pod(*pod));
        let uses = |pod| Mount::all(cluster, pod).any(|it| it.driver(cluster) == Some(driver));
        pods.filter(|pod| uses(pod)).map(Resource::reference).collect()
    };
    let disputes =
        cluster.drivers().flat_map(|driver| driver.disputed.iter().map(move |node| (driver, node)));
    disputes
        .filter_map(|(driver, node)| Some(judge(cx, driver, node)?.affecting(users(driver, node))))
        .collect()
}

/// A finding about a driver on a node, held back while the node, the plugin or the fault is new.
pub fn finding<'a>(
    cx: &Context<'a>,
    driver: &Driver<'a>,
    id: NodeId,
    entry: Option<&DriverReport>,
    message: String,
    fix: Fix,
) -> Finding {
    let (node, plugin) = (cx.cluster.node(id), cx.cluster.plugin_pod(driver, id));
    let data = Data::safe("nothing is at risk, but no volume of that driver can be mounted there");
    Finding::new(node, message, data, fix)
        .once_settled(node)
        .not_before(plugin.and_then(|pod| pod.waiting_since()))
        .not_before(entry.and_then(|entry| entry.since))
}

/// The socket that an entry's health is about.
pub fn socket(entry: &DriverReport) -> &str {
    if entry.endpoint.is_empty() { &entry.socket } else { &entry.endpoint }
}

/// Says that the agent would answer a question that objects leave open.
pub fn would_tell(question: &str) -> String {
    format!("the node agent would show {question}; see `kubectl voltopo agent --help`")
}

/// What shows that an unreachable node's machine still runs, if anything does.
pub fn outlives_kubelet(snapshot: &Snapshot, node: &Node) -> Option<String> {
    /// A node is marked as unreachable at least this long after its last sign of life.
    const DETECTION: SignedDuration = SignedDuration::from_secs(30);
    const LATENESS: SignedDuration = SignedDuration::from_secs(60);

    let report = &snapshot.objects.reports.named(node.name())?.status;
    let (beat, pause) =
        (report.heartbeat?, SignedDuration::from_secs(report.heartbeat_seconds.into()));
    let is_later =
        node.readiness_changed().is_none_or(|lost| lost.duration_since(beat) < DETECTION);
    (is_later && snapshot.taken.duration_since(beat) < pause + LATENESS).then(|| {
        let (name, age) = (node.name(), words::age(beat, snapshot.taken));
        format!("the agent on {name} wrote {age} ago, after its kubelet fell silent, so the machine may still run")
    })
}
