//! `resize`: grow claims in place or move them to another size, then have their templates follow.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use jiff::SignedDuration;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Claim, Command, Kind, Quantity, Ref, Resource};
use voltopo::plan::fixes::resize::{self, Way};
use voltopo::plan::moves::Waivers;
use voltopo::{Snapshot, words};

use super::console::{Console, WriteArgs};
use super::target::{Lookup, Target};
use super::{Globals, Status, templates};
use crate::engine::{Fixes, Intent, MoveSettings, Plan, Planned};
use crate::signals;
use crate::source::{Origin, Source};
use crate::view::Format;

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo resize pvc/data -n app --size 200Gi
  kubectl voltopo resize sts/db -n app --size 200Gi              Every replica, and the template
  kubectl voltopo resize sts/db -n app --size 20Gi --claim wal   One of several volumes

Exit status: 0 all have the size, 1 one failed, was not verified or was refused, 2 could not run.";

const TIMEOUT: SignedDuration = SignedDuration::from_mins(10);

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
        let (claims, ways) = {
            let cluster = Cluster::new(&snapshot);
            let claims = self.claims(globals, &source, &cluster)?;
            let ways = claims.iter().map(|it| resize::way(&cluster, it, self.size)).collect_vec();
            (claims.into_iter().map(Resource::reference).collect_vec(), ways)
        };
        let by = |way| {
            claims
                .iter()
                .zip(&ways)
                .filter(|(_, it)| **it == way)
                .map(|(it, _)| it.clone())
                .collect_vec()
        };
        let (moving, growing) = (by(Way::Move), by(Way::InPlace));
        if !moving.is_empty() {
            source
                .read_usage_of(&mut snapshot, globals.namespace(), moving.iter().map(|it| &it.name))
                .await;
        }
        let consent = self.consent.or_timeout(TIMEOUT);
        let mut console =
            Console::new(source, Some(&snapshot), globals.namespace(), &consent, self.output)?;
        console.again = self.again(&claims);
        signals::survive_hangup()?;
        console.name_the_cluster()?;

        let mut last = None;
        if !growing.is_empty() {
            last = Some(self.grow(&mut console, globals, snapshot.clone(), &growing).await?);
        }
        if !moving.is_empty() {
            let planned = console.prepare(self.move_intent(snapshot, moving)).await?;
            console.carry_out(&planned).await?;
            last = Some(planned);
        }
        if last.is_none() {
            console.say(format!(
                "Nothing to resize: {} at {} already.",
                words::listed(&claims),
                self.size
            ))?;
        }
        templates::follow(&mut console, globals, &claims, self.force_managed).await?;
        let nothing = Plan::Fixes(Fixes::default());
        let plan = last.as_ref().map_or(&nothing, |it| &it.plan);
        let is_withheld = matches!(plan, Plan::Fixes(it) if !it.agenda.withheld.is_empty());
        console.end(plan).map(|status| if is_withheld { Status::Findings } else { status })
    }

    /// Only a wait shows whether a driver needs the pod restarted, which is then a second plan.
    async fn grow(
        &self,
        console: &mut Console,
        globals: &Globals,
        snapshot: Snapshot,
        claims: &[Ref],
    ) -> Result<Planned> {
        let intent =
            |snapshot| Intent::grow(snapshot, claims.to_vec(), self.size, self.force_managed);
        let planned = console.prepare(intent(snapshot)).await?;
        console.carry_out(&planned).await?;
        let Plan::Fixes(Fixes { agenda, .. }) = &*planned.plan else { return Ok(planned) };
        let findings = agenda
            .proposals
            .iter()
            .map(|it| &it.finding)
            .chain(agenda.withheld.iter().map(|it| &it.finding));
        let planned_for = findings.map(|it| &it.object).collect_vec();
        let under_way = claims.iter().filter(|it| !planned_for.contains(it));
        console.observe(under_way.map(|it| resize::expectation(it, self.size)).collect()).await?;
        if !matches!(console.source.origin, Origin::Live(_)) || console.receipt.succeeded() {
            return Ok(planned);
        }
        let snapshot = console.source.read(globals.namespace()).await?;
        let cluster = Cluster::new(&snapshot);
        let offline = claims.iter().filter(|it| resize::needs_restart(&cluster, it)).collect_vec();
        console.receipt.forget(|it| offline.contains(&it));
        if !offline.is_empty() {
            let restarts = console.prepare(intent(snapshot.clone())).await?;
            console.carry_out(&restarts).await?;
        }
        Ok(planned)
    }

    fn move_intent(&self, snapshot: Snapshot, objects: Vec<Ref>) -> Intent {
        let waivers = Waivers { force: self.force, force_managed: self.force_managed };
        let settings =
            MoveSettings { waivers, image: self.image.clone(), ..MoveSettings::default() };
        Intent::move_to_size(snapshot, objects, self.size, settings)
    }

    fn again(&self, claims: &[Ref]) -> Command {
        let namespace = claims.first().map(|it| ["-n", it.namespace.as_str()]);
        let claim = self.claim.as_deref().map(|name| ["--claim", name]);
        let flags = namespace.into_iter().chain(claim).flatten();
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
            let mut own = resize::claims_by_name(cluster, &object);
            let names = words::listed(own.keys());
            ensure!(!own.is_empty(), "{object} has no claim to resize");
            claims.extend(
                match self.claim.as_deref().filter(|_| target.kind != Kind::PersistentVolumeClaim) {
                    Some(name) if let Some(named) = own.remove(name) => named,
                    Some(name) => bail!("{object} has no volume {name}; it has {names}"),
                    None if own.len() > 1 => {
                        bail!("{object} has the volumes {names}; say which with --claim")
                    }
                    None => own.into_values().flatten().collect(),
                },
            );
        }
        Ok(claims.into_iter().unique_by(|it| it.reference()).collect())
    }
}
