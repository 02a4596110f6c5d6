//! Lets objects hold one copy of the lists that they have in common.
//!
//! Replicas have the same containers and owner, and nearly all pods the same tolerations. Copies
//! of those would be a third of a large cluster's memory.

use std::any::Any;
use std::cell::RefCell;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

/// A list that other objects may hold too. Change it through [`Arc::make_mut`].
pub type Shared<T> = Arc<Vec<T>>;

const SLOTS: usize = 1024;

type Slot = Option<Arc<dyn Any + Send + Sync>>;

thread_local! {
    /// Recent lists by their hash. Its size is fixed, so a watch that runs for weeks leaks nothing.
    static RECENT: RefCell<Vec<Slot>> = RefCell::new(vec![None; SLOTS]);
}

/// Replaces `list` by an equal one that was seen lately. Only memory can tell the difference.
pub(super) fn share<T: Clone + Eq + Hash + Send + Sync + 'static>(list: &mut Shared<T>) {
    RECENT.with_borrow_mut(|recent| {
        let slot = &mut recent[FxBuildHasher.hash_one(&*list) as usize % SLOTS];
        let seen = slot.clone().and_then(|seen| seen.downcast().ok());
        // A new copy has no room to spare.
        *list = seen.filter(|seen| seen == list).unwrap_or_else(|| Arc::new(list.to_vec()));
        *slot = Some(list.clone());
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_lists_become_one_and_no_list_changes() {
        for number in 0..3 * SLOTS {
            let (mut first, mut second) = (Arc::new(vec![number]), Arc::new(vec![number]));
            share(&mut first);
            share(&mut second);
            assert!(Arc::ptr_eq(&first, &second));
            assert_eq!(*second, [number]);
        }
    }
}
