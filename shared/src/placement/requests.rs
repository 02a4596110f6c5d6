//! What a pod asks of a node, as component-helpers' `PodRequests` adds it up.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::objects::{PodSpec, Quantity, Resources};
use crate::{Text, Version};

type Sums<'a> = BTreeMap<&'a Text, Quantity>;

pub(super) fn requests(spec: &PodSpec, version: Version) -> Cow<'_, Resources> {
    let pod_level = &spec.resources.requests;
    if let [only] = spec.containers.as_slice()
        && spec.init_containers.is_empty()
        && spec.overhead.is_empty()
        && pod_level.is_empty()
    {
        return Cow::Borrowed(&only.resources.requests);
    }

    let (mut total, mut sidecars, mut init_peak) = (Sums::new(), Sums::new(), Sums::new());
    spec.containers.iter().for_each(|container| add(&mut total, &container.resources.requests));
    for init in &spec.init_containers {
        let mut running = sidecars.clone();
        add(&mut running, &init.resources.requests);
        raise(&mut init_peak, &running);
        if init.is_sidecar() && version >= Version::minor(29) {
            add(&mut total, &init.resources.requests);
            sidecars = running;
        }
    }
    raise(&mut total, &init_peak);
    if version >= Version::minor(34) {
        total.extend(pod_level.iter().map(|(name, amount)| (name, *amount)));
    }
    add(&mut total, &spec.overhead);
    Cow::Owned(total.into_iter().map(|(name, amount)| (name.clone(), amount)).collect())
}

/// An amount as the scheduler counts it: CPU in thousandths, all else in whole units.
pub(super) fn counted(name: &str, amount: Quantity) -> Quantity {
    if name == "cpu" { amount } else { amount.round_up() }
}

fn add<'a>(sums: &mut Sums<'a>, more: &'a Resources) {
    for (name, amount) in more.iter() {
        let sum = sums.entry(name).or_default();
        *sum = *sum + *amount;
    }
}

fn raise<'a>(sums: &mut Sums<'a>, floor: &Sums<'a>) {
    for (name, amount) in floor {
        let sum = sums.entry(name).or_default();
        *sum = (*sum).max(*amount);
    }
}
