//! Random choices through a shared reference, so that they nest inside `json!`.

use std::cell::RefCell;
use std::iter::repeat_with;
use std::ops::RangeInclusive;

use fastrand::Rng;

pub(super) struct Dice(RefCell<Rng>);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(RefCell::new(Rng::with_seed(seed)))
    }

    pub(super) fn within(&self, range: RangeInclusive<usize>) -> usize {
        self.0.borrow_mut().usize(range)
    }

    /// A number below 100, to match against ranges.
    pub(super) fn percentile(&self) -> usize {
        self.within(0..=99)
    }

    pub(super) fn chance(&self, percent: usize) -> bool {
        self.percentile() < percent
    }

    pub(super) fn maybe<T>(&self, percent: usize, make: impl FnOnce() -> T) -> Option<T> {
        self.chance(percent).then(make)
    }

    pub(super) fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.within(0..=choices.len() - 1)]
    }

    /// Distinct choices, in random order.
    pub(super) fn sample<T: Clone>(&self, count: RangeInclusive<usize>, choices: &[T]) -> Vec<T> {
        let mut sample = choices.to_vec();
        self.0.borrow_mut().shuffle(&mut sample);
        sample.truncate(self.within(count));
        sample
    }

    pub(super) fn repeat<T>(
        &self,
        count: RangeInclusive<usize>,
        make: impl FnMut() -> T,
    ) -> Vec<T> {
        repeat_with(make).take(self.within(count)).collect()
    }
}
