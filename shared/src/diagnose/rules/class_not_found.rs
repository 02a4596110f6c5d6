use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "class-not-found",
    level: Level::ErrorOrWarning,
    summary: "An unbound claim names a StorageClass that does not exist.",
    harm: "Nothing provisions the claim, and the default class does not step in. It can bind only \
        an existing volume that bears the same class name. Once a claim is bound, its class no \
        longer matters.",
    remedy: "Manual: create the class, or make the claim again with a class that exists. A claim's \
        class cannot be changed.",
    messages: &[
        "pod has unbound immediate PersistentVolumeClaims",
        "storageclass.storage.k8s.io \"NAME\" not found",
    ],
    diagnosis: Some(Diagnosis::Claim(Stage::Claim, |cx, binding, _| finding(cx, binding))),
    cures: &[Cure::OtherClass],
    ..Rule::BLANK
};

fn finding<'a>(cx: &Context<'a>, binding: Binding<'a>) -> Option<Finding> {
    let Binding::Immediate { claim, class: None } = binding else { return None };
    let name =
        claim.class_name().filter(|name| !name.is_empty() && claim.spec.volume_name.is_empty())?;
    if statics::is_about_to_bind(cx, claim) {
        return None;
    }
    let classes = || cx.cluster.objects.classes.iter().map(Resource::name);
    let existing = match words::nearest(name, classes()) {
        Some(near) => format!("did you mean {near}? The classes are {}", words::listed(classes())),
        None => format!("the classes that exist: {}", words::listed(classes())),
    };
    let static_miss = (!cx.model.unclaimed_volumes(name).is_empty())
        .then(|| statics::nearest_miss(cx, claim))
        .flatten();
    let fix = Fix::manual(
        format!("create class {name}, or make the claim again with one that exists"),
        [Command::kubectl("get storageclasses"), commands::show(claim)],
    );
    let message = format!("Claims ask for class {name}, which does not exist.");
    let object = Ref::cluster_scoped(Kind::StorageClass, name);
    let finding = Finding::new(object, message, Data::no_volume_yet(), fix);
    Some(finding.because([existing]).because(static_miss))
}
