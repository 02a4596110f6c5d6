//! Node selectors and label selectors.

use serde_json::{Value, json};

use super::{
    APPS, BETA_REGION, BETA_ZONE, DRIVERS, Generator, HOSTNAME, REGION, REGIONS, ZONE, ZONES,
};

impl Generator<'_> {
    /// A node label's key, with values that it may have.
    pub(super) fn node_label(&self) -> (&'static str, Vec<String>) {
        let dice = self.dice;
        let (key, values): (_, &[&str]) = match dice.percentile() {
            0..30 => (ZONE, &ZONES),
            30..45 => (BETA_ZONE, &ZONES),
            45..53 => (REGION, &REGIONS),
            53..60 => (BETA_REGION, &REGIONS),
            60..75 => (dice.pick(&DRIVERS).zone_key.unwrap_or(ZONE), &ZONES),
            75..87 => ("pool", &["general", "memory", ""]),
            _ => return (HOSTNAME, self.hostnames()),
        };
        (key, dice.sample(1..=3, values).into_iter().map(str::to_owned).collect())
    }

    pub(super) fn hostnames(&self) -> Vec<String> {
        let dice = self.dice;
        let mut names = dice.repeat(1..=8, || self.any_node());
        names.extend(dice.repeat(0..=8, || self.any_node() + ".internal"));
        names.sort();
        names.dedup();
        names
    }

    pub(super) fn node_selector(&self) -> Value {
        json!({"nodeSelectorTerms": self.dice.repeat(1..=2, || self.node_term())})
    }

    fn node_term(&self) -> Value {
        let dice = self.dice;
        let expressions = || dice.repeat(1..=2, || self.node_requirement());
        let fields = || {
            let operator = || dice.pick(&["In", "NotIn"]);
            dice.repeat(1..=2, || {
                json!({"key": "metadata.name", "operator": operator(), "values": [self.any_node()]})
            })
        };
        match dice.percentile() {
            0..4 => json!({}),
            4..12 => json!({"matchFields": fields()}),
            12..18 => json!({"matchFields": fields(), "matchExpressions": expressions()}),
            _ => json!({"matchExpressions": expressions()}),
        }
    }

    fn node_requirement(&self) -> Value {
        let dice = self.dice;
        let (key, values) = self.node_label();
        match dice.percentile() {
            0..55 => json!({"key": key, "operator": "In", "values": values}),
            55..72 => json!({"key": key, "operator": "NotIn", "values": values}),
            72..80 => json!({"key": key, "operator": "Exists"}),
            80..86 => json!({"key": key, "operator": "DoesNotExist"}),
            _ => json!({
                "key": "generation",
                "operator": dice.pick(&["Gt", "Lt"]),
                "values": [dice.pick(&["2", "3", "4", "next"])],
            }),
        }
    }

    /// Selects pods, most often those of `own_app`. May be absent, which selects none.
    pub(super) fn pod_selector(&self, own_app: &str) -> Value {
        let dice = self.dice;
        let requirement = match dice.percentile() {
            0..3 => return Value::Null,
            3..7 => return json!({}),
            7..45 => return json!({"matchLabels": {"app": own_app}}),
            45..70 => return json!({"matchLabels": {"app": dice.pick(&APPS)}}),
            70..85 => json!({"key": "app", "operator": "In", "values": dice.sample(1..=3, &APPS)}),
            85..92 => {
                json!({"key": "app", "operator": "NotIn", "values": dice.sample(4..=7, &APPS)})
            }
            _ => json!({"key": "canary", "operator": dice.pick(&["Exists", "DoesNotExist"])}),
        };
        json!({"matchExpressions": [requirement]})
    }
}
