//! Where volumes are, in words.

use super::commands;
use crate::finding::{Data, Fix};
use crate::keys;
use crate::objects::Resource;
use crate::placement::{Binding, Check, Mount};
use crate::rules::{Case, Context};

/// A line for each of a pod's volumes that not every node reaches.
pub fn of_volumes<'a>(cx: &Context<'a>, case: &Case<'a>) -> Vec<String> {
    let line = |mount: &Mount<'a>| {
        let place = match mount.binding {
            Binding::Bound { volume, .. } => {
                format!("is on {}, in {}", volume.reference(), cx.cluster.demands(volume)?)
            }
            Binding::Delayed { selected: Some(node), .. } => format!("was already sent to {node}"),
            Binding::Delayed { class, .. } if class.provisions() => {
                format!("can be made only in {}", class.topology()?)
            }
            _ => format!("finds a volume only on {}", cx.names(&case.placement.reach(mount))),
        };
        Some(format!("{} {place}", mount.title()))
    };
    let limited = case
        .placement
        .mounts
        .iter()
        .filter(|mount| case.placement.reach(mount) != case.placement.candidates);
    limited.filter_map(line).collect()
}

/// The way out where only a node that was chosen for an unbound claim holds the pod.
pub fn choose_again(case: &Case<'_>) -> Option<Fix> {
    let release = |mount: &Mount<'_>| match mount.binding {
        Binding::Delayed { claim, selected: Some(_), .. } => Some(commands::patch(
            &claim.reference(),
            &commands::annotation(keys::SELECTED_NODE, None),
        )),
        _ => None,
    };
    let summary =
        "unless its volume is about to be made, let the scheduler choose the claim's node again";
    (!case.usable_but_for(&[Check::SelectedNode]).is_empty())
        .then(|| Fix::manual(summary, case.placement.mounts.iter().filter_map(release)))
}

/// What a pod that merely has no node means for its data.
pub fn data(case: &Case<'_>) -> Data {
    let has_volume = case.placement.mounts.iter().any(|mount| mount.volume().is_some());
    if has_volume { Data::intact() } else { Data::no_volume_yet() }
}
