//! From the paths that the user gave to the files that are read.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use voltopo::Text;
use walkdir::WalkDir;

use super::error::{Error, Fault, Problem};
use super::limits::FILE_GIB;

pub enum Input<'a> {
    Stdin,
    File(PathBuf),
    Memory { name: &'a str, bytes: &'a [u8] },
}

impl Input<'_> {
    pub fn name(&self) -> Text {
        match self {
            Self::Stdin => "standard input".into(),
            Self::File(path) => name_of(path),
            Self::Memory { name, .. } => Text::from(*name),
        }
    }

    pub fn open(&self) -> Result<Box<dyn Read + '_>, Fault> {
        match self {
            Self::Stdin if io::stdin().is_terminal() => Err(Problem::Terminal.into()),
            Self::Stdin => Ok(Box::new(io::stdin())),
            Self::Memory { bytes, .. } => Ok(Box::new(*bytes)),
            Self::File(path) => {
                let file = File::open(path)?;
                if file.is_terminal() {
                    return Err(Problem::Terminal.into());
                }
                if file.metadata()?.len() > FILE_GIB << 30 {
                    return Err(Problem::FileTooLarge.into());
                }
                Ok(Box::new(file))
            }
        }
    }
}

/// A file that is named is read whatever it is called. A folder gives its YAML and JSON files.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Input<'static>>, Error> {
    let mut inputs = Vec::new();
    for path in paths.iter().unique() {
        if path.as_os_str() == "-" {
            inputs.push(Input::Stdin);
        } else if path.is_dir() {
            inputs.extend(files_in(path)?.into_iter().map(Input::File));
        } else {
            inputs.push(Input::File(path.clone()));
        }
    }
    Ok(inputs)
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_manifest(entry.path()) => {
                files.push(entry.into_path());
            }
            Ok(_) => {}
            // What lies behind a link to a parent is read through the parent.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                if path.is_dir() || is_manifest(&path) && !is_hidden(&path) {
                    let cause = error.into_io_error().unwrap_or(io::ErrorKind::Other.into());
                    return Err(Fault::from(cause).in_file(&name_of(&path)));
                }
            }
        }
    }
    if files.is_empty() {
        return Err(Fault::from(Problem::EmptyFolder).in_file(&name_of(folder)));
    }
    Ok(files)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_manifest(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    [".yaml", ".yml", ".json"].iter().any(|extension| name.ends_with(extension))
}

fn name_of(path: &Path) -> Text {
    path.display().to_string().into()
}
