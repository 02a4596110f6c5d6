//! What is copied, and how it changes between two passes.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub const GIB: u64 = 1 << 30;
const PAGE: u64 = 8 << 10;
const CHANGED_PAGES: u64 = 1280;
const CHANGED_FILES: usize = 100;

fn noise(length: u64) -> Vec<u8> {
    let mut bytes = vec![0; length as usize];
    fastrand::fill(&mut bytes);
    bytes
}

pub fn large(path: &Path, size: u64) -> Result<()> {
    let mut file = File::create(path)?;
    Ok((0..size >> 20).try_for_each(|_| file.write_all(&noise(1 << 20)))?)
}

/// Lines of a log, which compress to about a quarter.
pub fn text(path: &Path, size: u64) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for line in 0..size / 80 {
        let (user, took) = (fastrand::u32(..1_000_000), fastrand::u32(..1000));
        writeln!(
            file,
            "{line:012} level=info path=/api/v1/orders user={user:06} status=200 took={took:03}ms ok"
        )?;
    }
    Ok(file.flush()?)
}

/// It has `extents` of 1 MiB, evenly spread.
pub fn sparse(path: &Path, size: u64, extents: u64) -> Result<()> {
    let file = File::create(path)?;
    file.set_len(size)?;
    Ok((0..extents).try_for_each(|at| file.write_all_at(&noise(1 << 20), size / extents * at))?)
}

/// Each block of `block` bytes has one page of data, so that all of them must be remembered.
pub fn speckled(path: &Path, size: u64, block: u64) -> Result<()> {
    let file = File::create(path)?;
    file.set_len(size)?;
    Ok((0..size / block).try_for_each(|at| file.write_all_at(&noise(8), at * block))?)
}

fn small_file(root: &Path, index: usize) -> PathBuf {
    root.join(format!("folder-{}/file-{index}", index / 1000))
}

pub fn small(root: &Path, count: usize) -> Result<()> {
    for index in 0..count {
        if index % 1000 == 0 {
            fs::create_dir(root.join(format!("folder-{}", index / 1000)))?;
        }
        fs::write(small_file(root, index), noise(4096))?;
    }
    Ok(())
}

/// 10 MB of pages, anywhere in these files.
pub fn change_pages(files: &[PathBuf]) -> Result<()> {
    for path in files {
        let file = File::options().write(true).open(path)?;
        let pages = file.metadata()?.len() / PAGE;
        for _ in 0..CHANGED_PAGES / files.len() as u64 {
            file.write_all_at(&noise(PAGE), fastrand::u64(..pages) * PAGE)?;
        }
    }
    Ok(())
}

pub fn change_small(root: &Path, count: usize) -> Result<()> {
    let chosen = (0..CHANGED_FILES.min(count)).map(|_| small_file(root, fastrand::usize(..count)));
    Ok(chosen.into_iter().try_for_each(|path| fs::write(path, noise(4096)))?)
}
