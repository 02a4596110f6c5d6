//! Tries batches, and splits each in which harm cannot be put down to one member.

use super::FixSettings;
use super::batch::Batch;
use super::proof::Analysed;
use super::trial::Trial;

/// Yields, in order, each part that has a verdict for every member, with its trial.
pub(super) struct Bisection<'a> {
    world: &'a Analysed,
    settings: &'a FixSettings,
    /// The next is last.
    parts: Vec<Batch<'a>>,
    /// How many more trials may be run, if there is a limit.
    trials: Option<usize>,
}

impl<'a> Bisection<'a> {
    pub fn new(world: &'a Analysed, settings: &'a FixSettings, mut parts: Vec<Batch<'a>>) -> Self {
        parts.reverse();
        Self { world, settings, parts, trials: None }
    }

    pub fn within(self, trials: usize) -> Self {
        Self { trials: Some(trials), ..self }
    }

    pub fn retry(&mut self, part: Batch<'a>) {
        self.parts.extend((part.len() > 0).then_some(part));
    }
}

impl<'a> Iterator for Bisection<'a> {
    type Item = (Batch<'a>, Trial);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let part = self.parts.pop()?;
            if let Some(trials) = &mut self.trials {
                *trials = trials.checked_sub(1)?;
            }
            if let Some(trial) = Trial::run(self.world, &part, self.settings) {
                return Some((part, trial));
            }
            // Halving could use up the trials that are enough for each alone.
            let is_few = self.trials.is_some_and(|trials| part.len() <= trials);
            let size = if is_few { 1 } else { part.len().div_ceil(2) };
            self.parts
                .extend(part.members.chunks(size).rev().map(|it| it.iter().cloned().collect()));
        }
    }
}
