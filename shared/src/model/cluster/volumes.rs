//! The nodes that a volume or a class admits, whichever pod asks.

use std::borrow::Cow;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Cluster, NodeSet, PodId};
use crate::drivers::Migration;
use crate::objects::{
    Claim, ClaimTemplate, Class, Kind, NodeSelector, NodeSelectorTerm, Operator, Pod, Quantity,
    Ref, Requirement, Resource, Usage, Volume, Workload, zones_in,
};
use crate::{Text, Version, keys};

impl<'a> Cluster<'a> {
    pub fn claim_of(&self, volume: &Volume) -> Option<&'a Claim> {
        let bound = volume.spec.claim_ref.as_ref()?;
        let claim = self.claim(&bound.namespace, &bound.name)?;
        (claim.spec.volume_name == volume.metadata.name && !volume.is_released()).then_some(claim)
    }

    /// The claims of a pod or a workload, by the names of their volumes in its pods. A claim stands for
    /// itself, and a volume for its claim.
    pub fn claims_by_name(&self, object: &Ref) -> BTreeMap<String, Vec<&'a Claim>> {
        let own = match object.known_kind() {
            Some(Kind::PersistentVolumeClaim) => self.objects.claims.find(object),
            Some(Kind::PersistentVolume) => {
                self.volume(&object.name).and_then(|it| self.claim_of(it))
            }
            _ => None,
        };
        let mut claims = BTreeMap::from_iter(own.map(|it| (it.name().to_string(), vec![it])));
        for pod in self.pods_of(object) {
            for volume in &pod.spec.volumes {
                let claim = pod.claim_name(volume).and_then(|it| self.claim(pod.namespace(), &it));
                claim.into_iter().for_each(|claim| {
                    claims.entry(volume.name.to_string()).or_default().push(claim)
                });
            }
        }
        // A replica that has been scaled away comes back on its old claim.
        for set in self.objects.find_workload(object).into_iter() {
            for template in &set.spec.volume_claim_templates {
                let own = self.claims_from(set, template).map(|(_, claim)| claim);
                claims.entry(template.metadata.name.to_string()).or_default().extend(own);
            }
        }
        claims.retain(|_, claims| !claims.is_empty());
        claims
    }

    /// Those that are meant where no volume is named: the ones that outlast their pods, if any do.
    pub fn main_claims(by_name: BTreeMap<String, Vec<&'a Claim>>) -> Vec<Vec<&'a Claim>> {
        let is_ephemeral = |it: &&Claim| it.metadata.controller_of_kind(Kind::Pod).is_some();
        by_name.into_values().min_set_by_key(|claims| claims.iter().all(is_ephemeral))
    }

    /// The StatefulSet that has made a claim, and from which template.
    pub fn maker_of(&self, claim: &Claim) -> Option<(&'a Workload, &'a ClaimTemplate)> {
        self.objects.stateful_sets.in_namespace(claim.namespace()).find_map(|set| {
            let mut templates = set.spec.volume_claim_templates.iter();
            Some((set, templates.find(|it| set.ordinal_of_claim(it, claim.name()).is_some())?))
        })
    }

    /// Whether its labels are only its template's, so that no tool which they name applies it.
    pub fn is_only_from_a_template(&self, claim: &Claim) -> bool {
        claim.metadata.controller().is_none_or(|it| it.kind == "StatefulSet")
            && self.maker_of(claim).is_some()
    }

    /// That of its volume, or else what it asks for.
    pub fn size_of(&self, claim: &Claim) -> Quantity {
        self.volume(&claim.spec.volume_name).map_or_else(|| claim.size(), Volume::size)
    }

    pub(crate) fn users_of_volume(&self, volume: &Volume) -> &[PodId] {
        self.claim_of(volume)
            .map_or(&[], |claim| self.users_of(&claim.metadata.namespace, &claim.metadata.name))
    }

    pub(crate) fn pods_of_volume(&self, volume: &Volume) -> impl Iterator<Item = &'a Pod> + Clone {
        self.users_of_volume(volume).iter().map(|id| self.pod(*id))
    }

    /// How full a claim is, by the agent on a node where it is mounted, or else by the kubelet.
    pub fn usage(&self, claim: &Claim) -> Option<&'a Usage> {
        let users = self.users_of(claim.namespace(), claim.name()).iter();
        let by_agent = users.map(|id| self.pod(*id)).find_map(|pod| {
            let report = self.report(self.node_id(&pod.spec.node_name)?)?;
            report.mount(&pod.metadata.uid, &claim.spec.volume_name)?.usage.as_ref()
        });
        let told = &self.snapshot.usage;
        by_agent.or_else(|| told.first_key_value().and_then(|_| told.get(&claim.reference())))
    }

    /// The claims that a StatefulSet has made from one of its templates, each with its ordinal.
    pub fn claims_from(
        &self,
        set: &'a Workload,
        template: &'a ClaimTemplate,
    ) -> impl Iterator<Item = (usize, &'a Claim)> + use<'a> {
        let stem = format!("{}-{}", template.metadata.name, set.name());
        let claims = self.objects.claims.starting_with(set.namespace(), &stem);
        claims.filter_map(|claim| Some((set.ordinal_of_claim(template, claim.name())?, claim)))
    }

    /// The attachments that go with a pod, since all that use them on its node `is_going`.
    pub(crate) fn attachments_freed_by(
        &self,
        pod: &Pod,
        is_going: impl Fn(&Pod) -> bool,
    ) -> Vec<Ref> {
        let node = &pod.spec.node_name;
        let freed = |claim: &'a Claim| {
            let mut attachments = self.attachments_of(&claim.spec.volume_name).iter();
            let here = attachments.find(|it| it.spec.node_name == *node)?;
            let mut users = self.pods_of_claim(claim).filter(|it| it.spec.node_name == *node);
            users.all(&is_going).then(|| here.reference())
        };
        self.claims_of(pod).filter_map(freed).collect()
    }

    /// The nodes that match a volume and have its driver.
    pub fn serving(&self, volume: &Volume) -> NodeSet {
        let reach = self.reach(volume);
        match self.driver_of_volume(volume) {
            Some(driver) => reach & &driver.serves,
            None => reach,
        }
    }

    /// The nodes to which the scheduler would send a pod that has this volume and no other need.
    pub fn reach(&self, volume: &Volume) -> NodeSet {
        self.within_all(
            [self.by_affinity(volume), self.by_zone_labels(volume), self.by_node_name(volume)]
                .into_iter()
                .flatten(),
        )
    }

    /// The affinity that nodes are held to, which CSI migration may have rewritten.
    pub(crate) fn effective_affinity<'v>(
        &self,
        volume: &'v Volume,
    ) -> Option<Cow<'v, NodeSelector>> {
        let migrated = self.migration(volume).filter(|(_, nodes)| !nodes.is_empty());
        migrated
            .and_then(|(key, _)| translated(volume, key))
            .map(Cow::Owned)
            .or(volume.affinity().map(Cow::Borrowed))
    }

    /// What a volume demands of a node, through its affinity or else its zone labels.
    pub fn demands(&self, volume: &Volume) -> Option<NodeSelector> {
        let labels = || {
            Some(Vec::from_iter(volume.zone_labels()))
                .filter(|all| !all.is_empty())
                .map(NodeSelector::all_of)
        };
        self.effective_affinity(volume).map(Cow::into_owned).or_else(labels)
    }

    /// The nodes that match a bound volume's affinity, if it has one.
    pub(crate) fn by_affinity(&self, volume: &Volume) -> Option<NodeSet> {
        let plain = volume.affinity().map(|affinity| self.matching_labels(affinity));
        let Some((key, migrating)) = self.migration(volume) else { return plain };
        let rewritten = self.matching_labels(&translated(volume, key)?) & migrating;
        Some(rewritten | &(plain.as_ref().unwrap_or(self.all_nodes()) - migrating))
    }

    fn migration(&self, volume: &Volume) -> Option<(&'static str, &NodeSet)> {
        let migration = Migration::of_source(volume.spec.in_tree()?.0)?;
        Some((migration.zone_key?, self.migrating(migration)?))
    }

    /// The nodes that match a volume's zone and region labels, if it has any.
    pub(crate) fn by_zone_labels(&self, volume: &Volume) -> Option<NodeSet> {
        let matching = |label: Requirement| match keys::ga_of(&label.key) {
            Some(ga) if self.version >= Version::minor(29) => {
                let by_ga = self.with_label(ga, &label.values) - &self.labelled(&label.key);
                by_ga | &self.with_label(&label.key, &label.values)
            }
            _ => self.with_label(&label.key, &label.values),
        };
        let matched = volume.zone_labels().map(matching).reduce(|a, b| a & &b)?;
        let zoned = self.within_any(Volume::ZONE_LABELS.map(|key| self.labelled(key)));
        Some(matched | &(self.all_nodes() - &zoned))
    }

    /// The nodes left by schedulers that take a volume's hostnames for node names.
    pub(crate) fn by_node_name(&self, volume: &Volume) -> Option<NodeSet> {
        if !self.version.takes_hostnames_for_names() {
            return None;
        }
        let names: Vec<&Text> =
            volume.affinity()?.node_selector_terms.iter().flat_map(hostnames).collect();
        (!names.is_empty()).then(|| self.nodes_named(names))
    }

    pub(crate) fn admitted_by(&self, class: &Class) -> NodeSet {
        class
            .topology()
            .map_or_else(|| self.all_nodes().clone(), |topology| self.matching_labels(&topology))
    }

    /// `allowedTopologies` as the provisioner reads it, with an in-tree class's zone keys renamed.
    pub(crate) fn provisioner_topology(&self, class: &Class) -> Option<NodeSelector> {
        let mut topology = class.topology()?;
        let in_tree = Migration::of_provisioner(&class.provisioner);
        let own_key = || {
            self.driver_of_class(class)?
                .place_keys()
                .find(|key| key.ends_with("/zone"))
                .map(Text::as_str)
        };
        if let Some(key) = in_tree.and_then(|migration| migration.zone_key.or_else(own_key)) {
            rename(&mut topology, keys::ZONE, key);
            rename(&mut topology, keys::BETA_ZONE, key);
        }
        Some(topology)
    }

    /// The nodes with the class's driver for which its provisioner refuses to make a volume.
    ///
    /// It knows a node only by the keys that the driver reports there, and some term of
    /// `allowedTopologies` must hold on those alone.
    pub(crate) fn refused_by_provisioner(&self, class: &Class) -> NodeSet {
        let driver = self.driver_of_class(class).filter(|driver| driver.has_topology());
        let (Some(driver), Some(topology)) = (driver, self.provisioner_topology(class)) else {
            return self.no_nodes();
        };
        let reporting = |wanted: &Requirement| match driver.keys.get(&wanted.key) {
            _ if driver.profile.unreported_keys.contains(&wanted.key.as_str()) => {
                self.all_nodes().clone()
            }
            nodes => nodes.cloned().unwrap_or_else(|| self.no_nodes()),
        };
        let accepted = topology.node_selector_terms.iter().map(|term| {
            self.matching_term(term)
                & &self.within_all(term.match_expressions.iter().map(reporting))
        });
        &driver.registered - &self.within_any(accepted)
    }

    /// The nodes where a class can make a volume that can then be mounted.
    pub fn served_by(&self, class: &Class) -> NodeSet {
        let admitted = self.admitted_by(class) - &self.refused_by_provisioner(class);
        match self.driver_of_class(class) {
            Some(driver) => (admitted & &driver.serves) - &driver.unlabelled,
            None => admitted,
        }
    }
}

/// The hostnames that all of a term's hostname requirements list.
fn hostnames(term: &NodeSelectorTerm) -> impl Iterator<Item = &Text> {
    let lists = || {
        term.match_expressions
            .iter()
            .filter(|it| it.key == keys::HOSTNAME && it.operator == Operator::In)
    };
    lists()
        .take(1)
        .flat_map(|first| &first.values)
        .filter(move |name| lists().all(|list| list.values.contains(name)))
}

fn rename(selector: &mut NodeSelector, from: &str, to: &str) {
    selector.requirements_mut().filter(|it| it.key == from).for_each(|it| it.key = to.into());
}

/// An in-tree volume's affinity as csi-translation-lib rewrites it for the driver.
fn translated(volume: &Volume, driver_key: &str) -> Option<NodeSelector> {
    let mut affinity = volume.affinity().cloned();
    let labels = &volume.metadata.labels;
    let families = [keys::ZONE, keys::BETA_ZONE].into_iter();
    let required = families.clone().find(|key| affinity.as_ref().is_some_and(|it| it.uses(key)));
    let zone_key = required
        .or_else(|| families.clone().find(|key| labels.contains(key)))
        .unwrap_or(keys::ZONE);

    let has_values = |affinity: &NodeSelector, key: &str| {
        affinity.requirements().any(|it| it.key == key && !it.values.is_empty())
    };
    if let Some(affinity) = affinity.as_mut().filter(|it| has_values(it, zone_key)) {
        rename(affinity, zone_key, driver_key);
    } else if let Some(label) = labels.get(zone_key) {
        let zones =
            Requirement::one_of(driver_key, zones_in(label).filter(|zone| !zone.is_empty()));
        let terms = &mut affinity
            .get_or_insert_with(|| NodeSelector::all_of(Vec::new()))
            .node_selector_terms;
        terms.iter_mut().for_each(|term| term.match_expressions.push(zones.clone()));
    }
    if let Some(affinity) = affinity
        .as_mut()
        .filter(|it| zone_key == keys::BETA_ZONE && has_values(it, keys::BETA_REGION))
    {
        rename(affinity, keys::BETA_REGION, keys::REGION);
    }
    affinity
}
