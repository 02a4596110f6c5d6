//! Has StatefulSets' claim templates follow the claims that a command has changed.

use anyhow::Result;
use voltopo::model::cluster::Cluster;
use voltopo::objects::Ref;
use voltopo::plan::fixes::resize;
use voltopo::{Snapshot, words};

use super::console::Console;
use crate::engine::{Intent, Plan, Progress};

/// It takes a plan of its own, which a dry run never comes to, and `--yes` agrees to unseen.
pub fn announce(console: &mut Console, snapshot: &Snapshot, claims: &[Ref]) -> Result<()> {
    let sets = resize::sets_of(&Cluster::new(snapshot), claims);
    if sets.is_empty() {
        return Ok(());
    }
    console.show(|page| {
        page.say(format!(
            "A further plan follows once all claims of {} have changed: the set is deleted and made \
             again with a template to match. No pod restarts for that.",
            words::listed(&sets)
        ));
        page.blank();
    })
}

/// The claims are done, so what keeps a set from following is a warning.
pub async fn follow(console: &mut Console, templates: Intent) -> Result<()> {
    if !console.may_have_changed_a_cluster() || !console.receipt.succeeded() {
        return Ok(());
    }
    let planned = console.prepare(templates).await?;
    let Plan::Fixes(fixes) = &*planned.plan else { return Ok(()) };
    for left in &fixes.agenda.withheld {
        let patch = left
            .commands()
            .first()
            .map(|it| format!(". {} prints the change", console.command(it)));
        let warning = format!(
            "the claim template of {} is left as it is: {}{}",
            left.finding.object,
            left.reason,
            patch.unwrap_or_default()
        );
        console.warnings.push(warning.into());
    }
    match &planned.prepared {
        Err(error) => console.progress(Progress::Warning(
            format!("the claim template is left as it is: {error}").into(),
        )),
        Ok(_) if fixes.agenda.is_empty() => {}
        Ok(_) => {
            let before = console.receipt.run.id.clone();
            console.carry_out(&planned).await?;
            if console.receipt.run.id != before && console.receipt.run.can_be_undone {
                console.say("That would take back the template alone, and leave the claims.")?;
            }
        }
    }
    Ok(())
}
