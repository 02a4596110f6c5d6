//! Obtains credentials and builds a client with them.
//!
//! Credential plugins are run here, because the client library would run one three times for each
//! login, hand it the terminal at any moment, and never renew a certificate.

use std::io::{self, IsTerminal};
use std::path::{Path, is_separator};
use std::process::{Output, Stdio};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use kube::{Client, Config};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;
use tokio::process::{Child, Command};

use super::{Error, client, given};

/// How long a plugin may run while nobody is there to answer or interrupt it.
const UNATTENDED: Duration = Duration::from_secs(60);
/// The kubelet replaces a pod's token file well before the token expires.
const TOKEN_FILE_AGE: SignedDuration = SignedDuration::from_mins(1);

/// Whether a credential plugin may use the terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prompts {
    Allowed,
    Forbidden,
}

/// A client, for as long as its credentials last.
pub struct Login {
    pub client: Client,
    /// Whether logging in again can yield other credentials.
    pub is_renewable: bool,
    expires: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

impl Login {
    pub async fn new(mut config: Config, prompts: Prompts) -> Result<Self, Error> {
        let user = &mut config.auth_info;
        let issued = match (given(&user.token_file), plugin(user)) {
            (Some(path), _) => Some(read_token(path)?),
            (None, Some(plugin)) => Some(run(plugin, prompts).await?),
            (None, None) => None,
        };
        (user.token_file, user.exec) = (None, None);
        user.token.take_if(|token| token.expose_secret().is_empty());
        let is_renewable = issued.is_some();
        let issued = issued.unwrap_or_default();
        let expires = issued.expiration_timestamp;
        issued.give_to(user)?;
        let client = client::of(config).map_err(|error| Error::of_client(&error))?;
        Ok(Self { client, is_renewable, expires })
    }

    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|expires| expires <= Timestamp::now())
    }
}

impl Credential {
    fn give_to(self, user: &mut AuthInfo) -> Result<(), Error> {
        if let (Some(certificate), Some(key)) =
            (given(&self.client_certificate_data), given(&self.client_key_data))
        {
            let encode = |pem| BASE64_STANDARD.encode(format!("{pem}\n"));
            user.client_certificate_data = Some(encode(certificate));
            user.client_key_data = Some(encode(key).into());
        }
        let token = given(&self.token).or(user.token.as_ref().map(ExposeSecret::expose_secret));
        let token = token.map(str::trim);
        // The client library panics on a token that is no valid header.
        let legacy = user.auth_provider.iter().flat_map(|provider| &provider.config);
        let legacy = legacy.filter(|(key, _)| key.ends_with("-token")).map(|(_, token)| &**token);
        if legacy.chain(token).any(|token| token.contains(char::is_control)) {
            return Err(Error::setting("the token holds a line break or a control character"));
        }
        user.token = token.map(Into::into);
        Ok(())
    }
}

/// The plugin to run. As in kubectl, credentials that are already there spare it.
pub fn plugin(user: &AuthInfo) -> Option<&ExecConfig> {
    let others =
        [&user.token_file, &user.username, &user.client_certificate, &user.client_certificate_data];
    let has_credentials = user.token.as_ref().is_some_and(|it| !it.expose_secret().is_empty())
        || others.into_iter().any(|setting| given(setting).is_some());
    user.exec.as_ref().filter(|_| !has_credentials)
}

fn read_token(path: &str) -> Result<Credential, Error> {
    let token = std::fs::read_to_string(path)
        .map_err(|cause| Error::setting(format!("cannot read the token file {path}: {cause}")))?;
    let expiration_timestamp = Timestamp::now().checked_add(TOKEN_FILE_AGE).ok();
    Ok(Credential { token: Some(token), expiration_timestamp, ..Credential::default() })
}

async fn run(plugin: &ExecConfig, prompts: Prompts) -> Result<Credential, Error> {
    #[derive(Deserialize)]
    struct Reply {
        status: Credential,
    }

    let program = given(&plugin.command).ok_or(Error::setting("the user's exec has no command"))?;
    let failure = |cause: &str, advice: &str| Error::Plugin {
        command: program.into(),
        cause: cause.into(),
        advice: advice.into(),
    };
    let log_in = "Log in again, so that `kubectl version` works";
    let interactive = prompts == Prompts::Allowed
        && plugin.interactive_mode != Some(ExecInteractiveMode::Never)
        && io::stdin().is_terminal();
    if !interactive && plugin.interactive_mode == Some(ExecInteractiveMode::Always) {
        return Err(failure("needs the terminal", "Start voltopo again on one"));
    }

    let child =
        spawn(program, |file| command(file, plugin, prompts, interactive)).map_err(|cause| {
            let advice = given(&plugin.install_hint).unwrap_or("Install it, or put it on the PATH");
            failure(&format!("cannot be started: {cause}"), advice.trim())
        })?;
    let limit = if interactive { Duration::MAX } else { UNATTENDED };
    let Output { status, stdout, stderr } = tokio::time::timeout(limit, child.wait_with_output())
        .await
        .map_err(|_| failure(&format!("did not finish within {limit:?}"), log_in))?
        .map_err(|cause| failure(&format!("failed: {cause}"), log_in))?;
    if !status.success() {
        let stderr = String::from_utf8_lossy(&stderr);
        let last_words = stderr.trim().lines().last().map(|line| format!(": {line:.300}"));
        let cause = format!("failed ({status}){}", last_words.unwrap_or_default());
        return Err(failure(&cause, log_in));
    }
    // A parser's message could quote the secret, so none is passed on.
    let reply = serde_json::from_slice::<Reply>(&stdout)
        .ok()
        .or_else(|| serde_saphyr::from_slice(&stdout).ok());
    reply
        .map(|reply| reply.status)
        .filter(|issued| given(&issued.token).or(given(&issued.client_key_data)).is_some())
        .ok_or_else(|| failure("printed no ExecCredential with a token or a certificate", log_in))
}

/// On Windows kubectl also finds a script by its bare name, and Rust finds only an `.exe`.
fn spawn(program: &str, command: impl Fn(&str) -> Command) -> io::Result<Child> {
    let scripts: &[&str] = if cfg!(windows) { &[".bat", ".cmd"] } else { &[] };
    command(program).spawn().or_else(|error| {
        let is_absent = error.kind() == io::ErrorKind::NotFound;
        let scripts = scripts.iter().filter(|_| is_absent).map(|end| format!("{program}{end}"));
        // Given a script's path, Rust starts cmd.exe even if nothing is there.
        let scripts = scripts.filter(|it| !it.contains(is_separator) || Path::new(it).is_file());
        let mut started = scripts.map(|script| command(&script).spawn());
        started.find(Result::is_ok).unwrap_or(Err(error))
    })
}

fn command(program: &str, plugin: &ExecConfig, prompts: Prompts, interactive: bool) -> Command {
    let mut request = json!({
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": {"interactive": interactive},
    });
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }
    let variables = plugin.env.iter().flatten();
    let mut command = Command::new(program);
    command
        .args(plugin.args.iter().flatten())
        .envs(variables.filter_map(|variable| variable.get("name").zip(variable.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .kill_on_drop(true);
    if prompts == Prompts::Forbidden {
        command.stderr(Stdio::piped());
        // In the background it cannot take keys, even by opening the terminal itself.
        #[cfg(unix)]
        command.process_group(0);
    }
    command
}
