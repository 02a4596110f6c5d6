//! Where a snapshot is saved.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;
use voltopo::Snapshot;

use super::snapshot;

pub struct Destination {
    target: Target,
    gzip: bool,
}

enum Target {
    Stdout,
    /// A pipe or a device, which must be written to and not replaced.
    Stream(PathBuf),
    File(PathBuf),
}

impl Destination {
    /// Fails now for what would fail after the cluster has been read. `-` is standard output.
    pub fn new(path: &Path, gzip: bool) -> io::Result<Self> {
        let gzip = gzip || path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz"));
        let target = if path.as_os_str() == "-" {
            if gzip && io::stdout().is_terminal() {
                return Err(io::Error::other("gzip is not for a terminal; name a file"));
            }
            Target::Stdout
        } else if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(io::Error::other("it is a folder; name a file in it"));
        } else if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            Target::Stream(path.to_owned())
        } else {
            // A link stays a link, and what it points to is replaced.
            let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            draft_beside(&path)?;
            Target::File(path)
        };
        Ok(Self { target, gzip })
    }

    /// A file is replaced whole or not at all, by one that only its owner can read.
    pub fn save(&self, snapshot: &Snapshot) -> io::Result<()> {
        match &self.target {
            Target::Stdout => self.write(snapshot, io::stdout().lock()),
            Target::Stream(path) => self.write(snapshot, File::options().write(true).open(path)?),
            Target::File(path) => {
                let draft = draft_beside(path)?;
                self.write(snapshot, draft.as_file())?;
                draft.as_file().sync_all()?;
                draft.persist(path)?;
                Ok(())
            }
        }
    }

    fn write(&self, snapshot: &Snapshot, mut out: impl Write) -> io::Result<()> {
        let buffered = |out: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(64 << 10, out);
            snapshot::write(snapshot, &mut out).and_then(|()| out.flush())
        };
        if !self.gzip {
            return buffered(&mut out);
        }
        let mut packed = GzEncoder::new(out, Compression::default());
        buffered(&mut packed)?;
        packed.finish()?.flush()
    }
}

/// A private file in the same folder, since a rename cannot cross file systems.
fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    // The draft's random name would only confuse a message.
    NamedTempFile::with_prefix_in(".voltopo-", path.parent().unwrap_or(path)).map_err(|error| {
        match error.kind() {
            io::ErrorKind::NotFound => io::Error::new(error.kind(), "its folder does not exist"),
            other => other.into(),
        }
    })
}
