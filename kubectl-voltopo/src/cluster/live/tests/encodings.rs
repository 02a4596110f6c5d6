//! Protobuf and JSON give the same objects.

use anyhow::{Context, Result};
use itertools::Itertools;
use serde_json::json;
use voltopo::objects::Kind;
use voltopo_input::api::{Page, protobuf};
use voltopo_tests::{ControlPlane, fixture};

use super::super::scope::Scope;
use super::{Client, pod};

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn protobuf_and_json_agree_on_every_field() -> Result<()> {
    let plane = ControlPlane::start()?;
    plane.load_file(fixture("live/every-field.yaml"))?;
    plane.patch_status("Pod", "app/waiting", &json!({"nominatedNodeName": "node-1"}))?;
    let Client { connection, runtime } = Client::open(plane.kubeconfig(), &[])?;

    for kind in Kind::ALL.iter().copied().filter(|kind| protobuf::knows(*kind)) {
        let scope = Scope { kind, namespace: None };
        let list = || scope.collection().list(&scope.first_page());
        let (binary, text) = runtime.block_on(async {
            let binary = connection.read(list(), protobuf::MEDIA_TYPE).await?.bytes().await?;
            anyhow::Ok((binary, connection.send(list()?).await?.bytes().await?))
        })?;
        let expected = Page::from_json(kind, &text)?.items;
        assert!(!expected.is_empty() && expected.iter().all(Result::is_ok), "{kind}");
        assert_eq!(protobuf::page(kind, &binary).context(kind)?.items, expected);

        // Damage is survived, and a cut body never passes for a shorter list.
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let (at, mut damaged) = (random.usize(..binary.len()), binary.to_vec());
            let cut = protobuf::page(kind, &damaged[..at]).ok();
            assert!(cut.is_none_or(|page| page.items == expected), "{kind} cut at {at}");
            damaged[at] = random.u8(..);
            protobuf::page(kind, &damaged).ok();
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn every_page_is_read_and_only_telling_events_are_kept() -> Result<()> {
    let plane = ControlPlane::start()?;
    let event = |reason: &str| {
        json!({
            "apiVersion": "v1", "kind": "Event", "reason": reason, "message": "text",
            "metadata": {"namespace": "app", "name": reason.to_lowercase()},
            "involvedObject": {"kind": "Pod", "namespace": "app", "name": "pod-0"},
        })
    };
    let pods = (0..520).map(|index| pod("app", &format!("pod-{index}")));
    plane.load(&pods.chain(["FailedMount", "Pulled", "Other"].map(event)).collect_vec())?;

    let snapshot = Client::open(plane.kubeconfig(), &[])?.read(None)?;
    assert_eq!(snapshot.objects.pods.len(), 520);
    assert_eq!(snapshot.objects.events.iter().map(|event| &event.reason).join(" "), "FailedMount");
    assert_eq!(snapshot.gaps, []);
    assert!(snapshot.version.is_some());
    let uncompressed = Client::open(plane.kubeconfig(), &["--disable-compression"])?;
    assert_eq!(uncompressed.read(None)?, snapshot);
    Ok(())
}
