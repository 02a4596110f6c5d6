//! kubectl's preferences can forbid a credential plugin that a kubeconfig names.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use kube::config::ExecConfig;
use serde::Deserialize;

use super::Error;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Preferences {
    credential_plugin_policy: Option<String>,
    credential_plugin_allowlist: Option<Vec<Allowed>>,
}

#[derive(Deserialize)]
struct Allowed {
    #[serde(alias = "name")]
    command: PathBuf,
}

/// `named` is the value of `--kuberc`.
pub fn ensure_allowed(plugin: &ExecConfig, named: Option<&Path>) -> Result<(), Error> {
    let variable = env::var_os("KUBERC").filter(|it| !it.is_empty());
    if variable.as_ref().is_some_and(|it| it == "off")
        || env::var("KUBECTL_KUBERC").is_ok_and(|it| it.eq_ignore_ascii_case("false"))
    {
        return Ok(());
    }
    let named = named.map(Path::to_owned).or(variable.map(PathBuf::from));
    let usual = || Some(env::home_dir()?.join(".kube").join("kuberc"));
    let Some(path) = named.clone().or_else(usual) else { return Ok(()) };
    let command = plugin.command.as_deref().unwrap_or_default();
    let refusal = |why: &str| Error::Plugin {
        command: command.into(),
        cause: format!("is not run, since {} {why}", path.display()).into(),
        advice: "Correct that file, or use other credentials".into(),
    };
    // kubectl passes over a broken file that nobody named, but it may be the one that says no.
    let Preferences { credential_plugin_policy, credential_plugin_allowlist } = match read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && named.is_none() => return Ok(()),
        read => read.map_err(|cause| refusal(&format!("cannot be read: {cause}")))?,
    };
    let is_it = |allowed: &Allowed| {
        allowed.command == Path::new(command)
            || which::which(command).is_ok_and(|found| which::which(&allowed.command) == Ok(found))
    };
    match (credential_plugin_policy.as_deref().unwrap_or_default(), credential_plugin_allowlist) {
        ("" | "AllowAll", None) => Ok(()),
        ("Allowlist", Some(list)) if list.iter().any(is_it) => Ok(()),
        ("Allowlist", _) => Err(refusal("does not have it in credentialPluginAllowlist")),
        ("DenyAll", _) => Err(refusal("has credentialPluginPolicy: DenyAll")),
        _ => Err(refusal(
            "needs a credentialPluginPolicy of AllowAll, DenyAll or, with a list, Allowlist",
        )),
    }
}

/// The first document counts.
fn read(path: &Path) -> io::Result<Preferences> {
    let documents =
        serde_saphyr::from_slice_multiple(&fs::read(path)?).map_err(io::Error::other)?;
    Ok(documents.into_iter().next().unwrap_or_default())
}
