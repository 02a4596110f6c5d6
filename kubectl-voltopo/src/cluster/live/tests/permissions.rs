//! Users who may not read everything.

use std::fs;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use k8s_openapi::api::rbac::v1::ClusterRole;
use serde_json::json;
use voltopo::objects::Kind;
use voltopo_tests::{ControlPlane, wait_for};

use super::{Client, NODE_POOLS, pod, pod_names};

fn reader_role() -> ClusterRole {
    serde_saphyr::from_str(include_str!("../../../../../deploy/reader-role.yaml")).unwrap()
}

/// Checks the part of a file that follows from the table of kinds, or with `VOLTOPO_REWRITE` writes it.
fn keep_current(file: &str, start: &str, end: &str, wanted: &str) -> Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(file);
    let text = fs::read_to_string(&path)?;
    let (before, rest) = text.split_once(start).unwrap();
    let after = rest.find(end).map_or("", |at| &rest[at..]);
    let current = format!("{before}{start}{wanted}{after}");
    if std::env::var_os("VOLTOPO_REWRITE").is_some() {
        return Ok(fs::write(path, current)?);
    }
    assert!(text == current, "{file} is stale: run this test with VOLTOPO_REWRITE=1");
    Ok(())
}

#[test]
fn the_reader_role_and_the_manual_list_every_kind() -> Result<()> {
    // The journal has a role of its own, for one namespace.
    let kinds = || Kind::ALL.iter().copied().filter(|kind| *kind != Kind::ConfigMap);
    let rule = |group: &str| {
        let resources = kinds().filter(|kind| kind.group() == group).map(Kind::plural).sorted();
        let resources = resources.format_with("", |name, f| f(&format_args!("      - {name}\n")));
        format!("  - apiGroups: [{group:?}]\n    resources:\n{resources}    verbs: [list, watch]\n")
    };
    let rules = kinds().map(Kind::group).unique().map(rule).join("");
    keep_current("deploy/reader-role.yaml", "\nrules:\n", "\n---", &rules)?;

    // kubectl refuses a whole list for one kind that the server lacks or forbids.
    let (optional, always): (Vec<_>, Vec<_>) =
        kinds().partition(|it| it.is_custom() || it.is_supplementary());
    let always = always.into_iter().map(Kind::plural).join(",");
    let optional = optional.chunks(3).map(|some| some.iter().map(|kind| kind.resource()).join(" "));
    let list = [always].into_iter().chain(optional).join(" \\\n  ");
    keep_current("docs/input.md", "for kinds in ", "\ndo ", &list)
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn what_is_forbidden_is_a_gap_and_the_rest_is_read() -> Result<()> {
    let plane = ControlPlane::start()?;
    plane.load(&[pod("app", "ours"), pod("other", "theirs")])?;
    let kubeconfig = plane.kubeconfig_with_rules("reader", &json!(reader_role().rules))?;
    let reader = Client::open(&kubeconfig, &[])?;
    let everything = reader.read(Some("app"))?;
    assert_eq!((pod_names(&everything), everything.gaps.len()), (vec!["ours", "theirs"], 0));

    let tenant = Client::open(plane.kubeconfig(), &["--as", "tenant"])?;
    let error = tenant.read(Some("app")).unwrap_err().to_string();
    assert!(error.starts_with("nothing can be read"), "{error}");
    assert!(error.contains(r#"User "tenant" cannot list resource "pods""#), "{error}");

    let binding = "create rolebinding tenant -n app --clusterrole reader --user tenant";
    plane.kubectl()?.args(binding.split(' ')).run()?.expect_code(0)?;
    wait_for("the binding to apply", || Ok(tenant.read(Some("app")).ok()))?;
    let gaps = |kind| {
        let gaps = tenant.read(Some("app")).unwrap().gaps.into_iter();
        gaps.filter(|gap| gap.kind == Some(kind))
            .map(|gap| format!("{} {:?}", gap.reason, gap.except_namespace))
            .join("\n")
    };
    assert_eq!(pod_names(&tenant.read(Some("app"))?), ["ours"]);
    assert_eq!(gaps(Kind::Pod), r#"no permission to list pods in all namespaces Some("app")"#);
    assert_eq!(gaps(Kind::CSINode), "no permission to list csinodes.storage.k8s.io None");
    assert_eq!(gaps(Kind::NodePool), "", "a kind that is not installed is not missed");

    plane.load_yaml(NODE_POOLS)?;
    assert_eq!(gaps(Kind::NodePool), "no permission to list nodepools.karpenter.sh None");
    let with_pools = reader.read(None)?;
    let undecodable = with_pools.gaps.iter().filter_map(|gap| gap.object.as_ref()).join(" ");
    assert_eq!((with_pools.objects.node_pools.len(), &*undecodable), (1, "nodepool/bad"));
    Ok(())
}
