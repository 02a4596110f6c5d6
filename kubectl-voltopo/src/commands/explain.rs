//! `explain`: one object's chain, its nodes, and what holds it back.

use anyhow::Context;
use jiff::SignedDuration;
use serde::Serialize;
use voltopo::Gap;
use voltopo::analysis::{self, Options, Scope};
use voltopo::cluster::Cluster;
use voltopo::explain::{Explainer, Explanation};
use voltopo::objects::{PodState, Ref, Resource};
use voltopo::placement::Model;

use super::target::{Lookup, Target};
use super::{Globals, Status};
use crate::render::{self, Format, Output, Page};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo explain                    Every waiting pod
  kubectl voltopo explain pod/db-0 -n app
  kubectl voltopo explain pvc data logs -n app";

/// Show an object's chain, which nodes can serve it, and what blocks the others
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Pods or claims [default: every waiting pod]
    #[arg(value_name = "TYPE/NAME")]
    targets: Vec<String>,

    /// Output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    pods: Vec<&'a Explanation>,
    /// The other kinds.
    objects: Vec<&'a Explanation>,
    not_checked: &'a [Gap],
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        let targets = Target::parse_all(&self.targets)?;
        let (source, snapshot) = globals.read().await?;
        let lookup = globals.namespace().map_or(Lookup::Preferring(source.namespace()), Lookup::In);
        let mut objects: Vec<Ref> = targets
            .iter()
            .map(|target| target.resolve(&snapshot, lookup))
            .collect::<Result<_, _>>()?;

        let cluster = Cluster::new(&snapshot);
        let mut model = Model::new(&cluster);
        // Whoever asks about an object wants its cause now, however young it is.
        let options =
            Options { grace: SignedDuration::ZERO, scope: Scope::default(), ..globals.options() };
        let report = analysis::analyse(&mut model, &options);
        if targets.is_empty() {
            objects = waiting_pods(&cluster, &globals.options().scope);
        }
        let mut explainer = Explainer::new(&mut model, &report);
        let explain = |object: &Ref| {
            explainer
                .explain(object)
                .with_context(|| format!("there is nothing to explain about a {}", object.kind))
        };
        let explanations: Vec<Explanation> =
            objects.iter().map(explain).collect::<Result<_, _>>()?;
        let relevant = |gap: &&Gap| {
            gap.object
                .as_ref()
                .is_none_or(|object| objects.contains(object) || snapshot.gaps.contains(gap))
        };
        let not_checked: Vec<Gap> = report.not_checked.iter().filter(relevant).cloned().collect();

        let mut out = Output::stdout();
        let (pods, objects) =
            explanations.iter().partition(|explanation| explanation.placement.is_some());
        render::write(
            &mut out,
            self.output,
            &Document { pods, objects, not_checked: &not_checked },
            |out| {
                Page::new(out, snapshot.taken, source.flags())
                    .explanations(&explanations, &not_checked)
            },
        )?;
        out.finish()?;
        Ok(globals.status(
            explanations.iter().flat_map(|it| &it.findings).map(|finding| finding.severity).max(),
        ))
    }
}

/// The pods that wait for a node, or on their node for a volume.
fn waiting_pods(cluster: &Cluster<'_>, scope: &Scope) -> Vec<Ref> {
    let pods = cluster.pods().map(|(_, pod)| pod).filter(|pod| scope.contains(&pod.metadata));
    let waiting = pods.filter(|pod| {
        pod.state() == PodState::Waiting || pod.state() == PodState::Starting && pod.needs_storage()
    });
    waiting.map(Resource::reference).collect()
}
