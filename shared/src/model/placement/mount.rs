//! The chain from one of a pod's volumes to its claim, volume, class and driver.

use std::borrow::Cow;

use crate::model::cluster::{Cluster, Driver};
use crate::objects::{Claim, Class, Kind, NodeSelector, Pod, PodVolume, Ref, Resource, Volume};
use crate::{Text, keys};

#[derive(Clone, Copy)]
pub struct Mount<'a> {
    pub index: usize,
    pub pod: &'a Pod,
    pub source: &'a PodVolume,
    pub binding: Binding<'a>,
}

/// What stands behind a mount, in the scheduler's terms.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    /// The volume is written into the pod.
    Inline,
    /// A link of the chain could not be read, or is yet to be made.
    Unknown {
        claim: Option<&'a Claim>,
    },
    Missing,
    Terminating {
        claim: &'a Claim,
    },
    /// The ephemeral claim's name is taken by a claim that was not made for this pod.
    Foreign {
        claim: &'a Claim,
    },
    Lost {
        claim: &'a Claim,
    },
    Bound {
        claim: &'a Claim,
        volume: &'a Volume,
    },
    /// The claim binds once a node is chosen, which may have happened.
    Delayed {
        claim: &'a Claim,
        class: &'a Class,
        selected: Option<&'a Text>,
    },
    /// The claim must bind before the pod can be scheduled.
    Immediate {
        claim: &'a Claim,
        class: Option<&'a Class>,
    },
}

impl<'a> Mount<'a> {
    pub fn all(cluster: &Cluster<'a>, pod: &'a Pod) -> impl Iterator<Item = Self> {
        let sources = pod.spec.volumes.iter().filter(|source| source.needs_storage());
        sources.enumerate().map(move |(index, source)| Self {
            index,
            pod,
            source,
            binding: Binding::of_source(cluster, pod, source),
        })
    }

    /// The mounts of a pod's replacement, which gets new ephemeral claims.
    pub(crate) fn of_replacement(
        cluster: &Cluster<'a>,
        pod: &'a Pod,
    ) -> impl Iterator<Item = Self> {
        Self::all(cluster, pod).map(|mount| {
            let Some(claim) = mount.source.ephemeral.as_ref().and(mount.claim()) else {
                return mount;
            };
            let binding = match cluster.class_of(claim) {
                Some(class) if class.is_delayed() && class.provisions() => {
                    Binding::Delayed { claim, class, selected: None }
                }
                _ => Binding::Unknown { claim: None },
            };
            Self { binding, ..mount }
        })
    }

    pub fn claim(&self) -> Option<&'a Claim> {
        use Binding::{Bound, Delayed, Foreign, Immediate, Lost, Terminating};
        match self.binding {
            Binding::Inline | Binding::Missing => None,
            Binding::Unknown { claim } => claim,
            Terminating { claim } | Foreign { claim } | Lost { claim } => Some(claim),
            Bound { claim, .. } | Delayed { claim, .. } | Immediate { claim, .. } => Some(claim),
        }
    }

    /// The claim that it names, whether or not that exists.
    pub fn claim_ref(&self) -> Option<Ref> {
        let name = self.pod.claim_name(self.source)?;
        Some(Ref::new(Kind::PersistentVolumeClaim, self.pod.namespace(), &name))
    }

    pub fn volume(&self) -> Option<&'a Volume> {
        match self.binding {
            Binding::Bound { volume, .. } => Some(volume),
            _ => None,
        }
    }

    /// What the kubelet calls it in events: the name of its volume, or else its own.
    pub fn volume_name(&self) -> &'a Text {
        self.claim().map_or(&self.source.name, |claim| &claim.spec.volume_name)
    }

    pub fn driver<'c>(&self, cluster: &'c Cluster<'a>) -> Option<&'c Driver<'a>> {
        match self.binding {
            Binding::Inline => cluster.driver_of_inline(self.source),
            binding => binding.driver(cluster),
        }
    }

    /// What the scheduler holds a node to: the volume's affinity, or else its class's topology.
    pub(crate) fn topology(&self, cluster: &Cluster<'_>) -> Option<NodeSelector> {
        match self.binding {
            Binding::Bound { volume, .. } => {
                cluster.effective_affinity(volume).map(Cow::into_owned)
            }
            binding => binding.awaiting_class()?.1.topology(),
        }
    }

    /// What to call it: `pvc/data`, or `volume scratch` where there is no claim.
    pub fn title(&self) -> String {
        self.claim_ref()
            .map_or_else(|| format!("volume {}", self.source.name), |claim| claim.short())
    }
}

impl<'a> Binding<'a> {
    pub fn of_claim(cluster: &Cluster<'a>, claim: &'a Claim) -> Self {
        let unknown = Self::Unknown { claim: Some(claim) };
        let volume_name = &claim.spec.volume_name;
        let volume = cluster.volume(volume_name);
        // The controller revives a Lost claim whose volume is back with its exact UID.
        let is_back = |volume: &Volume| {
            volume.is_reserved_for(claim)
                && volume.spec.claim_ref.iter().all(|it| !it.uid.is_empty())
        };
        if claim.is_lost() && !volume.is_some_and(is_back) {
            return Self::Lost { claim };
        }
        if !volume_name.is_empty()
            && volume.is_none()
            && !cluster.would_see(Kind::PersistentVolume, &Text::EMPTY, volume_name)
        {
            return unknown;
        }
        if claim.is_bound() {
            return volume.map_or(Self::Lost { claim }, |volume| Self::Bound { claim, volume });
        }
        // A server gives the default class at once, so a stored claim without one proves there is none.
        let class_unread = match claim.class_name() {
            Some(name) => {
                !name.is_empty() && !cluster.would_see(Kind::StorageClass, &Text::EMPTY, name)
            }
            None => claim.status.phase.is_none() && !cluster.sees(Kind::StorageClass),
        };
        match cluster.class_of(claim) {
            class if !volume_name.is_empty() => Self::Immediate { claim, class },
            Some(class) if class.is_delayed() => {
                Self::Delayed { claim, class, selected: claim.selected_node() }
            }
            None if class_unread => unknown,
            class => Self::Immediate { claim, class },
        }
    }

    fn of_source(cluster: &Cluster<'a>, pod: &Pod, source: &PodVolume) -> Self {
        let Some(name) = pod.claim_name(source) else { return Self::Inline };
        let ephemeral = source.ephemeral.is_some();
        let owned = |claim: &Claim| {
            claim.metadata.controller().is_some_and(|owner| owner.uid == pod.metadata.uid)
        };
        match cluster.claim(pod.namespace(), &name) {
            None if cluster.would_see(Kind::PersistentVolumeClaim, pod.namespace(), &name) => {
                Self::Missing
            }
            None => Self::Unknown { claim: None },
            Some(claim) if claim.metadata.is_terminating() && !claim.is_lost() => {
                Self::Terminating { claim }
            }
            Some(claim) if ephemeral && !owned(claim) => Self::Foreign { claim },
            Some(claim) => Self::of_claim(cluster, claim),
        }
    }

    /// The claim, if it is to get a new volume, now or once it has a pod.
    pub(crate) fn to_be_provisioned(self) -> Option<&'a Claim> {
        let claim = match self {
            Self::Delayed { claim, class, .. } => class.provisions().then_some(claim),
            Self::Immediate { claim, class } => {
                class.is_none_or(Class::provisions).then_some(claim)
            }
            Self::Unknown { claim } => claim,
            _ => None,
        };
        claim.filter(|claim| claim.spec.volume_name.is_empty())
    }

    /// The claim, once a provisioner has been asked for its volume, and until it has one.
    pub(crate) fn awaiting_provisioner(&self) -> Option<&'a Claim> {
        let asked = |claim: &Claim| claim.metadata.annotations.contains(keys::STORAGE_PROVISIONER);
        let claim = match *self {
            Self::Delayed { claim, class, selected } => {
                (class.provisions() && (selected.is_some() || asked(claim))).then_some(claim)
            }
            Self::Immediate { claim, class } => class?.provisions().then_some(claim),
            Self::Unknown { claim } => claim.filter(|it| asked(it) || it.selected_node().is_some()),
            _ => None,
        };
        // A manifest that no server has seen is unbound as a matter of course.
        claim.filter(|claim| claim.spec.volume_name.is_empty() && claim.status.phase.is_some())
    }

    /// The claim and class, while the class has yet to deliver a volume.
    pub fn awaiting_class(&self) -> Option<(&'a Claim, &'a Class)> {
        match *self {
            Self::Delayed { claim, class, .. } => Some((claim, class)),
            Self::Immediate { claim, class } if claim.spec.volume_name.is_empty() => {
                Some((claim, class?))
            }
            _ => None,
        }
    }

    /// The driver of the volume, or of the class that will make it.
    pub fn driver<'c>(&self, cluster: &'c Cluster<'a>) -> Option<&'c Driver<'a>> {
        match self {
            Self::Bound { volume, .. } => cluster.driver_of_volume(volume),
            _ => cluster.driver_of_class(self.awaiting_class()?.1),
        }
    }

    /// Whether the scheduler refuses the pod before it looks at any node.
    pub(crate) fn blocks_scheduling(&self) -> bool {
        match self {
            Self::Inline | Self::Unknown { .. } | Self::Delayed { .. } => false,
            Self::Bound { claim, .. } => claim.is_lost(),
            _ => true,
        }
    }
}
