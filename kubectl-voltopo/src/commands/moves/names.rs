//! From the names on the command line of `move` to the objects that they mean.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Claim, Kind, PodState, Ref, Resource};
use voltopo::plan::moves::{self, Origin, Preferences, Request};
use voltopo::{Text, words};

use super::args::{Args, By, Mode};
use crate::commands::target::{Lookup, Target, node_name};
use crate::commands::values::suggestion;
use crate::commands::{Globals, node_choice};
use crate::source::Source;

impl Args {
    /// The flags with every name looked up. A name that matches nothing must not pass for work done.
    ///
    /// `moved` has the pods that earlier moves replaced, each with a claim of its.
    pub(super) fn request(
        &self,
        globals: &Globals,
        source: &Source,
        cluster: &Cluster<'_>,
        moved: &[(Ref, Ref)],
    ) -> Result<Request> {
        if let Some(volume) = &self.to_volume {
            return self.rebinding(globals, source, cluster, volume);
        }
        let selection = moves::Selection {
            objects: self.objects(globals, source, cluster, moved)?,
            scope: self.selection.scope_in(globals, cluster)?,
            origins: self.origins(cluster)?,
        };
        let class = self.class.as_deref().map(Text::from);
        let classes = || cluster.objects.classes.iter().map(Resource::name);
        if let Some(class) = class.as_ref().filter(|class| !classes().contains(class)) {
            bail!("there is no class {class}{}", suggestion(words::nearest(class, classes())));
        }
        let snapshot_class = self.snapshot_class.as_deref().map(Text::from);
        let classes = || cluster.objects.snapshot_classes.iter().map(Resource::name);
        if let Some(class) = snapshot_class.as_ref().filter(|class| !classes().contains(class)) {
            let hint = suggestion(words::nearest(class, classes()));
            bail!("there is no VolumeSnapshotClass {class}{hint}");
        }
        let preferences = Preferences {
            by: self.by.map(By::into),
            class,
            access_mode: self.access_mode.map(Mode::into),
            snapshot_class,
            ..Preferences::default()
        };
        let (nodes, zones) =
            (Vec::from_iter(self.to_node.clone()), Vec::from_iter(self.to_zone.clone()));
        let zone = self.to_zone.as_deref().map(Text::from);
        let zone = zone.filter(|zone| !moves::pools_for(cluster, zone).is_empty());
        let to = match node_choice::choose_with_zones(cluster, &nodes, self.to.as_ref(), &zones) {
            Err(_) if zone.is_some() => cluster.no_nodes(),
            to => to?,
        };
        let to = Some(cluster.names(&to).cloned().collect());
        let (spreads, waivers) = (self.spread, self.settings().waivers);
        Ok(Request { selection, to, zone, spreads, preferences, waivers })
    }

    fn rebinding(
        &self,
        globals: &Globals,
        source: &Source,
        cluster: &Cluster<'_>,
        volume: &str,
    ) -> Result<Request> {
        let name = Text::from(volume.rsplit('/').next().unwrap_or(volume));
        let Some(volume) = cluster.volume(&name) else {
            let names = cluster.objects.volumes.iter().map(Resource::name);
            bail!("there is no volume {name}{}", suggestion(words::nearest(&name, names)));
        };
        let target = match &Target::parse_all(&self.targets)?[..] {
            [target] if target.kind == Kind::PersistentVolumeClaim => target.clone(),
            _ => bail!(
                "--to-volume takes one claim, as in `move pvc/NAME --to-volume {}`",
                words::quoted(&name)
            ),
        };
        // A claim that is gone is made only under the name that the volume had, or in a namespace that is named.
        let former =
            volume.claim().filter(|it| it.name == target.name && globals.namespace().is_none());
        let gone =
            former.or_else(|| Some(Ref::new(target.kind, globals.namespace()?, &target.name)));
        let lookup = Lookup::new(globals.namespace(), source.namespace());
        let claim = gone.map_or_else(|| target.resolve(cluster.snapshot, lookup), Ok)?;
        Ok(Request {
            selection: moves::Selection { objects: vec![claim], ..moves::Selection::default() },
            preferences: Preferences { volume: Some(name), ..Preferences::default() },
            waivers: self.settings().waivers,
            ..Request::default()
        })
    }

    fn objects(
        &self,
        globals: &Globals,
        source: &Source,
        cluster: &Cluster<'_>,
        moved: &[(Ref, Ref)],
    ) -> Result<Vec<Ref>> {
        let lookup = Lookup::new(globals.namespace(), source.namespace());
        let mut objects = Vec::new();
        for target in Target::parse_all(&self.targets)? {
            let was_it = |pod: &Ref| {
                target.kind == Kind::Pod
                    && pod.name == target.name
                    && globals.namespace().is_none_or(|it| *it == pod.namespace)
            };
            let former =
                moved.iter().filter(|(pod, _)| was_it(pod)).map(|(_, claim)| claim.clone());
            let former = former.collect_vec();
            let object = match target.resolve(cluster.snapshot, lookup) {
                Err(_) if !former.is_empty() => {
                    objects.extend(former);
                    continue;
                }
                found => found?,
            };
            let pods = cluster.pods_of(&object).filter(|pod| pod.state() != PodState::Finished);
            let owned = pods.map(Resource::reference);
            let before = objects.len();
            // A pod stands for its claims, since to name a share would single it out.
            let is_of_no_pod = |claim: &&Claim| {
                matches!(target.kind, Kind::PersistentVolumeClaim | Kind::PersistentVolume)
                    || cluster.users_of(claim.namespace(), claim.name()).is_empty()
            };
            let claims =
                cluster.claims_by_name(&object).into_values().flatten().filter(is_of_no_pod);
            objects.extend(owned.chain(claims.map(Resource::reference)));
            match target.kind {
                Kind::Pod => objects.push(object),
                Kind::Node => {
                    bail!("for a node's volumes, use --from-node {}", words::quoted(&object.name))
                }
                Kind::StorageClass => {
                    bail!("for a class's claims, use --from-class {}", words::quoted(&object.name))
                }
                _ => ensure!(objects.len() > before, "{object} has no pod or claim to move"),
            }
        }
        Ok(objects)
    }

    fn origins(&self, cluster: &Cluster<'_>) -> Result<Vec<Origin>> {
        let given = [
            ("zone", &self.from_zone, Origin::Zone as fn(Text) -> Origin),
            ("node", &self.from_node, |name| Origin::Node(node_name(&name))),
            ("class", &self.from_class, Origin::Class),
        ];
        let origin = |(what, name, origin): (&str, &Option<String>, fn(Text) -> Origin)| {
            let name = name.as_deref()?;
            let origin = origin(name.into());
            Some(match origin.exists(cluster) {
                true => Ok(origin),
                false => Err(anyhow::anyhow!("no node, class or volume knows the {what} {name:?}")),
            })
        };
        given.into_iter().filter_map(origin).collect()
    }
}
