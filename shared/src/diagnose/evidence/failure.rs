//! What drivers, kubelets and the scheduler have said of a step that has yet to succeed.

use std::cell::LazyCell;

use jiff::Timestamp;

use crate::diagnose::finding::{Data, Words};
use crate::drivers::errors::{self, Cause, Meaning, Operation};
use crate::model::cluster::Cluster;
use crate::model::placement::Mount;
use crate::objects::{Attachment, Claim, Event, Kind, Pod, PodState, Quantity, Ref};
use crate::{Text, keys};

#[derive(Clone, Copy)]
pub struct Failure<'a> {
    pub text: &'a str,
    pub meaning: &'static Meaning,
}

impl<'a> Failure<'a> {
    pub fn new(operation: Operation, driver: Option<&Text>, text: &'a str) -> Self {
        Self { text, meaning: errors::interpret(operation, driver.map(Text::as_str), text) }
    }

    pub fn cause(&self) -> Cause {
        self.meaning.cause
    }

    pub fn is_vague(&self) -> bool {
        self.cause() == Cause::Vague
    }

    pub fn is_progress(&self) -> bool {
        self.cause() == Cause::Progress
    }

    /// The obstacle, to follow a colon.
    pub fn says(&self) -> String {
        let (says, program) = (self.meaning.says, errors::missing_program(self.text));
        match (self.cause(), program, errors::bound(self.text)) {
            (Cause::Program, Some(program), _) => {
                format!("the driver does not find the program {program}")
            }
            (Cause::Size, _, Some(bound)) => format!("{says}; its limit is {bound}"),
            _ if self.meaning.is_unknown() => format!("the error is \"{}\"", self.core()),
            _ if self.meaning.is_general() && !self.is_vague() => {
                format!("{says} (\"{}\")", self.core())
            }
            _ => says.to_owned(),
        }
    }

    /// The driver's own words, without what each caller has put before them.
    fn core(&self) -> String {
        const LONGEST: usize = 200;
        let text = gist(self.text);
        let text = ["Output: ", "desc = "]
            .iter()
            .find_map(|it| text.rsplit_once(it))
            .map_or(text, |(_, own)| own);
        let text = text.trim().trim_end_matches('.');
        match text.get(..text.floor_char_boundary(LONGEST)).filter(|start| start.len() < text.len())
        {
            Some(start) => format!("{start}..."),
            None => text.to_owned(),
        }
    }

    /// The least or greatest size that it states. Providers write GB for GiB.
    pub fn bound(&self) -> Option<Quantity> {
        let bound = errors::bound(self.text).or_else(|| errors::bound(self.meaning.remedy))?;
        let (number, unit) = bound.split_once(' ')?;
        format!("{number}{}i", unit.get(..1)?).parse().ok()
    }

    pub fn remedy(&self) -> Words {
        let program = errors::missing_program(self.text).filter(|_| self.cause() == Cause::Program);
        program.map_or(self.meaning.remedy.into(), |program| {
            let package = errors::package_of(program).map(|it| format!(" (on Debian, {it})"));
            let package = package.unwrap_or_default();
            format!("install {program}{package} on the node, or point the driver at where it is")
                .into()
        })
    }

    /// What it means for a volume that exists.
    pub fn data(&self) -> Data {
        match self.cause() {
            Cause::Gone => {
                Data::at_risk("the disk may have been deleted; look for a snapshot or backup")
            }
            Cause::Damaged | Cause::Faulty => Data::maybe_damaged(),
            _ => Data::intact(),
        }
    }

    pub fn quote(&self) -> String {
        format!("the error: {}", gist(self.text))
    }
}

/// A message without the preamble that Kubernetes puts before a driver's own words.
pub fn gist(message: &str) -> &str {
    message.split_once("\" : ").map_or(message, |(_, own)| own)
}

/// The volume that an event of the kubelet or the attach controller is about.
pub fn volume_in(event: &Event) -> Option<&str> {
    Some(event.message.split_once("for volume \"")?.1.split_once('"')?.0)
}

/// The driver or provisioner that was asked for a claim's volume.
pub fn provisioner_of<'a>(cluster: &'a Cluster<'a>, claim: &'a Claim) -> Option<&'a Text> {
    let of_class = cluster.class_of(claim).map(|class| {
        cluster.driver_of_class(class).map_or(&class.provisioner, |driver| &driver.name)
    });
    of_class.or(claim.metadata.annotations.get(keys::STORAGE_PROVISIONER))
}

/// A mount's driver. Where the volume cannot be read, its claim may still tell.
pub fn driver_of<'a>(cluster: &'a Cluster<'a>, mount: &Mount<'a>) -> Option<&'a Text> {
    let of_claim = || mount.claim()?.metadata.annotations.get(keys::STORAGE_PROVISIONER);
    mount.driver(cluster).map(|driver| &driver.name).or_else(of_claim)
}

pub fn of_provisioning<'a>(cluster: &'a Cluster<'a>, claim: &'a Claim) -> Option<Failure<'a>> {
    let failed = |it: &&Event| it.reason == Event::PROVISIONING_FAILED && !claim.is_bound();
    let events = cluster.events_of(claim).filter(failed);
    let events = events.filter(|event| !is_of_former_node(claim, event)).collect();
    most_telling(Operation::Provision, provisioner_of(cluster, claim), events)
}

/// Whether a provisioner's error is about a node other than the one that the claim is now sent to.
pub fn is_of_former_node(claim: &Claim, event: &Event) -> bool {
    const BEFORE_NODE: [&str; 5] = [
        "failed to get target node: node ",
        "no topology key found on CSINode ",
        "no topology key found for node ",
        "failed to get selected CSINode ",
        "CSINode for selected node ",
    ];
    let rest = BEFORE_NODE.iter().find_map(|phrase| Some(event.message.split_once(phrase)?.1));
    let named = rest.and_then(|rest| rest.split([' ', ':', '"']).find(|word| !word.is_empty()));
    named.zip(claim.selected_node()).is_some_and(|(named, selected)| *selected != named)
}

/// The server's last refusal to create the claim of an ephemeral volume.
pub fn of_creating<'a>(cluster: &Cluster<'a>, mount: &Mount<'a>) -> Option<&'a Event> {
    let claim = mount.claim_ref().filter(|_| mount.source.ephemeral.is_some())?;
    cluster.last_event(mount.pod, |it| it.reason == Event::FAILED_BINDING && names(it, &claim))
}

/// Where claims were not read, only a refusal that goes on shows that one is missing.
pub fn is_refused_unseen<'a>(cluster: &Cluster<'a>, mount: &Mount<'a>) -> bool {
    !cluster.sees(Kind::PersistentVolumeClaim)
        && mount.claim().is_none()
        && of_creating(cluster, mount).is_some_and(|it| is_recent(cluster, it))
}

pub fn names(event: &Event, claim: &Ref) -> bool {
    event.message.split([' ', ':']).any(|word| claim.name == word)
}

/// Whether an object that a claim needs does not exist, as the snapshot or else its provisioner tells.
pub fn is_missing<'a>(cluster: &Cluster<'a>, claim: &'a Claim, object: &Ref) -> bool {
    let Some(kind) = object.known_kind().filter(|_| cluster.objects.get(object).is_none()) else {
        return false;
    };
    let not_found = format!("{} \"{}\" not found", kind.resource(), object.name);
    cluster.would_see(kind, &object.namespace, &object.name)
        || cluster
            .last_event(claim, Event::is_failure)
            .is_some_and(|it| it.message.contains(&not_found))
}

/// Whether a pod has its node, and nothing shows that its volumes are mounted.
pub fn is_mounting<'a>(cluster: &Cluster<'a>, pod: &'a Pod) -> bool {
    if pod.state() != PodState::Starting {
        return false;
    }
    let is_past = |event: &Event| Event::PAST_MOUNTING.contains(&event.reason.as_str());
    let Some(past) = cluster.last_event(pod, is_past) else { return true };
    // After a reboot everything is mounted again, and the events of the first start are still there.
    let fails = |event: &Event| {
        [Event::FAILED_MOUNT, Event::FAILED_MAP].contains(&event.reason.as_str())
            && !is_of_configuration(event)
    };
    let failed = cluster.last_event(pod, fails).and_then(Event::last_seen);
    let restarted = pod.waiting_since().filter(|_| pod.is_restarting());
    past.last_seen().is_some_and(|seen| Some(seen) < failed.max(restarted))
}

/// The earliest that a mount's volume can have reached its pod's node.
pub fn attached_at<'a>(cluster: &Cluster<'a>, mount: &Mount<'a>) -> Option<Timestamp> {
    let is_its =
        |it: &Event| it.reason == Event::ATTACHED && volume_in(it) == Some(mount.volume_name());
    let told = cluster.last_event(mount.pod, is_its).and_then(Event::last_seen);
    told.max(attachment(cluster, mount).and_then(|it| it.metadata.creation_timestamp))
}

pub fn attachment<'a>(cluster: &Cluster<'a>, mount: &Mount<'a>) -> Option<&'a Attachment> {
    let attachments = cluster.attachments_of(mount.claim()?.spec.volume_name.non_empty()?);
    attachments.iter().copied().find(|it| it.spec.node_name == mount.pod.spec.node_name)
}

pub fn of_attaching<'a>(cluster: &'a Cluster<'a>, mount: &Mount<'a>) -> Option<Failure<'a>> {
    let driver = driver_of(cluster, mount);
    let stated = attachment(cluster, mount).filter(|it| !it.status.attached);
    let stated = stated.and_then(|it| it.status.attach_error.as_ref());
    let stated = stated.map(|error| Failure::new(Operation::Attach, driver, &error.message));
    let told =
        || most_telling(Operation::Attach, driver, current(cluster, mount, Event::FAILED_ATTACH));
    better(stated, told)
}

/// The error in a status is the latest, but a timeout there can hide the one that events tell of.
pub fn better<'a>(
    stated: Option<Failure<'a>>,
    told: impl FnOnce() -> Option<Failure<'a>>,
) -> Option<Failure<'a>> {
    match stated {
        Some(vague) if vague.is_vague() => told().filter(|it| !it.is_vague()).or(stated),
        _ => stated.or_else(told),
    }
}

pub fn of_detaching(attachment: &Attachment) -> Option<Failure<'_>> {
    let error = attachment.status.detach_error.as_ref()?;
    Some(Failure::new(Operation::Detach, Some(&attachment.spec.attacher), &error.message))
}

pub fn of_mounting<'a>(cluster: &'a Cluster<'a>, mount: &Mount<'a>) -> Option<Failure<'a>> {
    let events = [Event::FAILED_MOUNT, Event::FAILED_MAP].map(|it| current(cluster, mount, it));
    most_telling(Operation::Mount, driver_of(cluster, mount), events.concat())
}

/// The error in an object's events with one of these reasons, and when that was first seen.
pub fn in_events<'a>(
    operation: Operation,
    driver: Option<&Text>,
    events: impl Iterator<Item = &'a Event>,
    reasons: &[&str],
) -> Option<(Failure<'a>, Option<Timestamp>)> {
    let events: Vec<_> = events.filter(|it| reasons.contains(&it.reason.as_str())).collect();
    let first = events.iter().filter_map(|it| it.metadata.creation_timestamp).min();
    Some((most_telling(operation, driver, events)?, first))
}

/// Whether one of a pod's events tells of a failure to attach or mount that has not passed.
pub fn is_current<'a>(cluster: &Cluster<'a>, mounts: &[Mount<'a>], event: &Event) -> bool {
    let about = mounts.iter().find(|mount| volume_in(event) == Some(mount.volume_name()));
    event.is_failure()
        && event.reason != Event::FAILED_SCHEDULING
        && about.is_none_or(|mount| !passed(cluster, mount, &event.reason)(event))
}

/// Whether a kubelet says that it lacks a config map, a secret or a token for a pod.
pub fn is_of_configuration(event: &Event) -> bool {
    fails_to_mount(event, &["configmap", "secret", "failed to fetch token", "not registered"])
}

/// Whether a kubelet says that the mount command failed, or that a host's folder is wrong.
pub fn is_of_share_or_folder(event: &Event) -> bool {
    fails_to_mount(event, &["mount failed", "hostPath type check failed"])
}

fn fails_to_mount(event: &Event, phrases: &[&str]) -> bool {
    event.reason == Event::FAILED_MOUNT
        && phrases.iter().any(|it| gist(&event.message).contains(it))
}

/// Whether the scheduler's last word on a pod names its volumes among the reasons.
pub fn scheduler_blames_volumes(pod: &Pod) -> bool {
    pod.scheduler_message().is_some_and(|message| {
        let message = message.to_lowercase();
        ["volume", "enough free storage", "no available disk"].iter().any(|it| message.contains(it))
    })
}

/// Whether an event is one that is still being repeated.
pub fn is_recent(cluster: &Cluster<'_>, event: &Event) -> bool {
    event.is_recent(cluster.snapshot.taken)
}

fn current<'a>(cluster: &Cluster<'a>, mount: &Mount<'a>, reason: &str) -> Vec<&'a Event> {
    let is_its = |it: &&Event| it.reason == reason && volume_in(it) == Some(mount.volume_name());
    let has_passed = LazyCell::new(|| passed(cluster, mount, reason));
    cluster.events_of(mount.pod).filter(is_its).filter(|event| !(*has_passed)(event)).collect()
}

/// Tells which of a mount's failures with this reason are over.
fn passed<'a>(
    cluster: &Cluster<'a>,
    mount: &Mount<'a>,
    reason: &str,
) -> impl Fn(&Event) -> bool + use<'a> {
    let is_attach = reason == Event::FAILED_ATTACH;
    let attachment = attachment(cluster, mount).filter(|_| is_attach);
    let is_later_step = |it: &Event| match is_attach {
        true => {
            volume_in(it) == Some(mount.volume_name())
                && (it.reason == Event::ATTACHED
                    || it.reason == Event::FAILED_MOUNT && !it.message.contains("WaitForAttach"))
        }
        // Ownership is changed only on a volume that is mounted.
        false => changes_ownership_of(mount, it),
    };
    let later_step = cluster.last_event(mount.pod, is_later_step);
    move |failure| match attachment {
        // No attachment is asked for while another node holds the volume.
        Some(attachment) => attachment.status.attached || failure.message.contains("Multi-Attach"),
        None => later_step.is_some_and(|it| it.last_seen() >= failure.last_seen()),
    }
}

/// Whether an event says that the kubelet is walking this mount's files.
pub fn changes_ownership_of(mount: &Mount<'_>, event: &Event) -> bool {
    event.reason == Event::CHANGING_OWNERSHIP
        && event.message.split(['/', ' ', ',']).any(|word| mount.volume_name() == word)
}

/// The latest error. Timeouts and retries hide the real one, so one from just before them is better.
fn most_telling<'a>(
    operation: Operation,
    driver: Option<&Text>,
    events: Vec<&'a Event>,
) -> Option<Failure<'a>> {
    let latest = events.iter().map(|event| event.last_seen()).max()?;
    let is_near = |event: &&Event| {
        latest
            .zip(event.last_seen())
            .is_none_or(|(a, b)| a.duration_since(b) < Event::REPEATED_WITHIN)
    };
    let read = |it: &'a Event| (Failure::new(operation, driver, &it.message), it.last_seen());
    let failures = events.into_iter().filter(is_near).map(read);
    failures.max_by_key(|(it, seen)| (!it.is_vague(), *seen)).map(|(failure, _)| failure)
}
