//! `explain`: one object's chain, its nodes, and what holds it back.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use itertools::Itertools;
use jiff::SignedDuration;
use serde::{Serialize, Serializer};
use voltopo::Gap;
use voltopo::diagnose::analysis::{Finding, Options, Report, Scope};
use voltopo::diagnose::explain::{Explainer, Explanation};
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::objects::{Kind, PodState, Ref, Resource};
use voltopo::plan;

use super::selection::{Selection, no_match};
use super::target::{self, Lookup, Target};
use super::{Globals, Status};
use crate::source::Source;
use crate::view::{self, Document, Format};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo explain                        Every waiting pod
  kubectl voltopo explain pod/db-0 -n app
  kubectl voltopo explain sts/db -n app          Its pods, and where the next could go
  kubectl voltopo explain pvc -l app=db -o json
  kubectl voltopo explain sc/fast node/worker-1";

/// How many explanations JSON and YAML hold in full. More would repeat every node and pod in each.
const UNABRIDGED: usize = 100;

/// Show an object's chain, which nodes can serve it, and what blocks the others
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Pods, claims, volumes, classes, nodes, workloads, CSI drivers or attachments
    /// [default: every waiting pod]
    #[arg(value_name = "TYPE/NAME")]
    targets: Vec<String>,

    #[command(flatten)]
    selection: Selection,

    /// Output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

/// Which objects the arguments ask about.
enum Request {
    WaitingPods,
    Named(Vec<Target>),
    Labelled(Kind),
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        let request = self.request()?;
        let (mut source, mut snapshot) = globals.read().await?;
        if let Request::Named(targets) = &request {
            source
                .read_usage_of(
                    &mut snapshot,
                    globals.namespace(),
                    targets.iter().map(|it| &it.name),
                )
                .await;
        }
        source.read_last_words(&mut snapshot, &globals.options().scope).await;
        let cluster = Cluster::new(&snapshot);
        let mut model = Model::new(&cluster);
        // Whoever asks about an object wants its cause now, however young it is.
        let options =
            Options { grace: SignedDuration::ZERO, scope: Scope::default(), ..globals.options() };
        let mut report = plan::check(&mut model, &options);
        let objects = self.find(&request, globals, &source, &cluster, &report)?;
        let named: HashSet<&Ref> = objects.iter().collect();
        let is_asked = |it: &&mut Finding| it.objects().any(|object| named.contains(object));
        source.read_logs(report.findings.iter_mut().filter(is_asked)).await;
        let mut explainer = Explainer::new(&mut model, &report);
        let mut explain = |object: &Ref| {
            let explanation = explainer.explain(object);
            explanation.with_context(|| format!("there is nothing to explain about {object}"))
        };
        let asked: Vec<Explanation> = objects.iter().unique().map(&mut explain).try_collect()?;
        // Only the data has the stories of their pods.
        let users = asked.iter().filter(|_| self.output != Format::Text).flat_map(|it| &it.pods);
        let users = users.filter(|pod| !named.contains(pod));
        let users: Vec<Explanation> = users.unique().map(explain).try_collect()?;
        let gaps = gaps_about(&asked, &report, &cluster);

        let findings = || asked.iter().flat_map(|it| &it.findings);
        // The fixes that are printed must not wait for the grace either.
        let newest = findings().filter_map(|it| it.since()).max();
        if newest.is_some_and(|it| snapshot.taken.duration_since(it) < globals.options().grace) {
            source.grace = Some(SignedDuration::ZERO);
        }
        let blank = Document::new(snapshot.taken, source.flags());
        view::answer(self.output, &Data::new(&asked, &users, &gaps), blank, |page| {
            match request {
                Request::WaitingPods => page.waiting_pods(&asked, &gaps),
                _ => page.explanations(&asked, &gaps),
            }
            page.silenced(report.summary.ignored);
        })?;
        Ok(globals.gate().status(findings().map(|it| it.severity).max(), &[]))
    }

    fn request(&self) -> anyhow::Result<Request> {
        Ok(match (self.targets.as_slice(), self.selection.selector()) {
            ([], _) => Request::WaitingPods,
            (targets, None) => Request::Named(Target::parse_all(targets)?),
            ([kind], Some(_)) if !kind.contains('/') => Request::Labelled(target::kind(kind)?),
            _ => bail!("-l goes with a type and no names, as in `explain pvc -l app=db`"),
        })
    }

    fn find(
        &self,
        request: &Request,
        globals: &Globals,
        source: &Source,
        cluster: &Cluster<'_>,
        report: &Report,
    ) -> anyhow::Result<Vec<Ref>> {
        match request {
            Request::WaitingPods => {
                Ok(waiting_pods(cluster, report, &self.selection.scope_in(globals, cluster)?))
            }
            Request::Labelled(kind) => labelled(cluster, *kind, self.selection.scope(globals)),
            Request::Named(targets) => {
                let lookup = Lookup::new(globals.namespace(), source.namespace());
                targets.iter().map(|it| it.resolve(cluster.snapshot, lookup)).collect()
            }
        }
    }
}

/// The pods that a finding holds up, and those that wait for a node or a volume without one.
fn waiting_pods(cluster: &Cluster<'_>, report: &Report, scope: &Scope) -> Vec<Ref> {
    let blocked: HashSet<&Ref> =
        report.findings.iter().flat_map(|it| &it.blocks).map(|it| &it.pod).collect();
    let pods = cluster.objects.pods.iter().filter(|pod| scope.contains(&pod.metadata));
    let waiting = pods.filter(|pod| match pod.state() {
        PodState::Waiting => true,
        state => {
            pod.needs_storage()
                && (state == PodState::Starting || blocked.contains(&pod.reference()))
        }
    });
    waiting.map(Resource::reference).collect()
}

fn labelled(cluster: &Cluster<'_>, kind: Kind, mut scope: Scope) -> anyhow::Result<Vec<Ref>> {
    scope.namespace.take_if(|_| !kind.is_namespaced());
    let matching = cluster.objects.of_kind(kind).filter(|object| scope.contains(object.meta()));
    let found = matching.map(|object| object.reference()).collect_vec();
    ensure!(!found.is_empty(), no_match(kind.name(), &scope, cluster.sees(kind)));
    Ok(found)
}

/// All that could not be read, and what could not be judged about these objects and their pods.
fn gaps_about(asked: &[Explanation], report: &Report, cluster: &Cluster<'_>) -> Vec<Gap> {
    let subjects: HashSet<&Ref> = (asked.iter().flat_map(|it| it.pods.iter().chain([&it.object])))
        .chain(cluster.snapshot.gaps.iter().filter_map(|gap| gap.object.as_ref()))
        .collect();
    let relevant = |gap: &&Gap| gap.object.as_ref().is_none_or(|it| subjects.contains(it));
    report.not_checked.iter().filter(relevant).cloned().collect()
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    pods: Vec<Entry<'a>>,
    /// The other kinds.
    objects: Vec<Entry<'a>>,
    /// Each finding once, and whole.
    findings: Vec<&'a Arc<Finding>>,
    abridged: bool,
    not_checked: &'a [Gap],
}

/// An explanation that is abridged, if at all, only as it is written.
struct Entry<'a> {
    explanation: &'a Explanation,
    abridged: bool,
}

impl<'a> Data<'a> {
    fn new(asked: &'a [Explanation], users: &'a [Explanation], not_checked: &'a [Gap]) -> Self {
        let (all, abridged) = (asked.iter().chain(users), asked.len() + users.len() > UNABRIDGED);
        let findings = all.clone().flat_map(|it| &it.findings).unique_by(|it| Arc::as_ptr(it));
        let entries = all.map(|explanation| Entry { explanation, abridged });
        let (pods, objects) = entries.partition(|entry| entry.explanation.placement.is_some());
        Self { pods, objects, findings: findings.collect(), abridged, not_checked }
    }
}

impl Serialize for Entry<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.abridged {
            true => self.explanation.abridged().serialize(serializer),
            false => self.explanation.serialize(serializer),
        }
    }
}
