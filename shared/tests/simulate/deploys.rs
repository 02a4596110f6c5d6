//! Whole deploys: operators' resources, CronJobs, hooks, drivers and classes.

use serde_json::Value;
use voltopo::diagnose::analysis::{Options, Severity};
use voltopo::objects::{Kind, Objects, Ref};
use voltopo::simulate::{Manifests, Review};
use voltopo::{Text, keys};

use crate::world::{World, brief, mounts, yaml};

/// Each manifest is `API_VERSION KIND NAME`, and its other fields.
fn deploy(world: &World, manifests: &[(&str, &str)]) -> Review {
    let (mut objects, mut others) = (Objects::default(), Vec::new());
    for (title, fields) in manifests {
        let [version, kind, name] = title.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{title}")
        };
        let mut manifest: Value = yaml(&format!(
            "apiVersion: {version}, kind: {kind}, metadata: {{name: {name}, namespace: app}}"
        ));
        json_patch::merge(&mut manifest, &yaml(fields));
        match Kind::recognize(version, kind)
            .filter(|it| *it != Kind::CronJob && !Manifests::is_idle_hook(&manifest))
        {
            Some(kind) => objects.extend([kind.decode(manifest).unwrap()]),
            None => others.push((
                Ref { kind: kind.into(), namespace: Text::EMPTY, name: name.into() },
                manifest,
            )),
        }
    }
    Manifests::new(objects, others, &"app".into()).apply(&world.0, &Options::default())
}

/// Everything that is reported, a line each.
fn told(review: &Review) -> Vec<String> {
    let applied = &review.applied;
    let placed = applied.moved.iter().map(|it| format!("{} placed", it.pod.name));
    let broken = applied.broken.iter().map(|it| format!("{} {}", it.severity, it.rule));
    let gaps = applied.not_checked.iter().flat_map(|gap| &gap.object);
    (brief(&applied.stranded)
        .into_iter()
        .chain(brief(&applied.blocked))
        .chain(placed)
        .chain(broken))
    .chain(gaps.map(|it| format!("{} not checked", it.name)))
    .chain(review.passed_over.iter().map(|it| format!("{} passed over", it.name)))
    .collect()
}

const CNPG: &str = "postgresql.cnpg.io/v1 Cluster pg";

#[test]
fn an_operators_pods_and_claims_have_their_true_names() {
    let template = "spec: {storageClassName: CLASS, resources: {requests: {storage: 1Gi}}}";
    let disk = "type: persistent-claim, size: 1Gi, class: CLASS";
    for (title, fields, pod, claim) in [
        (
            CNPG,
            "spec: {instances: 1, storage: {size: 1Gi, storageClass: CLASS}}".to_owned(),
            "pg-1",
            "pg-1",
        ),
        (
            CNPG,
            "spec: {storage: {size: 1Gi}, walStorage: {pvcTemplate: {storageClassName: CLASS}}}"
                .to_owned(),
            "pg-1",
            "pg-1-wal",
        ),
        (
            "kafka.strimzi.io/v1beta2 Kafka bus",
            format!("spec: {{kafka: {{replicas: 1, storage: {{{disk}}}}}}}"),
            "bus-kafka-0",
            "data-bus-kafka-0",
        ),
        (
            "kafka.strimzi.io/v1beta2 KafkaNodePool big",
            format!(
                "metadata: {{labels: {{strimzi.io/cluster: bus}}}}, spec: {{replicas: 1, storage: {{type: jbod, volumes: [{{id: 2, {disk}}}]}}}}"
            ),
            "bus-big-0",
            "data-2-bus-big-0",
        ),
        (
            "elasticsearch.k8s.elastic.co/v1 Elasticsearch logs",
            format!(
                "spec: {{nodeSets: [{{name: hot, count: 1, volumeClaimTemplates: [{{metadata: {{name: elasticsearch-data}}, {template}}}]}}]}}"
            ),
            "logs-es-hot-0",
            "elasticsearch-data-logs-es-hot-0",
        ),
        (
            "monitoring.coreos.com/v1 Prometheus main",
            format!("spec: {{storage: {{volumeClaimTemplate: {{{template}}}}}}}"),
            "prometheus-main-0",
            "prometheus-main-db-prometheus-main-0",
        ),
    ] {
        let with_class = |class| deploy(&World::new(), &[(title, &fields.replace("CLASS", class))]);
        assert_eq!(told(&with_class("disk")), [format!("{pod} placed")]);
        let review = with_class("dsik");
        assert_eq!(told(&review), [format!("{pod} NoNode class-not-found")]);
        let claim = Ref::new(Kind::PersistentVolumeClaim, &"app".into(), &claim.into());
        for made in [&review.applied.stranded[0].object, &claim] {
            assert!(title.ends_with(review.source_of(made).name.as_str()), "{made} of {title}");
        }
    }
}

#[test]
fn only_an_operators_additional_pods_are_new() {
    let world = World::new().disk("pg-2", "b").pod("pg-2", "b1", &mounts("pg-2"));
    let outcome = |spec: &str| told(&deploy(&world, &[(CNPG, &format!("spec: {{{spec}}}"))]));
    assert_eq!(outcome("instances: 1, storage: {storageClass: disk}"), [""; 0]);
    assert_eq!(outcome("instances: 3, storage: {size: 1Gi}"), ["pg-1 placed", "pg-3 placed"]);
    assert_eq!(
        outcome("instances: 2, storage: {}, affinity: {nodeSelector: {a: b}}"),
        ["pg-2 NoNode", "pg-1 NoNode"]
    );
    for unknowable in [
        "storage: {storageClass: dsik}",
        "instances: many, storage: {}",
        "instances: 2, storage: {size: 1GB}",
    ] {
        assert_eq!(outcome(unknowable), ["pg not checked"]);
    }
}

#[test]
fn an_operators_pod_that_loses_its_node_is_made_again() {
    let world = World::new().disk("pg-1", "b").pod("pg-1", "b1", &mounts("pg-1"));
    let outcome = |zone: &str| {
        let fields = format!(
            "spec: {{storage: {{}}, affinity: {{nodeSelector: {{{}: {zone}}}}}}}",
            keys::ZONE
        );
        told(&deploy(&world, &[(CNPG, &fields)]))
    };
    assert_eq!(outcome("b"), [""; 0]);
    assert_eq!(outcome("a"), ["pg-1 NoNode volume-nodes-excluded"]);
}

#[test]
fn an_operators_other_volumes_and_anti_affinity_count() {
    let outcome =
        |title, spec: &str| told(&deploy(&World::new(), &[(title, &format!("spec: {{{spec}}}"))]));
    let prometheus = "monitoring.coreos.com/v1 Prometheus main";
    let ephemeral = "storage: {ephemeral: {volumeClaimTemplate: {spec: {storageClassName: dsik}}}}";
    assert_eq!(outcome(prometheus, ephemeral), ["prometheus-main-0 NoNode class-not-found"]);
    assert_eq!(outcome(prometheus, &mounts("dta")), ["prometheus-main-0 NoNode claim-not-found"]);

    let apart = |count| {
        let affinity = format!("podAntiAffinityType: required, topologyKey: {}", keys::ZONE);
        outcome(
            CNPG,
            &format!("instances: {count}, storage: {{size: 1Gi}}, affinity: {{{affinity}}}"),
        )
    };
    assert_eq!(apart(2), ["pg-1 placed", "pg-2 placed"]);
    assert_eq!(apart(3), ["pg-3 NoNode", "pg-1 placed", "pg-2 placed"]);

    let overridden =
        "kafka: {storage: {type: persistent-claim, overrides: [{broker: 0, class: a}]}}";
    assert_eq!(outcome("kafka.strimzi.io/v1beta2 Kafka bus", overridden), ["bus not checked"]);
    let pool = "replicas: 1, storage: {type: persistent-claim}";
    assert_eq!(outcome("kafka.strimzi.io/v1beta2 KafkaNodePool big", pool), ["big not checked"]);
}

#[test]
fn replicas_that_share_a_new_disk_need_one_node() {
    let review = |affinity: &str| {
        let pod =
            format!("metadata: {{labels: {{app: web}}}}, spec: {{{affinity} {}}}", mounts("data"));
        let claim = "spec: {accessModes: [ReadWriteOnce], storageClassName: disk}";
        let web = format!("spec: {{replicas: 2, template: {{{pod}}}}}");
        deploy(
            &World::new(),
            &[("v1 PersistentVolumeClaim data", claim), ("apps/v1 Deployment web", &web)],
        )
    };
    let moved = review("").applied.moved;
    assert_eq!(moved[0].node, moved[1].node);
    assert!(moved[1].risk.as_ref().unwrap().contains("pvc/data is held by pod/web-new-0"));

    let term = format!(
        "{{topologyKey: {}, labelSelector: {{matchLabels: {{app: web}}}}}}",
        keys::HOSTNAME
    );
    let apart = format!(
        "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}},"
    );
    assert_eq!(
        told(&review(&apart)),
        ["web-new-1 NoNode volume-in-use-elsewhere", "web-new-0 placed"]
    );
}

#[test]
fn a_cron_jobs_next_run_is_placed_if_it_has_volumes() {
    let world = World::new().disk("data", "b");
    let outcome = |more: &str, pod: &str| {
        let fields =
            format!("spec: {{{more} jobTemplate: {{spec: {{template: {{spec: {{{pod}}}}}}}}}}}");
        told(&deploy(&world, &[("batch/v1 CronJob dump", &fields)]))
    };
    assert_eq!(outcome("", &mounts("data")), ["dump-new-0 placed"]);
    assert_eq!(outcome("", &mounts("dta")), ["dump-new-0 NoNode claim-not-found"]);
    assert_eq!(outcome("suspend: true,", &mounts("dta")), ["dump passed over"]);
    assert_eq!(outcome("", ""), ["dump passed over"]);
}

#[test]
fn what_may_make_pods_is_not_checked_and_the_rest_is_listed() {
    let titles = [
        "db.example.com/v1 Cluster orders",
        "apps/v1 Deploymnet typo",
        "extensions/v1beta1 Deployment old",
        "helm.toolkit.fluxcd.io/v2 HelmRelease chart",
        "acme.cert-manager.io/v1 Order cert",
        "networking.k8s.io/v1 Ingress door",
        "monitoring.coreos.com/v1 Prometheus diskless",
        "v1 Service web",
    ];
    let expected = [
        "orders not checked",
        "old not checked",
        "typo not checked",
        "chart not checked",
        "door passed over",
        "cert passed over",
        "diskless passed over",
        "web passed over",
    ];
    assert_eq!(told(&deploy(&World::new(), &titles.map(|title| (title, "")))), expected);
}

#[test]
fn only_the_hooks_of_a_deploy_count() {
    for (annotation, is_run) in [
        ("helm.sh/hook: test", false),
        ("helm.sh/hook: 'pre-delete,post-rollback'", false),
        ("helm.sh/hook: 'post-delete, pre-upgrade'", true),
        ("argocd.argoproj.io/hook: PostDelete", false),
        ("argocd.argoproj.io/hook: PreSync", true),
    ] {
        let fields = format!("metadata: {{annotations: {{{annotation}}}}}");
        let outcome = told(&deploy(&World::new(), &[("v1 Pod hook", &fields)]));
        assert_eq!(outcome, [if is_run { "hook placed" } else { "hook passed over" }]);
    }
}

#[test]
fn a_driver_serves_the_nodes_that_get_its_plugin() {
    let outcome = |plugin: &str, socket: &str, class: &str| {
        let registrar =
            format!("{{args: [--kubelet-registration-path=/plugins/{socket}/csi.sock]}}");
        let set = "spec: {template: {}, volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: pool}}]}";
        let review = deploy(
            &World::new(),
            &[
                ("storage.k8s.io/v1 CSIDriver pool.csi.example", ""),
                (
                    "storage.k8s.io/v1 StorageClass pool",
                    &format!(
                        "provisioner: pool.csi.example, volumeBindingMode: WaitForFirstConsumer, {class}"
                    ),
                ),
                (
                    "apps/v1 DaemonSet node",
                    &format!(
                        "spec: {{template: {{spec: {{{plugin} containers: [{registrar}]}}}}}}"
                    ),
                ),
                ("apps/v1 StatefulSet db", set),
            ],
        );
        told(&review).into_iter().filter(|line| !line.starts_with("node-new")).collect::<Vec<_>>()
    };
    let own = "pool.csi.example";
    let only = |key| {
        format!("allowedTopologies: [{{matchLabelExpressions: [{{key: {key}, values: [b]}}]}}]")
    };
    assert_eq!(outcome("", own, ""), ["db-0 placed"]);
    assert_eq!(outcome("", "another-name", ""), ["db-0 placed"]);
    assert_eq!(outcome("", own, &only("pool.example/zone")), ["db-0 placed"]);
    assert_eq!(
        outcome("", own, &only("pool.example/rack")),
        ["db-0 placed", "pool.csi.example not checked"]
    );
    let in_b = format!("nodeSelector: {{{}: b}},", keys::ZONE);
    assert_eq!(outcome(&in_b, own, ""), ["db-0 placed", "warning class-allows-driverless-nodes"]);
    assert_eq!(outcome("nodeSelector: {a: b},", own, "")[0], "db-0 NoNode driver-not-installed");
}

#[test]
fn a_new_class_needs_something_that_serves_it() {
    let world = World::new().set("sc/local", "provisioner: rancher.io/local-path");
    for (provisioner, severity) in [
        ("ebs.csi.aws.com", None),
        ("ebs.csi.aws.co", Some(Severity::Error)),
        ("ebs.cis.aws.com", Some(Severity::Error)),
        ("kubernetes.io/no-provisoner", Some(Severity::Error)),
        ("efs.csi.aws.com", Some(Severity::Warning)),
        ("rancher.io/localpath", Some(Severity::Warning)),
        ("rancher.io/local-path", None),
        ("kubernetes.io/aws-eb", Some(Severity::Error)),
        ("example.com/nfs", Some(Severity::Warning)),
    ] {
        let fields = format!("provisioner: {provisioner}, volumeBindingMode: WaitForFirstConsumer");
        let review = deploy(&world, &[("storage.k8s.io/v1 StorageClass new", &fields)]);
        assert_eq!(review.applied.severity(), severity, "{provisioner}: {:?}", told(&review));
    }
}

#[test]
fn a_pool_may_not_drop_a_zone_with_volumes() {
    let allowing = |zones: &str| {
        let zones = format!("{{key: {}, operator: In, values: [{zones}]}}", keys::ZONE);
        format!("spec: {{template: {{spec: {{requirements: [{zones}]}}}}}}")
    };
    let in_pool = format!("metadata: {{labels: {{{}: general}}}}", keys::NODE_POOL);
    let world = (["a1", "a2", "b1"].iter())
        .fold(World::new(), |world, node| world.set(&format!("Node/{node}"), &in_pool))
        .set("NodePool/general", &allowing("a, b"))
        .disk("data", "b")
        .pod("db-0", "b1", &mounts("data"));
    let outcome = |world: &World, zones| {
        told(&deploy(world, &[("karpenter.sh/v1 NodePool general", &allowing(zones))]))
    };
    assert_eq!(outcome(&world, "a"), ["error node-pool-drops-zone"]);
    assert_eq!(outcome(&world, "b"), [""; 0]);
    assert_eq!(outcome(&world.clone().set("NodePool/spare", &allowing("b")), "a"), [""; 0]);

    let wider = world.clone().set("NodePool/general", &allowing("a, b, c")).disk("idle", "c");
    assert_eq!(outcome(&wider, "a"), ["error node-pool-drops-zone"; 2]);

    let mut scaled_to_zero = World(world.0.clone());
    for (kind, namespace, name) in [(Kind::Node, "", "b1"), (Kind::Pod, "app", "db-0")] {
        scaled_to_zero.0.objects.remove(&Ref::new(kind, &namespace.into(), &name.into()));
    }
    assert_eq!(outcome(&scaled_to_zero, "a"), ["error node-pool-drops-zone"]);
    let ignored = scaled_to_zero.annotate("pvc/data", keys::IGNORE, "node-pool-drops-zone");
    assert_eq!(outcome(&ignored, "a"), [""; 0]);

    let unread = deploy(
        &world.unread(Kind::NodePool),
        &[("karpenter.sh/v1 NodePool general", &allowing("a"))],
    );
    assert_eq!(unread.applied.not_checked[0].kind, Some(Kind::NodePool));
}
