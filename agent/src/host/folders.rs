//! What is at the paths of local volumes.

use std::io;

use voltopo::Text;
use voltopo::objects::{Folder, FolderState};

use super::{Host, Root, is_absence};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Folders {
    pub found: Vec<Folder>,
    pub error: Text,
}

impl Folders {
    pub fn unknown(reason: &str) -> Self {
        Self { found: Vec::new(), error: reason.into() }
    }

    pub fn unlisted() -> Self {
        Self::unknown("the cluster's volumes have not been listed yet")
    }
}

pub async fn folder_state(host: &Host, path: &Text) -> FolderState {
    let owned = path.clone();
    host.look(path, move |root| state(root, &owned)).await.unwrap_or(FolderState::Unknown)
}

fn state(root: &Root, path: &str) -> io::Result<FolderState> {
    let place = match root.resolve(path) {
        Err(error) if is_absence(&error) => return Ok(FolderState::Missing),
        place => place?,
    };
    let Ok(entries) = place.read_dir() else { return Ok(FolderState::Present) };
    for entry in entries {
        if entry?.file_name() != "lost+found" {
            return Ok(FolderState::HasData);
        }
    }
    Ok(FolderState::Empty)
}

#[cfg(test)]
mod tests {
    use super::super::root::scratch;
    use super::FolderState::*;
    use super::*;

    #[test]
    fn a_new_file_system_holds_no_data() {
        let (_folder, root) = scratch(&[("db/table", "rows"), ("new/lost+found/", "")]);
        let paths = ["/db", "/new", "/db/table", "/db/table/below", "/other"];
        let states = paths.map(|path| state(&root, path).unwrap());
        assert_eq!(states, [HasData, Empty, Present, Missing, Missing]);
    }
}
