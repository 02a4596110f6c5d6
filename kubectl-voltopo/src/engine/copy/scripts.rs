//! What the helper pods run: GNU tar, coreutils and findutils. `$1` is the volume.
//!
//! A script fails if it writes anything to standard error, since tar only warns of an attribute
//! that it cannot set, and `sh` need not have `pipefail`.

/// One script for each thing that a copy does.
pub struct Scripts {
    /// Prints the bytes to copy.
    pub used: &'static str,
    /// Prints the bytes that fit.
    pub free: &'static str,
    /// Prints a name if anything is there.
    pub content: &'static str,
    /// Takes away what an earlier attempt has left.
    pub clear: &'static str,
    pub send: &'static str,
    pub receive: &'static str,
    /// Prints a checksum. `$2` is what `used` printed.
    pub digest: &'static str,
}

/// A security label belongs to the node that set it.
macro_rules! tar {
    ($rest:literal) => {
        concat!(
            r#"tar -C "$1" --numeric-owner --acls --xattrs --xattrs-include='*' "#,
            "--xattrs-exclude=security.selinux ",
            $rest
        )
    };
}

pub const FILES: Scripts = Scripts {
    used: r#"du -sB1 "$1" | cut -f1"#,
    free: r#"tar --sparse --xattrs --version >/dev/null && df -B1 --output=avail "$1" | tail -n 1"#,
    content: r#"cd "$1" && find . -mindepth 1 ! -path ./lost+found -print -quit"#,
    clear: r#"cd "$1" && find . -mindepth 1 ! -path ./lost+found -delete"#,
    send: tar!("--format=posix --sparse --warning=no-file-ignored -cf - ."),
    receive: tar!(r#"--warning=no-timestamp -xpf - && sync -f "$1""#),
    // Sockets are not copied, and a new file system comes with a lost+found of its own.
    digest: r#"cd "$1" && export LC_ALL=C && {
        find . ! -type s ! -path ./lost+found -printf '%p %y %m %U %G %Ts %l\0' | sort -z
        find . -type f -print0 | sort -z | xargs -0r sha256sum
    } | sha256sum"#,
};

pub const BLOCK: Scripts = Scripts {
    used: r#"blockdev --getsize64 "$1""#,
    free: r#"blockdev --getsize64 "$1""#,
    // It ends with 2 where it finds nothing, and with 8 where it finds more than one signature.
    content: r#"blkid -p "$1" -o value -s TYPE -s PTTYPE || test $? = 2 || echo 'unknown data'"#,
    clear: "true",
    send: r#"dd if="$1" bs=1M status=none"#,
    receive: r#"dd of="$1" bs=1M iflag=fullblock conv=fsync,notrunc status=none"#,
    digest: r#"head -c "$2" "$1" | sha256sum"#,
};

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::fs::{self, File};
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;
    use std::process::{Command, Stdio};

    use super::*;

    fn command(script: &str, volume: &Path) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script, "sh"]).arg(volume);
        command
    }

    fn run(script: &str, volume: &Path) -> String {
        let output = command(script, volume).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn a_device_with_a_partition_table_is_not_empty() {
        let device = tempfile::NamedTempFile::new().unwrap();
        let mut bytes = vec![0; 4 << 20];
        fs::write(&device, &bytes).unwrap();
        assert_eq!(run(BLOCK.content, device.path()), "");

        let linux_partition = [0, 0, 0, 0, 0x83, 0, 0, 0, 0, 8, 0, 0, 0, 8, 0, 0];
        bytes[446..462].copy_from_slice(&linux_partition);
        bytes[510..512].copy_from_slice(&[0x55, 0xaa]);
        fs::write(&device, &bytes).unwrap();
        assert_eq!(run(BLOCK.content, device.path()), "dos\n");
    }

    #[test]
    fn a_copy_keeps_what_the_checksum_covers_and_the_checksum_notices_each_change() {
        let (source, target) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (source, target) = (source.path(), target.path());
        let fill = r#"cd "$1" && mkdir -m 2750 'a b' && echo one > 'a b/-x' && ln 'a b/-x' hard &&
            ln -s nowhere soft && mkfifo pipe && truncate -s 16M sparse && touch -d 2001-01-01 hard"#;
        run(fill, source);
        fs::create_dir(target.join("lost+found")).unwrap();
        assert_eq!(run(FILES.content, target), "");
        File::create(target.join("left over")).unwrap();
        assert_eq!(run(FILES.content, target), "./left over\n");
        run(FILES.clear, target);

        let mut sender = command(FILES.send, source).stdout(Stdio::piped()).spawn().unwrap();
        let received = command(FILES.receive, target).stdin(sender.stdout.take().unwrap()).status();
        assert!(received.unwrap().success() && sender.wait().unwrap().success());
        let digest = run(FILES.digest, source);
        assert_eq!(run(FILES.digest, target), digest);
        let metadata = |name| fs::metadata(target.join(name)).unwrap();
        assert_eq!((metadata("hard").nlink(), metadata("sparse").blocks()), (2, 0));
        assert!(run(FILES.used, source).trim().parse::<u64>().unwrap() < 1 << 20);
        assert!(run(FILES.free, target).trim().parse::<u64>().unwrap() > 0);

        let mut seen = vec![digest];
        let edit = "echo two > hard && touch -d 2001-01-01 hard";
        for change in [edit, "chmod 600 hard", "touch hard", "ln -sf other soft", "rm pipe"] {
            run(&format!(r#"cd "$1" && {change}"#), target);
            let digest = run(FILES.digest, target);
            assert!(!seen.contains(&digest), "{change}");
            seen.push(digest);
        }
    }
}
