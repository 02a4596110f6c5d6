//! `simulate retire`.

use std::collections::BTreeSet;

use itertools::Itertools;
use voltopo::objects::Command;
use voltopo::plan::moves::shut_budget;
use voltopo::simulate::{Departure, Evacuation, OnlyCopy, Reason, Retirement};
use voltopo::words;

use super::{SHOWN, all_clear};
use crate::view::{Document, Form, Phrase, Tone};

impl Document {
    pub fn retirement(&mut self, plan: &Retirement, is_replaced: bool) {
        self.evacuation(&plan.evacuation);
        let stuck: BTreeSet<_> =
            plan.steps.iter().flat_map(|it| &it.first).map(|it| &it.object).collect();
        for refusal in
            plan.evacuation.refused.iter().filter(|it| !stuck.contains(&it.object)).take(SHOWN)
        {
            self.entry(Tone::Error.of("cannot move"), &refusal.object, "", &refusal.cause);
            self.blank();
        }
        let clear = plan.steps.iter().take_while(|step| is_clear(step)).count();
        let (clear, rest) = plan.steps.split_at(clear);
        if !clear.is_empty() {
            let heading = format!("Drain {}", words::count(clear.len(), "node"));
            self.add(Form::Heading, Tone::Strong.of(heading));
            let (free, moved) =
                clear.split_at(clear.iter().take_while(|it| !it.has_to_wait()).count());
            // Only if the other nodes can take all the pods at once.
            if !is_replaced && free.len() > 1 && free.len() == plan.steps.len() {
                let cordon = Command::kubectl("cordon").args(free.iter().map(|step| &step.node));
                self.commands(&[Command::comment("so that no pod has to move twice:"), cordon]);
            }
            self.commands(&free.iter().map(drain).collect_vec());
            let after = moved.first().map(|_| Command::comment("only once the moves are made:"));
            let drains = moved.iter().map(|step| drain(step).commented());
            self.commands(&after.into_iter().chain(drains).collect_vec());
            self.blank();
        }
        rest.iter().for_each(|step| self.departure(step));
        self.not_checked(&plan.not_checked);

        let waiting = plan.steps.iter().filter(|step| has_to_wait(step)).count();
        let verdict = match (waiting, plan.evacuation.moves.len()) {
            (0, 0) => all_clear("every pod stays placeable", !plan.not_checked.is_empty()),
            (0, moves) => {
                Tone::Error.of(format!("{} must come first", words::count(moves, "move")))
            }
            _ => Tone::Error.of(format!("{waiting} must wait for the steps shown")),
        };
        let lead = format!("Retiring {} in this order: ", words::count(plan.steps.len(), "node"));
        self.say(Phrase::from(lead).then(verdict).plain("."));
        if is_replaced {
            self.say("Before each drain, add the node's replacement and wait until that is Ready.");
        }
        self.say("Let each step's pods become ready before the next.")
    }

    fn evacuation(&mut self, Evacuation { moves, shut_budgets, command, .. }: &Evacuation) {
        if moves.is_empty() {
            return;
        }
        let places = moves.iter().flat_map(|it| it.claims.iter().map(|_| &it.place)).counts();
        let all = words::count(places.values().sum(), "claim");
        let places =
            places.into_iter().sorted().map(|(place, count)| format!("{count} to {place}"));
        let heading = format!("First move {all}: {}", words::listed(places));
        self.add(Form::Heading, Tone::Strong.of(heading));
        shut_budgets.iter().for_each(|it| self.indented(Tone::Warning.of(shut_budget(it))));
        match command {
            Some(command) => self.commands(std::slice::from_ref(command)),
            None => self.commands(&moves.iter().flat_map(|it| it.commands.clone()).collect_vec()),
        }
        self.blank();
    }

    fn departure(&mut self, step: &Departure) {
        let (first, data) = step.remaining();
        if !is_clear(step) {
            self.add(Form::Heading, Tone::Strong.of(format!("Before {} can go", step.node)));
            self.blank();
        }
        for stuck in first.iter().take(SHOWN) {
            let label = if stuck.reason == Reason::NoNode { "stranded" } else { "blocked" };
            self.stuck(label, std::slice::from_ref(stuck));
        }
        // A stuck pod's entry tells of its disk, unless that would be lost.
        let is_told = |copy: &&OnlyCopy| {
            !copy.lost
                && first.iter().any(|it| it.by.as_ref().is_some_and(|by| by.name == copy.volume))
        };
        let data = data.iter().filter(|copy| !is_told(copy)).collect_vec();
        self.only_copies(&data.iter().take(SHOWN).copied().cloned().collect_vec());
        let more = first.len().saturating_sub(SHOWN) + data.len().saturating_sub(SHOWN);
        if more > 0 {
            self.say(format!("and {more} more; -o json lists all"));
        }
        match step.has_to_wait() {
            true => self.commands(&[Command::comment("only then:"), drain(step).commented()]),
            false => self.commands(&[drain(step)]),
        }
        self.blank();
    }
}

fn is_clear(step: &Departure) -> bool {
    matches!(step.remaining(), ([], []))
}

/// Whether it has to even after the moves.
fn has_to_wait(step: &Departure) -> bool {
    let (first, data) = step.remaining();
    !first.is_empty() || data.iter().any(OnlyCopy::is_needed)
}

fn drain(step: &Departure) -> Command {
    Command::kubectl("drain").args([&step.node]).args(&step.drain_flags)
}
