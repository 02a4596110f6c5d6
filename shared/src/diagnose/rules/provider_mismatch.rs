use super::prelude::*;
use crate::Provider;
use crate::objects::{Hardware, Machine, ReportStatus};

pub(super) const RULE: Rule = Rule {
    name: "provider-mismatch",
    level: Level::Warning,
    summary: "A node's machine, its providerID and its provider labels disagree.",
    harm: "Drivers and their DaemonSets go by the providerID and the labels. Hetzner's plugin stays \
        off dedicated servers only if they are labelled; on an unlabelled one it crashes, and claims \
        that are sent there wait for ever.",
    remedy: "Manual: correct the label. A providerID cannot be changed, so a node with a wrong one \
        must join the cluster again.",
    needs: &[Kind::Node],
    scan: Some(scan),
    ..Rule::BLANK
};

const PROVIDED_BY: &str = "instance.hetzner.cloud/provided-by";
const ROOT_SERVER: &str = "instance.hetzner.cloud/is-root-server";

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let cluster = cx.cluster;
    let on_hetzner = cluster.driver(crate::drivers::HETZNER).is_some();
    let judge = |(id, report): (NodeId, &ReportStatus)| {
        let (node, machine) = (cluster.node(id), &report.machine);
        let (message, fix) =
            by_id(node, machine).or_else(|| by_labels(node, machine, on_hetzner))?;
        let id = if node.spec.provider_id.is_empty() { "not set" } else { &node.spec.provider_id };
        let evidence = format!(
            "its firmware says {:?}, {:?} ({}); its providerID is {id}",
            machine.vendor, machine.product, machine.hardware
        );
        Some(
            Finding::new(node, message, Data::safe("nothing is at risk"), fix)
                .because([evidence])
                .once_settled(node),
        )
    };
    cluster.reports().filter_map(judge).collect()
}

fn by_id(node: &Node, machine: &Machine) -> Option<Problem> {
    let claimed = node.provider()?;
    let found = match (claimed, machine.provider_by_dmi, machine.hardware) {
        // These are what other clouds and platforms are built on, so they contradict nothing.
        (_, Some(Provider::OpenStack | Provider::Vsphere), _) if !is_hetzner(claimed) => {
            return None;
        }
        (_, Some(found), _) if found != claimed => found.to_string(),
        (Provider::HetznerCloud, _, Hardware::Metal) => machine.hardware.to_string(),
        _ => return None,
    };
    let fix = Fix::look_at("let the node join again with the right providerID", node);
    Some((format!("Its providerID says {claimed}, but the machine is {found}."), fix))
}

fn is_hetzner(provider: Provider) -> bool {
    matches!(provider, Provider::HetznerCloud | Provider::HetznerRobot)
}

fn by_labels(node: &Node, machine: &Machine, on_hetzner: bool) -> Option<Problem> {
    let labels = &node.metadata.labels;
    let marked = labels.has(PROVIDED_BY, "robot") || labels.has(ROOT_SERVER, "true");
    let dedicated = match node.provider().or(machine.provider_by_dmi) {
        Some(provider) if is_hetzner(provider) => provider == Provider::HetznerRobot,
        None if machine.hardware == Hardware::Metal
            && (on_hetzner || labels.contains(PROVIDED_BY)) =>
        {
            true
        }
        _ => return None,
    };
    let label = |change: &[&str]| kubectl("label", node, &[&["--overwrite"], change].concat());
    let message = match (dedicated, marked) {
        (true, false) if labels.contains(PROVIDED_BY) => {
            "It is a dedicated server, but is labelled as a cloud server."
        }
        (true, false) => {
            "It is a dedicated server, and no label says so, so the cloud's volume plugin is sent there."
        }
        (false, true) => {
            "It is a cloud server, but is labelled as a dedicated one, so the volume plugin stays away."
        }
        _ => return None,
    };
    let command = match dedicated {
        true => label(&[&format!("{PROVIDED_BY}=robot")]),
        false => label(&[&format!("{PROVIDED_BY}=cloud"), &format!("{ROOT_SERVER}-")]),
    };
    Some((message.to_owned(), Fix::manual("label the node as what it is", [command])))
}
