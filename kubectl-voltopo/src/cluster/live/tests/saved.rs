//! What is saved from a cluster reads back as the cluster does.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use voltopo::objects::Kind;
use voltopo_input::files::{self, Destination};
use voltopo_tests::{ControlPlane, fixture};

use super::{Client, NODE_POOLS};

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_snapshot_and_kubectl_output_equal_the_live_cluster() -> Result<()> {
    let plane = ControlPlane::start()?;
    plane.load_file(fixture("live/every-field.yaml"))?;
    plane.load_yaml(NODE_POOLS)?;
    plane.load_yaml(include_str!("../../../../../deploy/crd.yaml"))?;
    plane.load_yaml(include_str!("../../../../../agent/tests/report-v1alpha1.json"))?;
    let live = Client::open(plane.kubeconfig(), &[])?.read(None)?;
    assert_eq!(live.gaps.len(), 1);

    let path = plane.file("snapshot.json.gz");
    Destination::new(&path, false)?.save(&live)?;
    assert_eq!(files::read(&[path], Timestamp::MAX, false)?.0, live);

    let served =
        Kind::ALL.iter().filter(|kind| !kind.is_supplementary() || live.objects.count(**kind) > 0);
    let kinds = served.map(|kind| kind.plural()).join(",");
    for format in ["yaml", "json"] {
        let get = plane.kubectl()?.args(["get", &kinds, "-A", "-o", format]);
        let text = get.run()?.expect_code(0)?.stdout;
        let saved = files::parse(format, text.as_bytes(), live.taken)?;
        assert_eq!((&saved.objects, &saved.gaps[0].object), (&live.objects, &live.gaps[0].object));
    }
    Ok(())
}
