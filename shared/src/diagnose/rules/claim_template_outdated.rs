use super::prelude::*;
use crate::diagnose::remedies::claim_template;
use crate::objects::{ClaimTemplate, Quantity, Workload};

pub(crate) const RULE: Rule = Rule {
    name: "claim-template-outdated",
    level: Level::Info,
    summary: "All claims of a StatefulSet have another class or size than its template asks for.",
    harm: "The template cannot be edited, so it stays behind when claims are grown or moved. The next \
        replica, or a claim that is made again, gets the old class or size.",
    remedy: "Disruptive: make the StatefulSet again with the new template. Its pods keep running.",
    messages: &["updates to statefulset spec for fields other than"],
    scan: Some(scan),
    is_observed: true,
    ..Rule::BLANK
};

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    cx.cluster.objects.stateful_sets.iter().filter_map(|set| finding(cx, set)).collect()
}

/// What all claims of a template have, and it does not.
struct Drift<'a> {
    template: &'a ClaimTemplate,
    class: Option<&'a Text>,
    size: Option<Quantity>,
}

fn drift<'a>(
    cx: &Context<'a>,
    set: &'a Workload,
    template: &'a ClaimTemplate,
) -> Option<Drift<'a>> {
    let (asked, size) = (
        template.spec.storage_class_name.as_ref(),
        *template.spec.resources.requests.get("storage")?,
    );
    let claims = cx.cluster.claims_from(set, template).filter(|(it, _)| set.has_ordinal(*it));
    let differs =
        |claim: &Claim| claim.size() != size || asked.is_some() && claim.class_name() != asked;
    let claims: Vec<&Claim> =
        claims.map(|(_, it)| Some(it).filter(|it| differs(it))).collect::<Option<_>>()?;
    let class = claims.iter().map(|it| it.class_name()).all_equal_value().ok().flatten();
    let class = class.filter(|class| asked.is_some_and(|asked| asked != *class));
    // A request that has not been met may yet be lowered.
    let sizes = claims
        .iter()
        .map(|it| Some(it.size()).filter(|own| *own != size && it.size_before_growth().is_none()));
    let size = sizes.collect::<Option<Vec<_>>>().and_then(|sizes| sizes.into_iter().max());
    (class.is_some() || size.is_some()).then_some(Drift { template, class, size })
}

fn finding<'a>(cx: &Context<'a>, set: &'a Workload) -> Option<Finding> {
    let drifts =
        set.spec.volume_claim_templates.iter().filter_map(|it| drift(cx, set, it)).collect_vec();
    let Drift { template: ClaimTemplate { metadata, spec }, class, size } = drifts.first()?;
    let asked = [
        class.and(spec.storage_class_name.as_ref()).map(Text::to_string),
        size.and(spec.resources.requests.get("storage")).map(Quantity::to_string),
    ];
    let had = [class.map(Text::to_string), size.map(|it| it.to_string())];
    let message = format!(
        "Its claim template {} asks for {}, which the next replica would get, but its claims have {}.",
        metadata.name,
        words::listed(asked.into_iter().flatten()),
        words::listed(had.into_iter().flatten())
    );
    let changes = drifts
        .iter()
        .map(|it| (&it.template.metadata.name, claim_template::spec(it.class, it.size)));
    Some(Finding::new(set, message, Data::new_volumes_only(), claim_template::remake(set, changes)))
}
