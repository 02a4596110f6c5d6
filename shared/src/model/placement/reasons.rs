//! Constraints in words, with the values wanted and found.

use itertools::Itertools;

use super::{Binding, Check, Model, Mount, Placement, Source};
use crate::model::cluster::{NodeSet, PodId};
use crate::objects::{NodeSelector, Pod, Resource};
use crate::words::{self, listed};
use crate::{Text, keys};

/// Some nodes, and the first thing that keeps a pod off each of them.
pub struct Obstacle<'a> {
    pub source: Source<'a>,
    /// The nodes that it is the first to rule out.
    pub nodes: NodeSet,
    pub reason: String,
}

impl<'a> Model<'a> {
    /// Groups the unusable nodes among `nodes` by what rules them out.
    ///
    /// Where the volumes are comes first, since nothing else matters on a node that cannot reach them.
    pub(crate) fn obstacles(
        &self,
        placement: &Placement<'a>,
        nodes: &NodeSet,
    ) -> Vec<Obstacle<'a>> {
        let mut open = nodes & &placement.candidates;
        let rank = |source: &Source<'_>| match source.check() {
            Some(Check::Claim) => 0,
            Some(check) if check.is_location() => 1,
            _ => 2,
        };
        let constraints =
            placement.constraints.iter().sorted_by_key(|constraint| rank(&constraint.source));
        constraints
            .filter_map(|constraint| {
                let nodes = &open - &constraint.allows;
                open &= &constraint.allows;
                let reason = (!nodes.is_empty())
                    .then(|| self.reason(placement, &constraint.source, &nodes))?;
                Some(Obstacle { source: constraint.source.clone(), nodes, reason })
            })
            .collect()
    }

    fn reason(&self, placement: &Placement<'a>, source: &Source<'a>, nodes: &NodeSet) -> String {
        let (cluster, spec) = (self.cluster, &placement.pod.spec);
        let is_changed = !std::ptr::eq(placement.pod, cluster.pod(placement.id));
        let asker = if is_changed { "the newer template" } else { "the pod" };
        match source {
            Source::Gate if spec.scheduling_gates.is_empty() => format!(
                "the pod needs the feature {}, which the kubelet does not declare",
                listed(spec.needed_features())
            ),
            Source::Gate => format!(
                "the pod waits for scheduling gate {}",
                listed(spec.scheduling_gates.iter().map(|gate| &gate.name))
            ),
            Source::Assigned => format!("the pod is assigned to {}", spec.node_name),
            Source::Cordon => "cordoned".to_owned(),
            Source::Taint(taint) => format!("{asker} does not tolerate taint {taint}"),
            Source::NodeSelector => {
                let unmet = spec
                    .node_selector
                    .iter()
                    .filter(|(key, value)| !nodes.is_subset(&cluster.with_label(key, [*value])));
                let found = cluster.labels_found(unmet.map(|(key, _)| key), nodes);
                format!("{asker}'s nodeSelector wants {}; found {found}", spec.node_selector)
            }
            Source::NodeAffinity => {
                let wanted =
                    spec.required_node_affinity().map(|affinity| cluster.unmet(affinity, nodes));
                format!("{asker}'s node affinity wants {}", wanted.unwrap_or_default())
            }
            Source::Port(port) => {
                format!("host port {}/{} is taken", port.host_port, port.protocol)
            }
            Source::Resource(name, _) if name == "pods" => "too many pods".to_owned(),
            Source::Resource(name, amount) => format!("no room for {amount} {name}"),
            Source::Spread(spread) => {
                let (key, skew) = (&spread.topology_key, spread.max_skew);
                format!(
                    "the pod's spread constraint (maxSkew {skew}) rules out {}",
                    cluster.labels_found([key], nodes)
                )
            }
            Source::PodAffinity => {
                let term = |term: &crate::objects::PodAffinityTerm| {
                    format!(
                        "a pod with {} in the same {}",
                        term.label_selector.iter().format(""),
                        term.topology_key
                    )
                };
                format!(
                    "the pod's affinity wants {}",
                    spec.affinity_terms().iter().map(term).join(" and ")
                )
            }
            Source::Avoids(key, pods) => format!(
                "the pod's anti-affinity avoids {}",
                self.neighbours(placement, key, pods, nodes)
            ),
            Source::AvoidedBy(key, pods) => format!(
                "kept out by the anti-affinity of {}",
                self.neighbours(placement, key, pods, nodes)
            ),
            Source::Mount(index, check) => {
                let mount = placement.mounts.get(*index);
                mount
                    .and_then(|mount| self.mount_reason(placement, mount, *check, nodes))
                    .unwrap_or_default()
            }
        }
    }

    /// The pods of a group that share a domain with these nodes.
    fn neighbours(
        &self,
        placement: &Placement<'a>,
        key: &Text,
        group: &[PodId],
        nodes: &NodeSet,
    ) -> String {
        let cluster = self.cluster;
        let close = match key == keys::HOSTNAME {
            true => nodes.clone(),
            false => cluster.with_label(key, cluster.unordered_values(key, nodes)),
        };
        let is_close = |pod: &PodId| {
            let node = self.location(*pod).or_else(|| self.nomination(*pod))?;
            (*pod != placement.id && close.contains(node)).then_some((*pod, node))
        };
        let near = group.iter().filter_map(is_close).filter_map(|(pod, node)| {
            let domain = cluster.node(node).label(key)?;
            Some(format!("{} in {key}={domain}", relative(cluster.pod(pod), placement.pod)))
        });
        words::some_of(near)
    }

    fn mount_reason(
        &self,
        placement: &Placement<'a>,
        mount: &Mount<'a>,
        check: Check,
        nodes: &NodeSet,
    ) -> Option<String> {
        let (cluster, title) = (self.cluster, mount.title());
        let driver = mount.driver(cluster).map_or("the volume's driver", |driver| &driver.name);
        let volume = mount.volume().map(|volume| volume.short()).unwrap_or_default();
        let class = mount.binding.awaiting_class().map(|(_, class)| class);
        let class_title = class.map(|class| class.short()).unwrap_or_default();
        let holders = || {
            let users = mount.claim().map(|claim| self.sharers_on(claim, cluster.all_nodes()));
            let others = users.into_iter().flatten().filter(|user| *user != placement.id);
            others.filter_map(|user| {
                Some(format!(
                    "pod/{} on {}",
                    cluster.pod(user).name(),
                    cluster.node(self.location(user)?).name()
                ))
            })
        };
        let home = mount.volume().and_then(|volume| cluster.strict_home(volume));
        let wanted =
            || mount.topology(cluster).map(|it| cluster.unmet(&it, nodes)).unwrap_or_default();
        Some(match check {
            Check::Claim => format!("{title} {}", claim_state(mount.binding)),
            Check::SinglePod => {
                format!("{title} is ReadWriteOncePod, and {} has it", words::some_of(holders()))
            }
            Check::DiskConflict => format!("another pod there has the disk of {title}"),
            Check::AttachLimit => format!("no attachment of {driver} is left"),
            Check::Affinity => format!("{volume} wants {}", wanted()),
            Check::NodeName => format!(
                "Kubernetes {} takes the hostname in {volume} for a node's name",
                cluster.version
            ),
            Check::ZoneLabels => {
                let labels = NodeSelector::all_of(mount.volume()?.zone_labels().collect());
                format!("{volume} is labelled {}", cluster.unmet(&labels, nodes))
            }
            Check::SelectedNode => {
                format!("{title} was already sent to {}", mount.claim()?.selected_node()?)
            }
            Check::Static => format!("no available volume of {class_title} fits {title} there"),
            Check::ClassTopology => format!("{class_title} allows {}", wanted()),
            Check::Capacity => format!("{driver} reports no room for {}", mount.claim()?.size()),
            Check::Driver | Check::DriverRequired => format!("{driver} does not run there"),
            Check::DriverHealth => format!("{driver} is registered there, but does not answer"),
            Check::TopologyLabels => format!("a label for a topology key of {driver} is missing"),
            Check::Provisioner
                if mount.claim().is_some_and(|claim| claim.spec.selector.is_some()) =>
            {
                format!("{driver} makes no volume for a claim with a selector")
            }
            Check::Provisioner => format!("{class_title} uses a key that {driver} does not report"),
            Check::Exclusive if home.is_some() => format!(
                "{volume} is a strict-local Longhorn volume, which attaches only on {}",
                home?
            ),
            Check::Exclusive if holders().next().is_some() => {
                let held = if volume.is_empty() { title } else { volume };
                format!("{held} is held by {}", words::some_of(holders()))
            }
            Check::Exclusive => format!("{volume} is still attached to another node"),
        })
    }
}

fn claim_state(binding: Binding<'_>) -> &'static str {
    match binding {
        Binding::Missing => "does not exist",
        Binding::Terminating { .. } => "is being deleted",
        Binding::Foreign { .. } => "was not made for this pod",
        Binding::Lost { .. } => "has lost its volume",
        _ => "is not bound",
    }
}

/// A pod's name, with its namespace only where that differs from the subject's.
fn relative(pod: &Pod, subject: &Pod) -> String {
    let reference = pod.reference();
    if pod.namespace() == subject.namespace() { reference.short() } else { reference.to_string() }
}
