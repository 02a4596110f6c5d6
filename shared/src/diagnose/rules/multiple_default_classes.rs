use serde_json::Map;

use super::prelude::*;
use crate::Version;
use crate::model::cluster::Manager;

pub(super) const RULE: Rule = Rule {
    name: "multiple-default-classes",
    level: Level::Warning,
    summary: "More than one StorageClass is marked as the default.",
    harm: "The newest default wins, so recreating a class, as a platform may at any upgrade, silently \
        changes where new claims go. Before 1.26 claims without a class are refused.",
    remedy: "Safe: keep the default that wins today, and unmark the others.",
    messages: &["default StorageClasses were found"],
    scan: Some(|cx| finding(cx).into_iter().collect()),
    ..Rule::BLANK
};

fn finding(cx: &Context<'_>) -> Option<Finding> {
    let winner = cx.cluster.default_class()?;
    let defaults = || cx.cluster.objects.classes.iter().filter(|class| class.is_default());
    let losers = defaults().filter(|class| class.name() != winner.name()).collect_vec();
    let first = losers.first()?;

    let effect = match cx.cluster.version {
        version if version < Version::minor(26) => "Claims without a class are refused.".to_owned(),
        _ => format!("New claims get the newest, {}.", winner.name()),
    };
    let message = format!(
        "{} are each marked as the default. {effect}",
        words::listed(defaults().map(Resource::name))
    );
    let managed = defaults().filter_map(|class| {
        Some(format!("{} manages {}", Manager::of(&class.metadata)?, class.reference()))
    });
    let fix = Fix::safe(
        format!("keep {} as the only default", winner.name()),
        losers.iter().map(|class| unmark(class)).collect::<Plan>(),
    );
    Some(
        Finding::new(*first, message, Data::new_volumes_only(), fix)
            .because(managed)
            .affecting(defaults().map(Resource::reference)),
    )
}

fn unmark(class: &Class) -> Step {
    let marks = [keys::DEFAULT_CLASS, keys::BETA_DEFAULT_CLASS]
        .into_iter()
        .filter(|key| class.metadata.annotations.has(key, "true"));
    let annotations: Map<_, _> = marks.map(|key| (key.to_owned(), json!("false"))).collect();
    let action = Action::Patch(json!({"metadata": {"annotations": annotations}}));
    Step::new(class, action, format!("unmark {} as the default", class.reference()))
}
