//! NodeUnschedulable and TaintToleration.

use crate::model::placement::{Model, Placement, Source};
use crate::objects::Taint;

pub(super) fn filter<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    let (all, spec) = (model.cluster.all_nodes(), &placement.pod.spec);
    if !model.cordoned.is_empty() && !Taint::unschedulable().is_tolerated_by(&spec.tolerations) {
        placement.constrain(Source::Cordon, all - &model.cordoned);
    }
    for (taint, tainted) in model.cluster.untolerated(spec) {
        placement.constrain(Source::Taint(taint), all - tainted);
    }
}
