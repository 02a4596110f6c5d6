//! From a proposal to the record that a move runs on, and from a record to the move back.

use k8s_openapi::api::core::v1::{LimitRange, ResourceQuota};
use kube::core::Request;
use serde_json::Value;
use voltopo::keys;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Kind, Object, Ref, Resource};
use voltopo::plan::moves::{self, Method, ProvedMove, Recipe, Transfer};
use voltopo::procedure::moves::manifests::helper_resources;
use voltopo::procedure::moves::{ClaimMove, Disk, Expected, Move, Rehearsal};
use voltopo::procedure::raw;

use crate::engine::{Engine, Error};

impl Engine {
    pub(super) async fn record(
        &self,
        id: &str,
        proposal: &ProvedMove,
        image: &str,
    ) -> Result<Move, Error> {
        let mut record = Move {
            id: id.to_owned(),
            summary: proposal.summary(),
            new_node: proposal.new_node.clone(),
            spares: proposal.spares.clone(),
            guard: proposal.guard.map(Into::into),
            image: image.to_owned(),
            pods: proposal.pods.clone(),
            stand_ins: proposal.stand_ins.clone(),
            ..Move::default()
        };
        for transfer in &proposal.claims {
            let mut claim = self.claim_move(transfer).await?;
            // A pod that is down already loses nothing if the restore fails.
            if matches!(transfer.method, Method::Snapshot { .. }) && !proposal.evicts.is_empty() {
                claim.rehearsal = Rehearsal::Due;
            }
            record.claims.push(claim);
        }
        let mut ready = 0;
        for name in &proposal.pods {
            let pod = self.api.find(name).await?.unwrap_or_default();
            ready += usize::from(is_ready(&pod));
            let controller =
                controller_of(name, &pod).filter(|it| !record.controllers.contains(it));
            record.controllers.extend(controller);
        }
        if !proposal.strands {
            record.expected = Expected { mounted: proposal.pods.len(), ready };
        }
        if proposal.new_node.is_none() && !proposal.node.is_empty() {
            let node = self.api.get(&Ref::cluster_scoped(Kind::Node, &proposal.node)).await?;
            record.choose_node(&node);
        }
        let is_copy = |transfer: &&Transfer| matches!(transfer.method, Method::Copy { .. });
        let pods = 2 * proposal.claims.iter().filter(is_copy).count();
        if pods > 0 || proposal.new_node.is_some() {
            let ranges = self.limits_of::<LimitRange>(&record).await?;
            let quotas = self.limits_of::<ResourceQuota>(&record).await?;
            record.helper_resources = helper_resources(&ranges, &quotas, pods);
        }
        Ok(record)
    }

    /// Where they may not be read, the dry run shows whether they matter.
    async fn limits_of<K>(&self, record: &Move) -> Result<Vec<Value>, Error>
    where
        K: kube::Resource<DynamicType = ()>,
    {
        let all = Request::new(K::url_path(&(), Some(&record.namespace())));
        match self.api.search(&all, None, |_| true).await {
            Err(error) if !error.is_transient() => Ok(Vec::new()),
            found => found,
        }
    }

    async fn claim_move(&self, transfer: &Transfer) -> Result<ClaimMove, Error> {
        let volume = |name| Ref::cluster_scoped(Kind::PersistentVolume, name);
        let claim = self.api.get(&transfer.claim).await?;
        let mut old = None;
        if let Some(name) = &transfer.volume {
            old = Some(Disk::of(&self.api.get(&volume(name)).await?));
            if claim["spec"]["volumeName"] != **name {
                return Err(Error::Conflict(transfer.claim.clone()));
            }
        }
        let mut new = None;
        if let (Method::Back, Some(name)) = (&transfer.method, &transfer.target) {
            let kept = self.api.get(&volume(name)).await?;
            let former = raw::text(&kept["metadata"]["annotations"][keys::FORMER_POLICY]);
            new = Some(Disk { policy: former.to_owned(), ..Disk::of(&kept) });
        }
        Ok(ClaimMove { new, ..ClaimMove::new(transfer.clone(), claim, old) })
    }

    /// The move that gives a made move's claims their old disks again.
    pub async fn plan_move_back(&self, made: &Move) -> Result<ProvedMove, Error> {
        let snapshot = self.read(Kind::ALL).await?;
        let cluster = Cluster::new(&snapshot);
        let back = |claim: &ClaimMove| {
            let (old, new) = claim.old.as_ref().zip(claim.new.as_ref())?;
            let name = &claim.transfer.claim;
            let wanted = cluster.claim(&name.namespace, &name.name).map(|it| it.size());
            let kept = cluster.volume(&old.name).filter(|it| {
                it.meta().labels.has(keys::MOVE, &made.id)
                    && it.is_released()
                    && !it.deletes_its_disk()
            });
            Some(match kept {
                None => Err(Error::NotKept(old.reference())),
                Some(_) if wanted.is_none() => Err(Error::ClaimGone(old.reference())),
                Some(kept) if wanted > Some(kept.size()) => Err(Error::Outgrown(name.clone())),
                Some(kept) => Ok(Transfer {
                    claim: name.clone(),
                    volume: Some(new.name.clone()),
                    size: kept.size(),
                    method: Method::Back,
                    class: kept.class_name().clone(),
                    access_modes: serde_json::from_value(
                        claim.original["spec"]["accessModes"].clone(),
                    )
                    .unwrap_or_default(),
                    target: Some(old.name.clone()),
                    recipe: Recipe::default(),
                }),
            })
        };
        let transfers = made.claims.iter().filter_map(back).collect::<Result<_, _>>()?;
        moves::going_back(&cluster, transfers).map_err(|it| Error::Obstacle(it.into()))
    }
}

fn is_ready(pod: &Value) -> bool {
    matches!(Kind::Pod.decode_value(pod), Ok(Object::Pod(pod)) if pod.is_ready())
}

fn controller_of(name: &Ref, pod: &Value) -> Option<Ref> {
    let owner =
        raw::items(&pod["metadata"]["ownerReferences"]).find(|it| it["controller"] == true)?;
    let kind = Kind::recognize(raw::text(&owner["apiVersion"]), raw::text(&owner["kind"]))?;
    Some(Ref::new(kind, &name.namespace, &raw::text(&owner["name"]).into()))
}
