//! `resize`: grow claims in place or move them to another size, then have their templates follow.

use std::mem;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Claim, Command, Kind, Quantity, Ref, Resource};
use voltopo::plan::fixes::{Withheld, resize};
use voltopo::plan::moves::Waivers;
use voltopo::words;

use super::console::{Console, WriteArgs};
use super::target::{Lookup, Target};
use super::{Globals, Status, templates};
use crate::engine::{Fixes, MoveSettings, Phase, Plan, Resizing, Turn};
use crate::signals;
use crate::source::Source;
use crate::view::Format;

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo resize pvc/data -n app --size 200Gi
  kubectl voltopo resize sts/db -n app --size 200Gi              Every replica, and the template
  kubectl voltopo resize sts/db -n app --size 20Gi --claim wal   One of several volumes

Exit status: 0 all have the size, 1 one failed, was not verified or was refused, 2 could not run.";

/// Give claims another size: in place where their class allows, and otherwise by a warm move
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The claims, or the pods or workloads that have them
    #[arg(value_name = "TYPE/NAME", required = true)]
    targets: Vec<String>,

    /// The new size, such as 200Gi
    #[arg(long, value_name = "SIZE", value_parser = resize::parse_size)]
    size: Quantity,

    /// Which of a pod's volumes is meant, by the name that it has in the pod
    #[arg(long, value_name = "NAME")]
    claim: Option<String>,

    /// The image of a copy's helper pods: one with sh, head, sleep and tar, or voltopo's own
    #[arg(long, value_name = "IMAGE", default_value = MoveSettings::IMAGE)]
    image: String,

    /// Accept the risk that a refusal names, such as stopping the last ready replica
    #[arg(long)]
    force: bool,

    /// Also change what Argo CD, Flux or an operator would fight over
    #[arg(long)]
    force_managed: bool,

    #[command(flatten)]
    consent: WriteArgs,

    /// Output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

impl Args {
    pub async fn run(self, globals: &Globals) -> Result<Status> {
        let (source, mut snapshot) = globals.read().await?;
        let mut resizing = {
            let cluster = Cluster::new(&snapshot);
            let claims = self.claims(globals, &source, &cluster)?;
            Resizing::new(&cluster, &claims, self.size, self.settings())
        };
        let mut console =
            Console::new(source, Some(&snapshot), globals.namespace(), &self.consent, self.output)?;
        console.again = self.again(&resizing.claims);
        signals::survive_hangup()?;
        console.name_the_cluster()?;
        if resizing.is_needless() {
            let claims = words::listed(&resizing.claims);
            console.say(format!("Nothing to resize: {claims} at {} already.", self.size))?;
        } else {
            templates::announce(&mut console, &snapshot, &resizing.claims)?;
        }

        // The data have room for one plan, so what the others withhold becomes a warning.
        let (mut plan, mut others) = (Arc::new(Plan::Fixes(Fixes::default())), Vec::new());
        loop {
            match resizing.next(&console.source, &snapshot, &console.receipt).await {
                None => break,
                Some(Turn::Wait(sizes)) => console.observe(sizes).await?,
                Some(Turn::Plan(Phase::Template, intent)) => {
                    break templates::follow(&mut console, *intent).await?;
                }
                Some(Turn::Plan(phase, intent)) => {
                    let planned = console.prepare(*intent).await?;
                    console.carry_out(&planned).await?;
                    others.push(match phase {
                        Phase::Restart => planned.plan,
                        _ => mem::replace(&mut plan, planned.plan),
                    });
                }
            }
            if console.may_have_changed_a_cluster() {
                snapshot = globals.read_again(&console.source).await?;
            }
        }
        for Withheld { finding, reason, .. } in others.iter().flat_map(|it| withheld(it)) {
            console.warnings.push(format!("{} is not resized: {reason}", finding.object).into());
        }
        let is_withheld = others.iter().chain([&plan]).any(|it| !withheld(it).is_empty());
        console.end(&plan).map(|status| if is_withheld { Status::Findings } else { status })
    }

    fn settings(&self) -> MoveSettings {
        let waivers = Waivers { force: self.force, force_managed: self.force_managed };
        MoveSettings { waivers, image: self.image.clone(), ..MoveSettings::default() }
    }

    fn again(&self, claims: &[Ref]) -> Command {
        let namespace = claims.first().map(|it| ["-n", it.namespace.as_str()]);
        let claim = self.claim.as_deref().map(|name| ["--claim", name]);
        let image = (self.image != MoveSettings::IMAGE).then_some(["--image", &self.image]);
        let waivers =
            [self.force.then_some("--force"), self.force_managed.then_some("--force-managed")];
        let flags = namespace
            .into_iter()
            .chain(claim)
            .chain(image)
            .flatten()
            .chain(waivers.into_iter().flatten());
        Command::voltopo("resize")
            .args(&self.targets)
            .args(flags)
            .args(["--size", &self.size.to_string()])
    }

    fn claims<'a>(
        &self,
        globals: &Globals,
        source: &Source,
        cluster: &Cluster<'a>,
    ) -> Result<Vec<&'a Claim>> {
        let lookup = Lookup::new(globals.namespace(), source.namespace());
        let mut claims = Vec::new();
        for target in Target::parse_all(&self.targets)? {
            let object = target.resolve(cluster.snapshot, lookup)?;
            let mut own = cluster.claims_by_name(&object);
            let names = words::listed(own.keys());
            ensure!(!own.is_empty(), "{object} has no claim to resize");
            claims.extend(
                match self.claim.as_deref().filter(|_| target.kind != Kind::PersistentVolumeClaim) {
                    Some(name) if let Some(named) = own.remove(name) => named,
                    Some(name) => bail!("{object} has no volume {name}; it has {names}"),
                    None => Cluster::main_claims(own).into_iter().exactly_one().map_err(|_| {
                        anyhow!("{object} has the volumes {names}; say which with --claim")
                    })?,
                },
            );
        }
        Ok(claims.into_iter().unique_by(|it| it.reference()).collect())
    }
}

fn withheld(plan: &Plan) -> &[Withheld] {
    if let Plan::Fixes(fixes) = plan { &fixes.agenda.withheld } else { &[] }
}
