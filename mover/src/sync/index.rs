//! What the target holds, as the sender remembers it.

use serde::{Deserialize, Serialize};

use super::content::Content;
use super::volume::names;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Node {
    pub name: Box<[u8]>,
    /// Tells its inode on the target from all others. Zero while the target has none.
    pub id: u64,
    /// The fingerprint of its attributes.
    pub attributes: u64,
    pub body: Body,
    /// The source's inode that it mirrors, or zero.
    #[serde(skip)]
    pub inode: u64,
    /// The source's entry is unchanged for as long as it has this stamp. Zero proves nothing.
    #[serde(skip)]
    pub stamp: u64,
    #[serde(skip)]
    pub mark: Mark,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Body {
    /// In the order of their names.
    Folder(Vec<Node>),
    File(Content),
    /// A symbolic link or a special file, by the fingerprint of its shape.
    Other(u64),
    /// Another name of the node with the same `id`. Only that one is ever written to.
    Link,
}

/// What the present pass has to do about a node.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Mark {
    Unchanged,
    /// It, or something within it, may have changed.
    #[default]
    Changed,
    /// It is to be a [`Body::Link`].
    Follower,
    Gone,
}

impl Default for Body {
    fn default() -> Self {
        Self::Other(0)
    }
}

impl Node {
    pub fn exists(&self) -> bool {
        self.id != 0
    }

    /// Notes that the target has a new inode for it.
    pub fn renew(&mut self, body: Body) {
        (self.id, self.attributes, self.body) = (fastrand::u64(1..), 0, body);
    }

    /// Takes away what the target holds, and leaves a name that it lacks.
    pub fn take(&mut self) -> Self {
        let blank = Self { name: self.name.clone(), ..Self::default() };
        std::mem::replace(self, blank)
    }

    pub fn children(&mut self) -> &mut [Self] {
        match &mut self.body {
            Body::Folder(children) => children,
            _ => &mut [],
        }
    }

    /// The node at a path, with whether the target has its folder.
    pub fn find(&mut self, path: &[u8]) -> Option<(&mut Self, bool)> {
        names(path).try_fold((self, true), |(folder, _), name| {
            let (exists, children) = (folder.exists(), folder.children());
            let at = children.binary_search_by(|child| (*child.name).cmp(name)).ok()?;
            Some((&mut children[at], exists))
        })
    }

    pub fn size(&self) -> u64 {
        match &self.body {
            Body::File(content) => content.size,
            _ => 0,
        }
    }
}
