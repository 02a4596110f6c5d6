use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "no-default-class",
    level: Level::ErrorOrWarning,
    summary: "An unbound claim names no StorageClass, and the cluster has no default.",
    harm: "A claim without storageClassName gets the default class, also when one appears later. \
        With no default it can bind only an existing volume that has no class. This differs from \
        storageClassName: \"\", which never gets the default.",
    remedy: "Manual: mark a class as the default, or give the claim a class. A claim that has none \
        can be given one once.",
    messages: &[
        "pod has unbound immediate PersistentVolumeClaims",
        "no persistent volumes available for this claim and no storage class is set",
    ],
    diagnosis: Some(Diagnosis::Claim(Stage::Claim, |cx, binding, _| finding(cx, binding))),
    cures: &[Cure::OtherClass],
    ..Rule::BLANK
};

fn finding<'a>(cx: &Context<'a>, binding: Binding<'a>) -> Option<Finding> {
    let Binding::Immediate { claim, class: None } = binding else { return None };
    if claim.class_name().is_some()
        || !claim.spec.volume_name.is_empty()
        || statics::is_about_to_bind(cx, claim)
    {
        return None;
    }
    let classes = || cx.provisioning_classes();
    let misspelt = |class: &Class| {
        let value =
            class.metadata.annotations.get(keys::DEFAULT_CLASS).filter(|it| *it != "false")?;
        Some(format!(
            "{} has is-default-class {value:?}, and only \"true\" counts",
            class.reference()
        ))
    };
    let classless_miss = (!cx.model.unclaimed_volumes(&"".into()).is_empty())
        .then(|| statics::nearest_miss(cx, claim))
        .flatten();

    let absent_driver = |class: &Class| {
        cx.cluster
            .driver_of_class(class)
            .filter(|it| it.serves.is_empty() && !cx.cluster.all_nodes().is_empty())
    };
    let offered = cx.cluster.sees(Kind::StorageClass).then(|| {
        let working = classes().filter(|class| absent_driver(class).is_none());
        format!("the classes that could serve it: {}", words::listed(working.map(Resource::name)))
    });
    let best = classes()
        .min_by_key(|it| (absent_driver(it).is_some(), misspelt(it).is_none(), !it.is_delayed()));
    let mut message = "It names no class, and no class is the default.".to_owned();
    let fix = match best.map(|class| (class, absent_driver(class))) {
        Some((class, Some(driver))) => {
            let (class, driver) = (class.name(), &driver.name);
            message +=
                &format!(" Nor would class {class} help yet: no node runs its driver, {driver}.");
            let summary =
                format!("install {driver} first, and then mark a class of it as the default");
            Fix::manual(summary, [Command::kubectl("get csidrivers,storageclasses")])
        }
        Some((class, None)) => Fix::manual(
            "mark a class as the default, or give the claim one",
            [
                commands::patch(class, &steps::annotation(keys::DEFAULT_CLASS, Some("true"))),
                comment("or, for this claim alone"),
                commands::patch(claim, &json!({"spec": {"storageClassName": class.name()}})),
            ],
        ),
        None => Fix::manual(
            "install a provisioner with a default class, or create a volume for the claim",
            [commands::show(claim)],
        ),
    };
    let finding = Finding::new(claim, message, whereabouts::data_of(claim), fix);
    Some(
        finding
            .because(classes().filter_map(misspelt))
            .because(offered)
            .because(classless_miss)
            .cluster_wide(),
    )
}
