//! Does at random what a program can do to its volume.

use std::ffi::OsString;
use std::fs::{self, File, FileTimes};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use fastrand::Rng;
use rustix::fs::{CWD, FallocateFlags, FileType, Mode, XattrFlags};

use crate::pair::noise;

const NAMES: [&[u8]; 6] = [b"a", b"b", b"c d", b"-e\n", b"\xff\xfe", b".f"];
const SIZES: [usize; 6] = [1, 4096, 16 << 10, 50_000, 300_000, 1_200_000];
/// `user::rwx,user:7:r--,group::r--,mask::r--,other::---`
const ACL: &[u8] = b"\x02\0\0\0\x01\0\x07\0\xff\xff\xff\xff\x02\0\x04\0\x07\0\0\0\
    \x04\0\x04\0\xff\xff\xff\xff\x10\0\x04\0\xff\xff\xff\xff\x20\0\0\0\xff\xff\xff\xff";

/// Keeps a file mapped, and raises the byte at each offset that it is given. Rust cannot map safely.
const MAPPER: &str = r#"
open(my $file, "+<", $ARGV[0]) or die;
require "syscall.ph";
my $map = syscall(&SYS_mmap, 0, -s $file, 3, 1, fileno($file), 0);
$| = 1;
while (<STDIN>) {
    my $at = $map + $_;
    my $byte = chr((ord(unpack("P1", pack("Q", $at))) + 1) % 256);
    pipe(my $from, my $to);
    syswrite($to, $byte);
    syscall(&SYS_read, fileno($from), $at, 1) == 1 or die;
    print "\n";
}
"#;

pub struct Writer {
    root: PathBuf,
    dice: Rng,
    mapping: Mapping,
}

pub struct Mapping(Child);

impl Mapping {
    pub const SIZE: usize = 100_000;

    pub fn new(path: &Path) -> Self {
        fs::write(path, noise(0, Self::SIZE)).unwrap();
        let mut perl = Command::new("perl");
        perl.args(["-e", MAPPER]).arg(path).stdin(Stdio::piped()).stdout(Stdio::piped());
        Self(perl.spawn().unwrap())
    }

    pub fn raise(&mut self, offset: usize) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{offset}").unwrap();
        let mut answer = BufReader::new(self.0.stdout.as_mut().unwrap());
        assert_eq!(answer.read_line(&mut String::new()).unwrap(), 1);
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

impl Writer {
    pub fn new(root: &Path, seed: u64) -> Self {
        let mapping = Mapping::new(&root.join("mapped"));
        Self { root: root.to_owned(), dice: Rng::with_seed(seed), mapping }
    }

    /// Many acts do not fit what is at their path, and fail.
    pub fn act(&mut self) {
        let (path, other) = (self.path(), self.path());
        match self.dice.u8(..20) {
            0..=2 => fs::create_dir(path),
            3..=6 => self.write(&path),
            7 | 8 => fs::rename(path, other),
            9 | 10 => fs::hard_link(path, other),
            11 => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(path)),
            12 => symlink("no/such/place", path),
            13 => self.make_special(&path),
            14 => open(&path).and_then(|file| file.set_len(self.size() as u64)),
            15 => self.punch(&path),
            16 => self.overwrite_secretly(&path),
            17 => return self.mapping.raise(self.dice.usize(..3) * 40_000),
            _ => self.describe(&path),
        }
        .ok();
    }

    fn path(&mut self) -> PathBuf {
        let depth = self.dice.choice([1, 1, 2, 2, 3]).unwrap();
        let names = (0..depth).map(|_| OsString::from_vec(self.dice.choice(NAMES).unwrap().into()));
        names.fold(self.root.clone(), |path, name| path.join(name))
    }

    fn size(&mut self) -> usize {
        self.dice.choice(SIZES).unwrap() + self.dice.choice([0, 0, 1, 777]).unwrap()
    }

    fn write(&mut self, path: &Path) -> io::Result<()> {
        let file = File::create_new(path).or_else(|_| open(path))?;
        let mut bytes = noise(self.dice.u64(..), self.size());
        if self.dice.u8(..4) == 0 {
            bytes.fill(self.dice.u8(..2));
        }
        file.write_all_at(&bytes, if self.dice.bool() { 0 } else { self.size() as u64 })
    }

    fn punch(&mut self, path: &Path) -> io::Result<()> {
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        Ok(rustix::fs::fallocate(open(path)?, hole, self.size() as u64 - 1, self.size() as u64)?)
    }

    /// Leaves the size and the time as they were.
    fn overwrite_secretly(&mut self, path: &Path) -> io::Result<()> {
        let file = open(path)?;
        let before = file.metadata()?;
        file.write_all_at(&noise(self.dice.u64(..), before.len().min(9) as usize), 0)?;
        file.set_times(FileTimes::new().set_modified(before.modified()?))
    }

    fn make_special(&mut self, path: &Path) -> io::Result<()> {
        let kinds = [FileType::Fifo, FileType::Socket, FileType::CharacterDevice];
        // The device that gives and takes nothing.
        let (kind, null) = (self.dice.choice(kinds).unwrap(), rustix::fs::makedev(1, 3));
        Ok(rustix::fs::mknodat(CWD, path, kind, Mode::RWXU, null)?)
    }

    fn describe(&mut self, path: &Path) -> io::Result<()> {
        let set = |name, value| rustix::fs::lsetxattr(path, name, value, XattrFlags::empty());
        match self.dice.u8(..6) {
            0 => lchown(path, Some(self.dice.u32(..3)), Some(self.dice.u32(..3))),
            1 => fs::set_permissions(
                path,
                PermissionsExt::from_mode(self.dice.u32(..0o7777) | 0o700),
            ),
            2 => Ok(set("user.note", &[self.dice.u8(..)][..])?),
            3 => Ok(rustix::fs::lremovexattr(path, "user.note")?),
            4 => Ok(set("system.posix_acl_access", ACL)?),
            _ => Ok(set("system.posix_acl_default", ACL)?),
        }
    }
}

fn open(path: &Path) -> io::Result<File> {
    match fs::symlink_metadata(path)?.is_file() {
        true => File::options().write(true).open(path),
        false => Err(io::ErrorKind::InvalidInput.into()),
    }
}
