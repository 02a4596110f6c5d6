//! What a helper asks for: no room on a node that may be full, unless its namespace insists.

use serde_json::{Value, json};

use crate::objects::Quantity;
use crate::procedure::raw;

/// Each resource with the limit that is ample for a copy, and whether every helper has that limit.
const RESOURCES: [(&str, &str, bool); 3] =
    [("cpu", "2", false), ("memory", "4Gi", true), ("ephemeral-storage", "64Mi", false)];

/// The least that a namespace's LimitRanges and ResourceQuotas admit, for so many helpers at once.
pub fn helper_resources(ranges: &[Value], quotas: &[Value], helpers: usize) -> Value {
    let mut resources = json!({"requests": {}, "limits": {}});
    for (name, ample, is_limited) in RESOURCES {
        let least = bounds(ranges, "min", name).max().unwrap_or_default();
        let most = bounds(ranges, "max", name).min();
        let ratio = bounds(ranges, "maxLimitRequestRatio", name).min();
        let share = room(quotas, &format!("limits.{name}")).map(|room| {
            let helpers = Quantity::from_units(helpers.try_into().unwrap_or(i64::MAX));
            room.divided_by(helpers + Quantity::from_units(1))
        });
        // A default limit could be below the request, or beyond the quota.
        let has_default = bounds(ranges, "default", name).next().is_some();

        let ceilings = [ample.parse().ok(), most, share].into_iter().flatten();
        let round = |amount: Quantity| if name == "cpu" { amount } else { amount.round_up() };
        let limit = round(ceilings.min().unwrap_or_default().max(least));
        if is_limited || has_default || most.or(ratio).or(share).is_some() {
            resources["limits"][name] = json!(limit);
        }
        let request = ratio.map_or(least, |ratio| round(limit.divided_by(ratio)).max(least));
        resources["requests"][name] = json!(request);
    }
    resources
}

fn bounds<'a>(
    ranges: &'a [Value],
    bound: &'a str,
    resource: &'a str,
) -> impl Iterator<Item = Quantity> {
    let limits = ranges.iter().flat_map(|range| raw::items(&range["spec"]["limits"]));
    limits.filter_map(move |limit| limit[bound][resource].as_str()?.parse().ok())
}

/// What the tightest quota has left.
fn room(quotas: &[Value], resource: &str) -> Option<Quantity> {
    let left = |quota: &Value| {
        let hard = quota["spec"]["hard"].get(resource)?;
        Some(raw::quantity(hard) - raw::quantity(&quota["status"]["used"][resource]))
    };
    quotas.iter().filter_map(left).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_helper_asks_for_nothing_unless_it_must() {
        let nothing = json!({"cpu": "0", "memory": "0", "ephemeral-storage": "0"});
        let free = json!({"requests": nothing, "limits": {"memory": "4Gi"}});
        assert_eq!(helper_resources(&[], &[], 2), free);

        let range = json!({"spec": {"limits": [{
            "type": "Container",
            "min": {"cpu": "10m"},
            "max": {"memory": "256Mi"},
            "maxLimitRequestRatio": {"memory": "4"},
        }]}});
        let quota = json!({"spec": {"hard": {"limits.cpu": "2"}}, "status": {"used": {"limits.cpu": "1400m"}}});
        let requests = json!({"cpu": "10m", "memory": "64Mi", "ephemeral-storage": "0"});
        assert_eq!(
            helper_resources(&[range], &[quota], 2),
            json!({"requests": requests, "limits": {"cpu": "200m", "memory": "256Mi"}})
        );
    }
}
