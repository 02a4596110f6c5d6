//! This very program, packed to run in any Linux image that has a shell.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use itertools::Itertools;
use tokio::sync::OnceCell;

/// Whether it can run on a node whose label for the architecture says this.
pub fn runs_on(architecture: Option<&str>) -> bool {
    let own = match env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "powerpc64" => "ppc64le",
        same => same,
    };
    cfg!(target_os = "linux") && architecture.is_none_or(|theirs| theirs == own)
}

/// A tar archive for the folder `program`, whose script `run` starts the mover.
pub async fn archive() -> io::Result<&'static [u8]> {
    static ARCHIVE: OnceCell<Vec<u8>> = OnceCell::const_new();
    let packed = ARCHIVE.get_or_try_init(async || tokio::task::spawn_blocking(pack).await?);
    Ok(packed.await?)
}

/// The image may have older libraries than this program needs, or none, so its own go along.
fn pack() -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    let mut add = |name: &str, bytes: &[u8]| {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o755);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        archive.append_data(&mut header, name, bytes)
    };
    add("voltopo", &fs::read("/proc/self/exe")?)?;
    let (mut loader, mut preloaded) = ("", Vec::new());
    for (index, library) in libraries()?.iter().enumerate() {
        if library.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"ld-")) {
            add("loader", &fs::read(library)?)?;
            loader = "program/loader";
        } else {
            add(&index.to_string(), &fs::read(library)?)?;
            preloaded.push(format!("program/{index}"));
        }
    }
    let preloaded = preloaded.join(":");
    add(
        "run",
        format!(r#"LD_PRELOAD={preloaded} exec {loader} program/voltopo mover "$@""#).as_bytes(),
    )?;
    archive.into_inner()
}

/// The files of code that this process has mapped, but for its own.
fn libraries() -> io::Result<Vec<PathBuf>> {
    let (maps, own) = (fs::read_to_string("/proc/self/maps")?, env::current_exe()?);
    let code = maps.lines().filter(|line| line.split(' ').nth(1) == Some("r-xp"));
    let files = code.filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    Ok(files.filter(|file| *file != own).unique().map(Path::to_owned).collect())
}
