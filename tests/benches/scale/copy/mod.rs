//! The mover beside rsync over SSH, on the same trees in the same run.

mod meter;
mod peers;
mod trees;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use self::meter::Load;
use self::peers::{Mover, Rsync, run};
use self::trees::GIB;
use crate::measure::{figure, heading, target};

/// The mover reads a file again that changed just before its last pass.
const SETTLING: Duration = Duration::from_secs(4);

type Maker = fn(&Path) -> Result<()>;

/// A source, and its copy by each.
struct Bench<'r> {
    rsync: &'r Rsync,
    source: PathBuf,
    ours: PathBuf,
    theirs: PathBuf,
    _folder: TempDir,
}

pub fn against_rsync(many_files: usize) -> Result<()> {
    let only = env::var("COPY_TREES").ok();
    let wanted = |name| only.as_ref().is_none_or(|only| only.split(',').any(|it| it == name));
    let rsync = &Rsync::start()?;
    if wanted("mixed") {
        mixed(rsync)?;
    }
    if wanted("untouched") {
        untouched(rsync)?;
    }
    if wanted("small") {
        heading(format_args!("Copying {many_files} files of 4 KiB"))?;
        let bench = Bench::of_folder(rsync)?;
        trees::small(&bench.source, many_files)?;
        bench.compare(|| trees::change_small(&bench.source, many_files))?;
    }
    let files: [(&str, &str, Maker); 2] = [
        ("sparse", "a sparse file of 100 GiB with 1 GiB of data", |it| {
            trees::sparse(it, 100 * GIB, 1024)
        }),
        ("text", "2 GiB of text", |it| trees::text(it, 2 * GIB)),
    ];
    for (_, what, make) in files.into_iter().filter(|(name, ..)| wanted(name)) {
        heading(format_args!("Copying {what}"))?;
        let bench = Bench::of_folder(rsync)?;
        make(&bench.source.join("file"))?;
        bench.compare(|| trees::change_pages(&[bench.source.join("file")]))?;
    }
    if wanted("image") {
        heading("Copying a block image of 4 GiB")?;
        let bench = Bench::new(rsync)?;
        trees::large(&bench.source, 4 * GIB)?;
        trees::sparse(&bench.ours, 4 * GIB, 0)?;
        bench.compare(|| trees::change_pages(std::slice::from_ref(&bench.source)))?;
    }
    if wanted("terabyte") {
        terabyte(rsync)?;
    }
    Ok(())
}

fn mixed(rsync: &Rsync) -> Result<()> {
    heading("Copying 4 GiB in four files, and 50,000 files of 4 KiB")?;
    let bench = Bench::of_folder(rsync)?;
    let large = bench.fill(4, GIB, 50_000)?;
    let cold = rsync.pass("-az", &bench.source, &bench.theirs)?;
    figure("rsync -az", cold)?;
    fs::remove_dir_all(&bench.theirs)?;
    let mut mover = bench.first_passes()?;
    for (touched, flags, limit) in
        [(1, "--inplace", 0.5), (4, "--inplace", 0.5), (4, "--checksum", 0.2)]
    {
        heading(format_args!("  after changes to 100 small files and {touched} of the large"))?;
        let change = || {
            trees::change_pages(&large[..touched])?;
            trees::change_small(&bench.source, 50_000)
        };
        let last = bench.last_passes(&mut mover, change, flags, limit)?;
        target("time, in cold rsync -az", last / cold.seconds, 0.1)?;
    }
    bench.ensure_equal()
}

fn untouched(rsync: &Rsync) -> Result<()> {
    heading("The last pass beside untouched data")?;
    let measure = |files: usize| {
        let bench = Bench::of_folder(rsync)?;
        let large = bench.fill(1 + files / 20_000, GIB / 4, files)?;
        let mut mover = Mover::start(&bench.source, &bench.ours, 4 * GIB)?;
        mover.pass(false)?;
        let last = bench.last_pass(&mut mover, || trees::change_pages(&large[..1]))?.seconds;
        let stat =
            Load::of(|| run(Command::new("find").arg(&bench.source).args(["-ctime", "+9"])))?;
        let what = format!("{files} small files, {} large", large.len() - 1);
        figure(&what, format_args!("{last:.2} s; find takes {:.2} s", stat.seconds))?;
        anyhow::Ok((last, stat.seconds))
    };
    let (few, many) = (measure(20_000)?, measure(200_000)?);
    Ok(target("growth, in that of find", (many.0 - few.0) / (many.1 - few.1), 1.0)?)
}

/// As many blocks to remember as 1 TiB has, in a file whose blocks are smaller.
fn terabyte(rsync: &Rsync) -> Result<()> {
    heading("Remembering two million blocks, as for 1 TiB")?;
    let bench = Bench::of_folder(rsync)?;
    let file = bench.source.join("file");
    trees::speckled(&file, 32 * GIB, 16 << 10)?;
    let mut mover = Mover::start(&bench.source, &bench.ours, 32 * GIB)?;
    mover.pass(false)?;
    bench.last_pass(&mut mover, || trees::change_pages(&[file]))?;
    Ok(target("a helper's memory, MB", mover.megabytes()?, 256.0)?)
}

impl<'r> Bench<'r> {
    fn new(rsync: &'r Rsync) -> Result<Self> {
        // The usual folder may be in memory.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let [source, ours, theirs] = ["source", "ours", "theirs"].map(|it| folder.path().join(it));
        Ok(Self { rsync, source, ours, theirs, _folder: folder })
    }

    fn of_folder(rsync: &'r Rsync) -> Result<Self> {
        let bench = Self::new(rsync)?;
        [&bench.source, &bench.ours].into_iter().try_for_each(fs::create_dir)?;
        Ok(bench)
    }

    /// Returns the large files.
    fn fill(&self, large: usize, size: u64, small: usize) -> Result<Vec<PathBuf>> {
        let paths =
            Vec::from_iter((0..large).map(|index| self.source.join(format!("large-{index}"))));
        paths.iter().try_for_each(|path| trees::large(path, size))?;
        trees::small(&self.source, small)?;
        run(&mut Command::new("sync")).map(|()| paths)
    }

    fn compare(&self, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut mover = self.first_passes()?;
        self.last_passes(&mut mover, change, "--inplace", 0.5)?;
        target("a helper's memory, MB", mover.megabytes()?, 256.0)?;
        self.ensure_equal()
    }

    fn first_passes(&self) -> Result<Mover> {
        run(&mut Command::new("sync"))?;
        let theirs = self.rsync.pass("-aHAXS", &self.source, &self.theirs)?;
        let mut mover = Mover::start(&self.source, &self.ours, 8 * GIB)?;
        let (whole, ours) = mover.first_pass()?;
        figure("rsync -aHAXS", theirs)?;
        figure("the first pass", whole)?;
        figure("the same without its read-back", ours)?;
        target("time, in rsync's", ours.seconds / theirs.seconds, 1.0)?;
        target("CPU time, in rsync's", ours.cpu_seconds / theirs.cpu_seconds, 0.5)?;
        Ok(mover)
    }

    /// Returns the seconds of ours.
    fn last_passes(
        &self,
        mover: &mut Mover,
        change: impl FnOnce() -> Result<()>,
        flags: &str,
        limit: f64,
    ) -> Result<f64> {
        let ours = self.last_pass(mover, change)?;
        let theirs =
            self.rsync.pass(&format!("-aHAX --delete {flags}"), &self.source, &self.theirs)?;
        figure(&format!("rsync {flags}"), theirs)?;
        figure("the last pass", ours)?;
        target("time, in rsync's", ours.seconds / theirs.seconds, limit)?;
        Ok(ours.seconds)
    }

    /// It comes before rsync's, and so pays for syncing the changes.
    fn last_pass(&self, mover: &mut Mover, change: impl FnOnce() -> Result<()>) -> Result<Load> {
        thread::sleep(SETTLING);
        mover.pass(false)?;
        change()?;
        Load::of(|| mover.pass(true).map(drop))
    }

    /// A quick wrong copy is worth nothing.
    fn ensure_equal(&self) -> Result<()> {
        let mut judge = Command::new(if self.source.is_dir() { "rsync" } else { "cmp" });
        match self.source.is_dir() {
            true => judge
                .args(["-naHAXci", "--checksum-choice=xxh128", "--delete"])
                .arg(self.source.join("")),
            false => judge.arg(&self.source),
        };
        let output = judge.arg(&self.ours).output()?;
        ensure!(
            output.status.success() && output.stdout.is_empty(),
            "the copy differs: {output:?}"
        );
        Ok(())
    }
}
