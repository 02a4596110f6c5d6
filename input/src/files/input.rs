//! What the user named, and what it turns out to be.

use std::fs::File;
use std::io::{self, BufReader, Cursor, IsTerminal, Read, Seek};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use voltopo::Text;

use super::error::{Fault, Problem};
use super::limits::FILE;
use super::stream::{self, Stream};

pub enum Input<'a> {
    Stdin,
    Path(&'a Path),
    Memory { name: &'a str, bytes: &'a [u8] },
}

/// A file that is named is read for what it holds, whatever it is called.
pub enum Opened<'a> {
    Folder(&'a Path),
    Tar(Stream<'a>),
    Zip(Box<dyn Seekable + 'a>),
    Text(Stream<'a>),
}

pub trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

impl<'a> Input<'a> {
    pub fn all(paths: &'a [PathBuf]) -> Vec<Self> {
        let input = |path: &'a PathBuf| if path == "-" { Self::Stdin } else { Self::Path(path) };
        paths.iter().unique().map(input).collect()
    }

    pub fn name(&self) -> Text {
        match self {
            Self::Stdin => "standard input".into(),
            Self::Path(path) => name_of(path),
            Self::Memory { name, .. } => Text::from(*name),
        }
    }

    pub fn path(&self) -> Option<&'a Path> {
        match self {
            Self::Path(path) => Some(path),
            Self::Stdin | Self::Memory { .. } => None,
        }
    }

    pub fn open(&self) -> Result<Opened<'a>, Fault> {
        let (head, stream) = stream::gunzipped(match *self {
            Self::Path(path) if path.is_dir() => return Ok(Opened::Folder(path)),
            Self::Path(path) => Box::new(open(path)?),
            Self::Stdin if io::stdin().is_terminal() => return Err(Problem::Terminal.into()),
            Self::Stdin => Box::new(io::stdin()),
            Self::Memory { bytes, .. } => Box::new(bytes),
        })?;
        if head.starts_with(b"PK\x03\x04") {
            // A zip archive has its index at the end.
            return match *self {
                Self::Path(path) if path.is_file() => {
                    Ok(Opened::Zip(Box::new(BufReader::new(open(path)?))))
                }
                Self::Memory { bytes, .. } => Ok(Opened::Zip(Box::new(Cursor::new(bytes)))),
                _ => Err(Problem::PipedZip.into()),
            };
        }
        let is_tar =
            matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head.contains(&0);
        Ok(if is_tar { Opened::Tar(stream) } else { Opened::Text(stream) })
    }
}

pub fn open(path: &Path) -> Result<File, Fault> {
    let file = File::open(path)?;
    if file.is_terminal() {
        return Err(Problem::Terminal.into());
    }
    if file.metadata()?.len() > FILE {
        return Err(Problem::FileTooLarge.into());
    }
    Ok(file)
}

pub fn name_of(path: &Path) -> Text {
    path.display().to_string().into()
}
