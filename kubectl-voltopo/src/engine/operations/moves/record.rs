//! From a proposal to the record that a move runs on.

use k8s_openapi::api::core::v1::{LimitRange, ResourceQuota};
use kube::core::Request;
use serde_json::Value;
use voltopo::keys;
use voltopo::objects::{Kind, Ref};
use voltopo::plan::moves::{Method, ProvedMove, Transfer};
use voltopo::procedure::moves::manifests::{self, helper_resources};
use voltopo::procedure::moves::{ClaimMove, Disk, Expected, Move, Rehearsal};
use voltopo::procedure::raw;
use voltopo::procedure::volume::RETAIN;

use super::MoveSettings;
use crate::engine::api::Api;
use crate::engine::{Error, copy};

pub(super) async fn record(
    api: &Api,
    id: &str,
    proposal: &ProvedMove,
    settings: &MoveSettings,
) -> Result<Move, Error> {
    let mut record = Move {
        id: id.to_owned(),
        summary: proposal.summary(),
        request: settings.request().cloned(),
        hold: fastrand::choice(manifests::possible_holds().collect::<Vec<_>>()).unwrap_or_default(),
        switchover: proposal.switchover.clone(),
        has_own_image: settings.has_own_image,
        new_node: proposal.new_node.clone(),
        spares: proposal.spares.clone(),
        guard: proposal.guard.map(Into::into),
        image: settings.image.clone(),
        is_lenient: settings.waivers.force,
        is_warm: !proposal.evicts.is_empty(),
        max_downtime: settings.max_downtime.map(|limit| limit.as_secs()),
        pods: proposal.pods.clone(),
        stand_ins: proposal.stand_ins.clone(),
        ..Move::default()
    };
    for transfer in &proposal.claims {
        let mut claim = claim_move(api, transfer).await?;
        // A pod that is down already loses nothing if the restore fails.
        if matches!(transfer.method, Method::Snapshot(_)) && record.is_warm {
            claim.rehearsal = Rehearsal::Due;
        }
        record.claims.push(claim);
    }
    let mut ready = 0;
    for name in &proposal.pods {
        let pod = api.find(name).await?.unwrap_or_default();
        ready += usize::from(raw::is_ready(&pod));
        let controller = controller_of(name, &pod).filter(|it| !record.controllers.contains(it));
        record.controllers.extend(controller);
    }
    if !proposal.strands {
        record.expected = Expected { mounted: proposal.pods.len(), ready };
    }
    if proposal.new_node.is_none() && !proposal.node.is_empty() {
        let node = api.get(&Ref::cluster_scoped(Kind::Node, &proposal.node)).await?;
        record.choose_node(&node);
    }
    choose_program(api, &mut record).await?;
    let pods = 2 * record.claims.iter().filter_map(|it| it.transfer.method.source_node()).count();
    if pods > 0 || proposal.new_node.is_some() {
        let ranges = limits_of::<LimitRange>(api, &record).await?;
        let quotas = limits_of::<ResourceQuota>(api, &record).await?;
        record.helper_resources = helper_resources(&ranges, &quotas, pods);
    }
    Ok(record)
}

/// Helpers are sent this program where it can run on their nodes, and need its image elsewhere.
async fn choose_program(api: &Api, record: &mut Move) -> Result<(), Error> {
    let is_stock = record.image == MoveSettings::IMAGE;
    for ClaimMove { transfer, .. } in &mut record.claims {
        let Some(name) = transfer.method.source_node() else { continue };
        let source = api.get(&Ref::cluster_scoped(Kind::Node, name)).await?;
        let is_foreign =
            |node: &&Value| !copy::runs_on(node["metadata"]["labels"][keys::ARCH].as_str());
        let Some(foreign) = record.node.iter().chain([&source]).find(is_foreign) else { continue };
        match &mut transfer.method {
            _ if !is_stock => record.has_own_image = true,
            Method::Snapshot(way) => way.fallback = None,
            _ => return Err(copy::Error::NeedsImage(raw::name(foreign).into()).into()),
        }
    }
    Ok(())
}

/// Where they may not be read, the dry run shows whether they matter.
async fn limits_of<K>(api: &Api, record: &Move) -> Result<Vec<Value>, Error>
where
    K: kube::Resource<DynamicType = ()>,
{
    let all = Request::new(K::url_path(&(), Some(&record.namespace())));
    match api.search(&all, None, |_| true).await {
        Err(error) if !error.is_transient() => Ok(Vec::new()),
        found => found,
    }
}

async fn claim_move(api: &Api, transfer: &Transfer) -> Result<ClaimMove, Error> {
    let volume = |name| Ref::cluster_scoped(Kind::PersistentVolume, name);
    let mut kept = None;
    if let (Method::Back, Some(name)) = (&transfer.method, &transfer.target) {
        kept = Some(api.get(&volume(name)).await?);
    }
    let claim = match (api.find(&transfer.claim).await?, &kept) {
        (None, Some(kept)) if transfer.volume.is_none() => {
            transfer.new_claim(&kept["spec"]["volumeMode"])
        }
        (found, _) => found.ok_or_else(|| Error::Conflict(transfer.claim.clone()))?,
    };
    let mut old = None;
    if let Some(name) = &transfer.volume {
        old = Some(Disk::of(&api.get(&volume(name)).await?));
        if claim["spec"]["volumeName"] != **name {
            return Err(Error::Conflict(transfer.claim.clone()));
        }
    }
    let new = kept.map(|kept| {
        let former = kept["metadata"]["annotations"][keys::FORMER_POLICY].as_str();
        Disk { policy: former.unwrap_or(RETAIN).to_owned(), ..Disk::of(&kept) }
    });
    Ok(ClaimMove { new, ..ClaimMove::new(transfer.clone(), claim, old) })
}

fn controller_of(name: &Ref, pod: &Value) -> Option<Ref> {
    let owner =
        raw::items(&pod["metadata"]["ownerReferences"]).find(|it| it["controller"] == true)?;
    let kind = Kind::recognize(raw::text(&owner["apiVersion"]), raw::text(&owner["kind"]))?;
    Some(Ref::new(kind, &name.namespace, &raw::text(&owner["name"]).into()))
}
