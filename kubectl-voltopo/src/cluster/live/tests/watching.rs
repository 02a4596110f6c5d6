//! The watch layer.

use anyhow::{Context, Result};
use serde_json::json;
use tokio::sync::watch::Receiver;
use voltopo::Snapshot;
use voltopo_tests::{ControlPlane, wait_for};

use super::super::{State, View, watch};
use super::{Client, NODE_POOLS, pod, pod_names};

impl Client {
    pub(super) fn watch(&self) -> Receiver<View> {
        let _inside = self.runtime.enter();
        watch(self.lister(None))
    }
}

/// Waits to be woken with a view that satisfies `condition`.
pub(super) fn woken(views: &mut Receiver<View>, condition: impl Fn(&View) -> bool) -> Result<View> {
    wait_for("a view", || {
        let view = views.borrow_and_update();
        Ok((view.has_changed() && condition(&view)).then(|| view.clone()))
    })
}

pub(super) fn fresh(
    views: &mut Receiver<View>,
    condition: impl Fn(&Snapshot) -> bool,
) -> Result<Snapshot> {
    let holds = |view: &View| {
        matches!(view.state, State::Fresh) && view.snapshot.as_ref().is_some_and(&condition)
    };
    woken(views, holds)?.snapshot.context("no snapshot")
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn changes_arrive_and_noise_wakes_nobody() -> Result<()> {
    let plane = ControlPlane::start()?;
    let status = json!({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"namespace": "kube-system", "name": "cluster-autoscaler-status"},
        "data": {"status": "name: db cloudProviderTarget: 1 maxSize: 1"},
    });
    plane.load(&[pod("app", "first"), status])?;
    let client = Client::open(plane.kubeconfig(), &[])?;
    let mut views = client.watch();
    assert_eq!(pod_names(&fresh(&mut views, |_| true)?), ["first"]);

    let noise = json!({"metadata": {"annotations": {"unrelated": "noise"}}});
    let patched = plane.patch("Pod", "app/first", &noise)?;
    wait_for("the new resourceVersion", || {
        let snapshot = views.borrow().snapshot.clone().unwrap_or_default();
        let version = snapshot.objects.pods.iter().next().map(|pod| &pod.metadata.resource_version);
        Ok(version.filter(|seen| patched["metadata"]["resourceVersion"] == seen.as_str()).cloned())
    })?;
    assert!(!views.has_changed()?);

    plane.create(&pod("app", "second"))?;
    fresh(&mut views, |seen| pod_names(seen) == ["first", "second"])?;
    plane.delete("Pod", "app/first")?;
    fresh(&mut views, |seen| pod_names(seen) == ["second"])?;

    let raised = json!({"data": {"status": "name: db cloudProviderTarget: 1 maxSize: 9"}});
    plane.patch("ConfigMap", "kube-system/cluster-autoscaler-status", &raised)?;
    plane.load_yaml(NODE_POOLS)?;
    fresh(&mut views, |seen| {
        (seen.objects.node_pools.len(), seen.gaps.len()) == (1, 1)
            && seen.objects.config_maps.iter().any(|it| it.data.status.ends_with("maxSize: 9"))
    })?;
    plane.patch("NodePool", "bad", &json!({"spec": null}))?;
    fresh(&mut views, |seen| (seen.objects.node_pools.len(), seen.gaps.len()) == (2, 0))?;
    Ok(())
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_last_data_outlives_the_server_and_is_then_replaced() -> Result<()> {
    let mut plane = ControlPlane::start()?;
    plane.load(&[pod("app", "doomed"), pod("app", "kept")])?;
    let client = Client::open(plane.kubeconfig(), &[])?;
    let mut views = client.watch();
    fresh(&mut views, |_| true)?;

    plane.stop_api_server();
    let stale = woken(&mut views, |view| matches!(view.state, State::Stale { .. }))?;
    assert_eq!(pod_names(&stale.snapshot.unwrap()), ["doomed", "kept"]);
    let never_loaded = woken(&mut client.watch(), |view| !matches!(view.state, State::Loading(_)))?;
    assert!(matches!(never_loaded, View { snapshot: None, state: State::Failed(_) }));

    plane.restart_api_server()?;
    plane.delete("Pod", "app/doomed")?;
    fresh(&mut views, |seen| pod_names(seen) == ["kept"])?;
    Ok(())
}
