use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "attributes-class-not-found",
    level: Level::ErrorOrWarning,
    summary: "An unbound claim names a VolumeAttributesClass that does not exist, or is another driver's.",
    harm: "The provisioner reads the class before it makes the volume, and retries for ever without it.",
    remedy: "Manual: create the class for the claim's driver. The claim is then provisioned by itself.",
    messages: &["volumeattributesclasses.storage.k8s.io \"NAME\" not found"],
    diagnosis: Some(Diagnosis::Claim(Stage::Prerequisite, |cx, binding, _| finding(cx, binding))),
    ..Rule::BLANK
};

fn finding<'a>(cx: &Context<'a>, binding: Binding<'a>) -> Option<Finding> {
    let (cluster, claim) = (cx.cluster, binding.to_be_provisioned()?);
    let name = claim.spec.volume_attributes_class_name.non_empty()?;
    let driver = failure::provisioner_of(cluster, claim);
    let (object, classes) = (
        Ref::cluster_scoped(Kind::VolumeAttributesClass, name),
        &cluster.objects.attributes_classes,
    );
    let (problem, fix) = match classes.named(name) {
        Some(class) => {
            let driver = driver.filter(|driver| **driver != class.driver_name)?;
            let summary =
                format!("make the claim again with a class of {driver} in place of {name}");
            let problem = format!("is for {}, not for their driver {driver}", class.driver_name);
            (problem, Fix::manual(summary, [commands::show(claim)]))
        }
        None if failure::is_missing(cluster, claim, &object) => {
            let with =
                driver.map(|driver| format!(" with driverName {driver}")).unwrap_or_default();
            let summary = format!("create VolumeAttributesClass {name}{with}");
            ("does not exist".to_owned(), Fix::look_at(summary, claim))
        }
        None => return None,
    };
    let message = format!("Claims ask for VolumeAttributesClass {name}, which {problem}.");
    let near =
        words::nearest(name, classes.iter().map(Resource::name)).filter(|near| *near != name);
    let finding = Finding::new(object, message, whereabouts::data_of(claim), fix);
    Some(finding.because(near.map(|near| format!("did you mean {near}?"))))
}
