//! What something costs the whole machine, so that servers and the kernel's writeback count too.

use std::fmt::{self, Display};
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

const SAMPLE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub struct Load {
    pub seconds: f64,
    pub cpu_seconds: f64,
}

impl Load {
    pub fn of(work: impl FnOnce() -> Result<()>) -> Result<Self> {
        let (began, before) = (Instant::now(), busy_seconds()?);
        work()?;
        Ok(Self { seconds: began.elapsed().as_secs_f64(), cpu_seconds: busy_seconds()? - before })
    }

    /// Also the processor time that went by while a process was reading from a disk.
    pub fn with_reading(process: u32, work: impl FnOnce() -> Result<()>) -> Result<(Self, f64)> {
        let is_done = AtomicBool::new(false);
        let sample = || anyhow::Ok((bytes_read(process)?, busy_seconds()?));
        let watch = || {
            let (mut last, mut reading) = (sample()?, 0.0);
            while !is_done.load(Ordering::Relaxed) {
                thread::sleep(SAMPLE);
                let now = sample()?;
                // Writing reads a little too, for the file system's own tables.
                reading += if now.0 - last.0 > 256 << 10 { now.1 - last.1 } else { 0.0 };
                last = now;
            }
            anyhow::Ok(reading)
        };
        thread::scope(|scope| {
            let watcher = scope.spawn(watch);
            let load = Self::of(work);
            is_done.store(true, Ordering::Relaxed);
            Ok((load?, watcher.join().map_err(|_| anyhow!("the sampling has failed"))??))
        })
    }
}

impl Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} s ({:.2} of CPU)", self.seconds, self.cpu_seconds)
    }
}

fn busy_seconds() -> Result<f64> {
    let stat = fs::read_to_string("/proc/stat")?;
    let ticks =
        stat.split_whitespace().skip(1).take(7).map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    // The fourth and fifth are idle time, with and without a disk to wait for.
    Ok((ticks.iter().sum::<f64>() - ticks.iter().skip(3).take(2).sum::<f64>()) / 100.0)
}

fn bytes_read(process: u32) -> Result<u64> {
    let io = fs::read_to_string(format!("/proc/{process}/io"))?;
    Ok(io
        .lines()
        .find_map(|line| line.strip_prefix("read_bytes: "))
        .context("no such line")?
        .parse()?)
}
