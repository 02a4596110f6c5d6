//! `krew/package` writes what Krew accepts, and the program in the archive stands alone.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tempfile::TempDir;
use voltopo_tests::{Outcome, Program, fixture, read_objects, workspace_folder};

const VERSION: &str = concat!("v", env!("CARGO_PKG_VERSION"));
const REPOSITORY: &str = "https://example.com/voltopo";

/// Packs the program under test, since a release build would take minutes.
fn package(arguments: &[&str], out: &Path) -> Result<Outcome> {
    let mut script = Program::at(Path::new(env!("CARGO_MANIFEST_DIR")).join("../krew/package"))?;
    // The script asks rustc for the platform, and rustup needs these to find it.
    for name in ["PATH", "HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"] {
        script = std::env::var_os(name)
            .into_iter()
            .fold(script, |script, value| script.env(name, value));
    }
    let script = script.env("VOLTOPO_BINARY", workspace_folder()?.join("kubectl-voltopo"));
    script.env("REPOSITORY_URL", REPOSITORY).args(arguments).arg(out).run()
}

fn manifest(out: &Path) -> Result<Value> {
    read_objects(out.join("voltopo.yaml"))?.pop().context("the manifest is empty")
}

fn tool(name: &str, arguments: &[&str], file: &Path) -> Result<String> {
    Ok(Program::at(name)?.args(arguments).arg(file).run()?.expect_code(0)?.stdout)
}

/// Checks a platform as Krew does, and returns its archive.
fn archive_of(platform: &Value, out: &Path) -> Result<PathBuf> {
    let uri = platform["uri"].as_str().context("a platform needs a uri")?;
    let name = uri
        .strip_prefix(&format!("{REPOSITORY}/releases/download/{VERSION}/"))
        .context("the uri is not a release's")?;
    let (archive, labels) = (out.join(name), &platform["selector"]["matchLabels"]);
    assert_eq!(platform["sha256"].as_str(), tool("sha256sum", &[], &archive)?.split(' ').next());
    assert_eq!(
        platform["selector"],
        json!({"matchLabels": {"os": labels["os"], "arch": labels["arch"]}})
    );
    assert_eq!(
        platform["bin"],
        if labels["os"] == "windows" { "kubectl-voltopo.exe" } else { "kubectl-voltopo" }
    );
    Ok(archive)
}

/// The folder into which Krew would unpack this platform's archive.
fn installed() -> Result<TempDir> {
    let (out, store) = (TempDir::new()?, TempDir::new()?);
    package(&[], out.path())?.expect_code(0)?;
    let manifest = manifest(out.path())?;
    assert_eq!(manifest["apiVersion"], "krew.googlecontainertools.github.com/v1alpha2");
    assert_eq!(
        (&manifest["kind"], &manifest["metadata"]["name"]),
        (&json!("Plugin"), &json!("voltopo"))
    );
    let spec = &manifest["spec"];
    assert_eq!((&spec["version"], &spec["homepage"]), (&json!(VERSION), &json!(REPOSITORY)));
    assert!(
        spec["shortDescription"]
            .as_str()
            .is_some_and(|line| line.len() <= 50 && !line.contains('\n'))
    );

    let archive = archive_of(&spec["platforms"][0], out.path())?;
    let entries = tool("tar", &["-tvzf"], &archive)?;
    let entries: Vec<_> =
        entries.lines().map(|line| (line.split(' ').next(), line.rsplit(' ').next())).collect();
    // Krew gives up on a link, and its index wants a licence.
    assert_eq!(
        entries,
        [(Some("-rw-r--r--"), Some("LICENSE")), (Some("-rwxr-xr-x"), Some("kubectl-voltopo"))]
    );
    tool("tar", &["-C", &store.path().to_string_lossy(), "-xzf"], &archive)?;
    Ok(store)
}

#[test]
#[ignore = "needs kubectl"]
fn the_archive_installs_as_a_plugin_that_needs_nothing_from_the_checkout() -> Result<()> {
    let store = installed()?;
    let dump = fs::read(fixture("cases/hetzner-robot-node.yaml"))?;
    let voltopo = |arguments: &[&str]| {
        Program::kubectl()?
            .env("PATH", store.path())
            .arg("voltopo")
            .args(arguments)
            .stdin(dump.clone())
            .run()
    };

    for arguments in [["check", "--demo", "--fail-on=error"], ["check", "-f=-", "--grace=0s"]] {
        assert!(
            voltopo(&arguments)?
                .expect_code(1)?
                .stdout
                .contains("error[selected-node-lacks-driver]")
        );
    }
    assert!(voltopo(&["agent", "manifest"])?.expect_code(0)?.stdout.contains("kind: DaemonSet"));
    Ok(())
}

#[test]
fn the_manifest_has_one_platform_for_each_archive_of_one_release() -> Result<()> {
    let out = TempDir::new()?;
    let platforms = [("darwin", "arm64"), ("linux", "amd64"), ("windows", "amd64")];
    for (os, arch) in platforms {
        fs::write(out.path().join(format!("kubectl-voltopo-{VERSION}-{os}-{arch}.tar.gz")), os)?;
    }
    package(&["--manifest-only"], out.path())?.expect_code(0)?;
    let written = manifest(out.path())?;
    let listed = written["spec"]["platforms"].as_array().context("no platforms")?;
    assert_eq!(listed.len(), platforms.len());
    for (platform, (os, arch)) in listed.iter().zip(platforms) {
        assert_eq!(platform["selector"]["matchLabels"], json!({"os": os, "arch": arch}));
        assert_eq!(fs::read_to_string(archive_of(platform, out.path())?)?, os);
    }

    fs::write(out.path().join("kubectl-voltopo-v0.0.1-linux-amd64.tar.gz"), "older")?;
    assert!(
        package(&["--manifest-only"], out.path())?
            .expect_code(2)?
            .stderr
            .contains("one release to a folder")
    );
    assert_eq!(manifest(out.path())?, written);
    Ok(())
}
