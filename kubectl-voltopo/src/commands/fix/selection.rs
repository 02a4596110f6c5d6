//! From the names on the command line to the findings that are meant.

use itertools::Itertools;
use voltopo::Snapshot;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::objects::{Kind, Ref, Resource};
use voltopo::plan;
use voltopo::plan::fixes::Selection;

use super::args::Args;
use crate::commands::Globals;
use crate::commands::target::{Lookup, Target, node_name};
use crate::source::Source;

pub(super) fn of(
    args: &Args,
    globals: &Globals,
    source: &Source,
    snapshot: &Snapshot,
) -> anyhow::Result<Selection> {
    let rules = args.rules.clone();
    if args.targets.is_empty() {
        // Whoever names only a dead node has not asked for every other disruptive fix.
        let nodes = args.powered_off.iter().filter(|_| rules.is_empty());
        let objects = nodes.map(|name| Ref::cluster_scoped(Kind::Node, &node_name(name))).collect();
        return Ok(Selection { objects, rules });
    }
    let cluster = Cluster::new(snapshot);
    let lookup = Lookup::new(globals.namespace(), source.namespace());
    let existing = |words: &[String]| -> anyhow::Result<Vec<Ref>> {
        Target::parse_all(words)?.iter().map(|target| target.resolve(snapshot, lookup)).collect()
    };
    // The object at fault may be missing, or of a kind that is not read.
    let at_fault = |word: &String| {
        let findings = plan::check(&mut Model::new(&cluster), &globals.options()).findings;
        let objects = findings.into_iter().map(|finding| finding.object);
        let named = objects.filter(|it| it.short() == *word && snapshot.objects.get(it).is_none());
        named.unique().exactly_one().ok().map(|object| vec![object])
    };
    let mut objects = if args.targets.iter().all(|word| word.contains('/')) {
        let one = |word| existing(std::slice::from_ref(word)).or_else(|e| at_fault(word).ok_or(e));
        args.targets.iter().map(one).flatten_ok().try_collect()?
    } else {
        existing(&args.targets)?
    };
    let owned = objects.iter().flat_map(|it: &Ref| cluster.pods_of(it)).map(Resource::reference);
    objects = objects.iter().cloned().chain(owned).unique().collect();
    Ok(Selection { objects, rules })
}
