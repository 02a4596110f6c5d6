//! Finds the cluster and the user that kubectl would use.
//!
//! It differs in one way: where kubectl would guess at `localhost:8080`, or turn from a broken
//! kubeconfig to the cluster that it runs in, this is an error.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use kube::config::{AuthInfo, Cluster, Context, Kubeconfig, KubeconfigError};
use voltopo::Text;

use super::{ConnectionArgs, Error, given};

/// One context of a kubeconfig, with its names resolved and the flags applied.
#[derive(Default)]
pub struct Profile {
    pub context: Option<String>,
    pub namespace: Option<String>,
    pub cluster: Cluster,
    pub user: AuthInfo,
}

impl ConnectionArgs {
    /// The names in the kubeconfig, in order. There is at least one.
    pub fn contexts(&self) -> Result<Vec<String>, Error> {
        let file = self.load()?.ok_or_else(no_kubeconfig)?;
        let names = file.contexts.into_iter().map(|entry| entry.name).sorted().collect_vec();
        if names.is_empty() { Err(Error::EmptyKubeconfig) } else { Ok(names) }
    }

    /// None if there is no file where kubectl would look.
    fn load(&self) -> Result<Option<Kubeconfig>, Error> {
        match &self.kubeconfig {
            Some(path) => read(path).map(Some),
            None => merge(&usual_files()),
        }
    }
}

impl Profile {
    pub fn find(args: &ConnectionArgs) -> Result<Self, Error> {
        if let Some(file) = args.load()? {
            return Self::choose(&file, args);
        }
        let names_entry = [&args.context, &args.cluster, &args.user].iter().any(|n| n.is_some());
        let in_pod = env::var_os("KUBERNETES_SERVICE_HOST").is_some();
        match args.server {
            Some(_) if !names_entry => Self::default().with_flags(args),
            None if !names_entry && listed().is_none() && in_pod => {
                Self::of_pod()?.with_flags(args)
            }
            _ => Err(no_kubeconfig()),
        }
    }

    fn choose(file: &Kubeconfig, args: &ConnectionArgs) -> Result<Self, Error> {
        let contexts = file.contexts.iter().map(|entry| (&entry.name, &entry.context));
        let clusters = file.clusters.iter().map(|entry| (&entry.name, &entry.cluster));
        let users = file.auth_infos.iter().map(|entry| (&entry.name, &entry.auth_info));

        let name = given(&args.context).or(given(&file.current_context));
        if name.is_none() && args.cluster.is_none() && args.server.is_none() {
            return Err(match file.contexts.as_slice() {
                [] => Error::EmptyKubeconfig,
                _ => Error::NoContext { known: names(contexts.map(|(name, _)| name)) },
            });
        }
        let Context { cluster, user, namespace, .. } = named("context", name, contexts)?;
        let cluster =
            match named("cluster", given(&args.cluster).or(given(&Some(cluster))), clusters) {
                Err(_) if args.cluster.is_none() && args.server.is_some() => Cluster::default(),
                found => found?,
            };
        // kubectl lets a context name a user who is not there.
        let user = match named("user", given(&args.user).or(given(&user)), users) {
            Err(_) if args.user.is_none() => AuthInfo::default(),
            found => found?,
        };
        Self { context: name.map(str::to_owned), namespace, cluster, user }.with_flags(args)
    }

    fn of_pod() -> Result<Self, Error> {
        let config = kube::Config::incluster().map_err(|cause| {
            Error::NoKubeconfig(format!("~/.kube/config, and no service account ({cause})").into())
        })?;
        let cluster = Cluster {
            server: Some(config.cluster_url.to_string()),
            certificate_authority: config.root_cert_file.map(|path| path.display().to_string()),
            ..Cluster::default()
        };
        let namespace = Some(config.default_namespace);
        Ok(Self { context: None, namespace, cluster, user: config.auth_info })
    }

    fn with_flags(mut self, args: &ConnectionArgs) -> Result<Self, Error> {
        override_cluster(&mut self.cluster, args);
        override_credentials(&mut self.user, args);
        override_impersonation(&mut self.user, args)?;
        Ok(self)
    }
}

fn listed() -> Option<OsString> {
    env::var_os("KUBECONFIG").filter(|list| !list.is_empty())
}

fn usual_files() -> Vec<PathBuf> {
    match listed() {
        Some(list) => env::split_paths(&list).collect(),
        None => default_file().into_iter().collect(),
    }
}

fn no_kubeconfig() -> Error {
    Error::NoKubeconfig(usual_files().iter().map(|path| path.display()).join(" or ").into())
}

fn default_file() -> Option<PathBuf> {
    let within = |home: PathBuf| home.join(".kube").join("config");
    let preferred = windows_homes(env::var_os).filter(|_| cfg!(windows));
    preferred.map(within).find(|file| file.exists()).or_else(|| env::home_dir().map(within))
}

/// Where kubectl for Windows looks before the user's profile.
fn windows_homes(
    variable: impl Fn(&'static str) -> Option<OsString>,
) -> impl Iterator<Item = PathBuf> {
    let set = |name| variable(name).filter(|value| !value.is_empty());
    let on_drive = set("HOMEDRIVE").zip(set("HOMEPATH"));
    let on_drive = on_drive.map(|(drive, path)| OsString::from_iter([drive, path]));
    set("HOME").into_iter().chain(on_drive).map(PathBuf::from)
}

/// Missing files are skipped, and the first definition of a name wins.
fn merge(paths: &[PathBuf]) -> Result<Option<Kubeconfig>, Error> {
    let mut present = paths.iter().filter(|path| !matches!(path.try_exists(), Ok(false)));
    present.try_fold(None, |merged: Option<Kubeconfig>, path| {
        let merged = merged.unwrap_or_default().merge(read(path)?);
        merged.map(Some).map_err(|cause| unreadable(path, cause))
    })
}

fn read(path: &Path) -> Result<Kubeconfig, Error> {
    let mut file = Kubeconfig::read_from(path).map_err(|cause| unreadable(path, cause))?;
    file.current_context.take_if(|name| name.is_empty());
    Ok(file)
}

fn unreadable(path: &Path, cause: KubeconfigError) -> Error {
    let cause = match cause {
        KubeconfigError::ReadConfig(cause, _) => cause.to_string(),
        // The full message quotes the lines around the fault, which may hold secrets.
        KubeconfigError::Parse(cause) => cause.without_snippet().to_string(),
        cause => cause.to_string(),
    };
    Error::Kubeconfig { path: path.display().to_string().into(), cause: cause.into() }
}

/// The entry of that name, or an empty one if there is no name.
fn named<'a, T: Clone + Default + 'a>(
    what: &'static str,
    name: Option<&str>,
    entries: impl Iterator<Item = (&'a String, &'a Option<T>)> + Clone,
) -> Result<T, Error> {
    let Some(name) = name else { return Ok(T::default()) };
    match entries.clone().find(|(known, _)| *known == name) {
        Some((_, entry)) => Ok(entry.clone().unwrap_or_default()),
        None => {
            let known = names(entries.map(|(name, _)| name));
            Err(Error::UnknownName { what, name: name.into(), known })
        }
    }
}

fn names<'a>(all: impl Iterator<Item = &'a String>) -> Text {
    const SHOWN: usize = 8;
    let all: Vec<_> = all.collect();
    let shown = all.iter().take(SHOWN).join(", ");
    match all.len() {
        0 => "none".into(),
        1..=SHOWN => shown.into(),
        count => format!("{shown} and {} more", count - SHOWN).into(),
    }
}

fn set(setting: &mut Option<String>, flag: &Option<String>) {
    *setting = given(flag).or(given(setting)).map(str::to_owned);
}

/// A flag for a file also displaces the data that the kubeconfig embeds in its stead.
fn set_file<T>(file: &mut Option<String>, data: &mut Option<T>, flag: &Option<String>) {
    set(file, flag);
    data.take_if(|_| given(flag).is_some());
}

fn override_cluster(cluster: &mut Cluster, args: &ConnectionArgs) {
    set(&mut cluster.server, &args.server);
    cluster.tls_server_name.take_if(|_| args.server.is_some());
    set(&mut cluster.tls_server_name, &args.tls_server_name);
    let Cluster { certificate_authority: file, certificate_authority_data: data, .. } = cluster;
    set_file(file, data, &args.certificate_authority);
    cluster.insecure_skip_tls_verify.take_if(|_| args.certificate_authority.is_some());
    if args.insecure_skip_tls_verify == Some(true) {
        (*file, *data, cluster.insecure_skip_tls_verify) = (None, None, Some(true));
    }
    cluster.disable_compression = args.disable_compression.or(cluster.disable_compression);
}

fn override_credentials(user: &mut AuthInfo, args: &ConnectionArgs) {
    let AuthInfo { client_certificate: file, client_certificate_data: data, .. } = user;
    set_file(file, data, &args.client_certificate);
    set_file(&mut user.client_key, &mut user.client_key_data, &args.client_key);
    if let Some(token) = given(&args.token) {
        user.token = Some(token.into());
        (user.token_file, user.auth_provider, user.username) = (None, None, None);
    }
    set(&mut user.username, &args.username);
    if let Some(password) = given(&args.password) {
        user.password = Some(password.into());
    }
}

fn override_impersonation(user: &mut AuthInfo, args: &ConnectionArgs) -> Result<(), Error> {
    set(&mut user.impersonate, &args.as_user);
    set(&mut user.impersonate_uid, &args.as_uid);
    if !args.as_group.is_empty() {
        user.impersonate_groups = Some(args.as_group.clone());
    }
    if !args.as_user_extra.is_empty() {
        user.impersonate_user_extra = Some(args.as_user_extra.iter().cloned().into_group_map());
    }
    let has_details = user.impersonate_uid.is_some()
        || user.impersonate_groups.iter().any(|groups| !groups.is_empty())
        || user.impersonate_user_extra.iter().any(|extra| !extra.is_empty());
    if has_details && user.impersonate.is_none() {
        return Err(Error::setting("impersonating a group, UID or extra field needs --as too"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_homes_come_in_kubectls_order() {
        let homes = |set: &[(&str, &str)]| {
            let variable = |name| set.iter().find(|it| it.0 == name).map(|it| it.1.into());
            windows_homes(variable).map(|home| home.display().to_string()).join(";")
        };
        let all = [("HOMEDRIVE", "H:"), ("HOMEPATH", r"\ann"), ("HOME", r"C:\ann")];
        assert_eq!(homes(&all), r"C:\ann;H:\ann");
        assert_eq!(homes(&[("HOME", ""), ("HOMEDRIVE", "H:")]), "");
    }
}
