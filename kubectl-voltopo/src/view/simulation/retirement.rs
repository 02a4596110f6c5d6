//! `simulate retire`.

use voltopo::objects::Command;
use voltopo::simulate::{Departure, OnlyCopy, Reason, Retirement};
use voltopo::words;

use super::all_clear;
use crate::view::{Document, Form, Phrase, Tone};

impl Document {
    pub fn retirement(&mut self, plan: &Retirement, is_replaced: bool) {
        // Only if the other nodes can take all the pods at once.
        if !is_replaced && plan.steps.len() > 1 && !plan.steps.iter().any(Departure::has_to_wait) {
            let nodes = plan.steps.iter().map(|step| &step.node);
            self.say("First, so that no pod has to move twice:");
            self.commands(&[Command::kubectl("cordon").args(nodes)]);
            self.blank();
        }
        for (number, step) in (1..).zip(&plan.steps) {
            let heading = format!("step {number}  {}", step.node);
            self.add(Form::Heading, Tone::Strong.of(heading));
            if step.has_to_wait() || !step.data.is_empty() {
                self.say("Before it, deal with this:");
                self.blank();
                for stuck in &step.first {
                    let label = if stuck.reason == Reason::NoNode { "stranded" } else { "blocked" };
                    self.stuck(label, std::slice::from_ref(stuck));
                }
                self.only_copies(&step.data);
            }
            self.commands(&commands(step, is_replaced));
            self.blank();
        }
        self.not_checked(&plan.not_checked);
        let (all, waiting) =
            (plan.steps.len(), plan.steps.iter().filter(|it| it.has_to_wait()).count());
        let verdict = match waiting {
            0 => all_clear("every pod stays placeable", !plan.not_checked.is_empty()),
            _ => Tone::Error.of(format!("{waiting} must wait for the steps shown")),
        };
        let lead = format!("Retiring {} in this order: ", words::count(all, "node"));
        self.say(Phrase::from(lead).then(verdict).plain("."));
        self.say("Let each step's pods become ready before the next.")
    }
}

fn commands(step: &Departure, is_replaced: bool) -> Vec<Command> {
    let drain = Command::kubectl("drain").args([&step.node]).args(&step.drain_flags);
    let mut lines = Vec::from_iter(
        is_replaced.then(|| Command::comment("add its replacement, and wait until that is Ready")),
    );
    let with_move = step.first.iter().filter(|stuck| !stuck.commands.is_empty()).count();
    if step.data.iter().filter(|copy| copy.lost).count() > with_move {
        lines.push(Command::comment("to move all that only this node holds:"));
        lines.push(Command::voltopo("move").args(["--from-node", &step.node]));
    }
    let is_in_use = |copy: &OnlyCopy| {
        step.first.iter().any(|stuck| stuck.by.as_ref().is_some_and(|it| it.name == copy.volume))
    };
    let idle =
        step.data.iter().filter(|it| !it.lost && !it.object.namespace.is_empty() && !is_in_use(it));
    lines.extend(
        idle.map(|it| {
            Command::voltopo("move").on(&it.object).args(["--to-zone", "ZONE"]).commented()
        }),
    );
    match step.has_to_wait() {
        true => lines.extend([Command::comment("only then:"), drain.commented()]),
        false => lines.push(drain),
    }
    lines
}
