//! The plugin connects wherever kubectl does, and says why when it cannot.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use voltopo_tests::{ControlPlane, Program, Proxy, free_port, read_json, wait_until};

const CLUSTER: &str = "/clusters/0/cluster";
const USER: &str = "/users/0/user";

fn check(kubeconfig: impl AsRef<Path>) -> Result<Program> {
    Ok(Program::plugin()?.kubeconfig(kubeconfig).args(["check", "-o", "json"]))
}

/// Expects exit status 2, no report, and a message with all of `words`, which it returns.
fn refused(program: Program, words: &[&str]) -> Result<String> {
    let outcome = program.run()?.expect_code(2)?;
    assert_eq!(outcome.stdout, "");
    assert!(words.iter().all(|word| outcome.stderr.contains(word)), "{}", outcome.stderr);
    Ok(outcome.stderr)
}

/// Expects a check that could read everything.
fn complete(program: Program) -> Result<()> {
    assert_eq!(program.run()?.expect_code(0)?.json()?["notChecked"], json!([]));
    Ok(())
}

/// The administrator's kubeconfig with one part replaced.
fn edited(plane: &ControlPlane, part: &str, value: Value) -> Result<PathBuf> {
    let mut config = read_json(plane.kubeconfig())?;
    *config.pointer_mut(part).context("no such part")? = value;
    let path = plane.file("edited");
    fs::write(&path, config.to_string())?;
    Ok(path)
}

fn admin_token(plane: &ControlPlane) -> Result<String> {
    let config = read_json(plane.kubeconfig())?;
    Ok(config["users"][0]["user"]["token"].as_str().context("no token")?.to_owned())
}

#[test]
fn a_missing_or_broken_kubeconfig_never_leads_to_another_cluster() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("config");
    let port = free_port()?.to_string();
    let in_pod = |program: Program| {
        program.env("KUBERNETES_SERVICE_HOST", "127.0.0.1").env("KUBERNETES_SERVICE_PORT", &port)
    };
    refused(Program::plugin()?.arg("check"), &["no kubeconfig found", ".kube/config", "--demo"])?;
    refused(in_pod(check(&path)?), &["no kubeconfig found", &path.to_string_lossy()])?;
    refused(check("")?.arg("--kubeconfig").arg(&path), &["cannot read the kubeconfig"])?;

    fs::write(&path, "users:\n- name: a\n  user: {token: hunter2\nclusters: [")?;
    let message = refused(in_pod(check(&path)?), &["cannot read the kubeconfig", "line"])?;
    assert!(!message.contains("hunter2"), "{message}");

    fs::write(&path, "contexts: [{name: prod, context: {cluster: gone}}]")?;
    refused(in_pod(check(&path)?), &["no current context", "it has prod"])?;
    refused(check(&path)?.arg("--context=prd"), &["no context named \"prd\"", "it has prod"])?;
    refused(check(&path)?.arg("--context=prod"), &["no cluster named \"gone\""])?;

    let closed = || anyhow::Ok(check(&path)?.arg(format!("--server=http://127.0.0.1:{port}")));
    refused(closed()?, &["cannot reach", &port, "refused"])?;
    refused(closed()?.arg("--as-group=ops"), &["needs --as"])?;
    Ok(())
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn kubectls_flags_and_files_work_and_their_faults_are_named() -> Result<()> {
    let plane = ControlPlane::start()?;
    let (admin, token) = (plane.kubeconfig(), admin_token(&plane)?);

    let first = plane.file("first");
    fs::write(&first, "current-context: ''\nusers: [{name: test, user: {tokenFile: token}}]")?;
    fs::write(plane.file("token"), format!("{token}\n"))?;
    let wrong = plane.kubeconfig_with_token("wrong")?;
    complete(check(std::env::join_paths([&plane.file("missing"), &first, &wrong])?)?)?;

    refused(check(&wrong)?, &["401", "(context test)", "log in again"])?;
    refused(check(&wrong)?.arg("--token=a\nb"), &["the token holds a line break"])?;
    complete(check(&wrong)?.args(["--token", &token]))?;
    complete(check(&wrong)?.arg("--kubeconfig").arg(admin))?;

    let bare = || anyhow::Ok(check("")?.args(["--server", &plane.url(), "--token", &token]));
    complete(bare()?.arg("--insecure-skip-tls-verify"))?;
    complete(bare()?.arg("--certificate-authority").arg(plane.file("apiserver.crt")))?;
    refused(bare()?.arg("--certificate-authority").arg(admin), &["no PEM certificate"])?;
    refused(check(admin)?.arg("--tls-server-name=other.example"), &["--tls-server-name"])?;

    // The server's own certificate comes before its authority's.
    let chain = fs::read_to_string(plane.file("apiserver.crt"))?;
    let own = chain.split_inclusive("-----END CERTIFICATE-----").next().unwrap_or_default();
    fs::write(plane.file("own.crt"), own)?;
    let untrusted = bare()?.arg("--certificate-authority").arg(plane.file("own.crt"));
    refused(untrusted, &["invalid peer certificate", "--certificate-authority"])?;
    Ok(())
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_user_of_one_namespace_learns_what_was_not_checked() -> Result<()> {
    let plane = ControlPlane::start()?;
    for command in [
        "create namespace app",
        "create serviceaccount tenant -n app",
        "create role reader -n app --verb list --resource pods,pvc",
        "create rolebinding reader -n app --role reader --serviceaccount app:tenant",
    ] {
        plane.kubectl()?.args(command.split(' ')).run()?.expect_code(0)?;
    }
    let token = plane.token("app/tenant", None)?;
    let tenant = plane.kubeconfig_with_token(&token)?;
    refused(check(&tenant)?, &["nothing can be read", "-n"])?;
    refused(check(&tenant)?.arg("--as=admin"), &["403", "cannot impersonate"])?;
    wait_until("the role to apply", || Ok(check(&tenant)?.args(["-n", "app"]).run()?.code != 2))?;

    let context = json!({"cluster": "test", "user": "test", "namespace": "app"});
    let in_app = edited(&plane, "/contexts/0/context", context)?;
    for program in [
        check(&tenant)?.args(["-n", "app"]),
        check(&in_app)?.args(["--token", &token]),
        check(&in_app)?.arg("--as=system:serviceaccount:app:tenant"),
    ] {
        let not_checked = program.run()?.expect_code(1)?.json()?["notChecked"].to_string();
        assert!(not_checked.contains("no permission to list nodes"), "{not_checked}");
        assert!(not_checked.contains("list pods in all namespaces"), "{not_checked}");
        assert!(!not_checked.contains("nodepools"), "{not_checked}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_credential_plugin_runs_once_and_again_in_silence_when_its_token_is_spent() -> Result<()> {
    const PLUGIN: &str = r#"#!/bin/sh
if [ -e "$LOG" ]; then status=$LATER; else status=$FIRST; fi
echo "$KUBERNETES_EXEC_INFO" >> "$LOG"
echo "a prompt" >&2
echo "{\"kind\": \"ExecCredential\", \"status\": $status}"
"#;
    let plane = ControlPlane::start()?;
    let (script, log) = (plane.file("plugin"), plane.file("log"));
    fs::write(&script, PLUGIN)?;
    fs::set_permissions(&script, fs::Permissions::from_mode(0o700))?;
    let good = json!({"token": admin_token(&plane)?});
    let with_plugin = |command: &str, first: &Value| {
        let exec = json!({
            "apiVersion": "client.authentication.k8s.io/v1", "command": command,
            "provideClusterInfo": true, "installHint": "Ask the platform team",
            "env": [{"name": "LOG", "value": log}, {"name": "FIRST", "value": first.to_string()}],
        });
        Ok::<_, anyhow::Error>(
            check(edited(&plane, USER, json!({"exec": exec}))?)?.env("LATER", good.to_string()),
        )
    };

    let expired = json!({"token": good["token"], "expirationTimestamp": "2020-01-01T00:00:00Z"});
    for (first, runs) in [(&good, 1), (&expired, 2), (&json!({"token": "revoked"}), 2)] {
        let outcome = with_plugin("./plugin", first)?.run()?.expect_code(0)?;
        assert_eq!(outcome.stderr.matches("a prompt").count(), 1);
        let requests = fs::read_to_string(&log)?;
        assert_eq!(requests.lines().count(), runs, "{first}");
        let request: Value = serde_json::from_str(requests.lines().next().unwrap_or_default())?;
        assert_eq!(request["spec"]["interactive"], false);
        assert_eq!(request["spec"]["cluster"]["server"], plane.url());
        fs::remove_file(&log)?;
    }

    let kuberc = plane.file("kuberc");
    let listing = |command: &str| format!("Allowlist\ncredentialPluginAllowlist: [{command}]");
    for (policy, refusal) in [
        ("AllowAll".to_owned(), None),
        (listing(&json!({"command": script}).to_string()), None),
        (listing(&json!({"name": script}).to_string()), None),
        (listing("{command: plugin}"), Some("does not have it")),
        ("DenyAll".to_owned(), Some("DenyAll")),
        ("denyall".to_owned(), Some("needs a credentialPluginPolicy")),
        ("[".to_owned(), Some("cannot be read")),
    ] {
        fs::write(&kuberc, format!("kind: Preference\ncredentialPluginPolicy: {policy}\n"))?;
        let program = with_plugin("./plugin", &good)?.env("KUBERC", &kuberc);
        match refusal {
            Some(words) => drop(refused(program, &["is not run", "kuberc", words])?),
            None => complete(program)?,
        }
        assert_eq!(fs::remove_file(&log).is_ok(), refusal.is_none(), "{policy}");
    }
    complete(check(plane.kubeconfig())?.arg("--kuberc").arg(&kuberc))?;

    refused(with_plugin("./plugin", &json!({}))?, &["printed no ExecCredential"])?;
    refused(with_plugin("false", &good)?, &["`false` failed", "Log in again"])?;
    refused(with_plugin("./absent", &good)?, &["cannot be started", "Ask the platform team"])?;
    Ok(())
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_proxy_is_used_when_kubectl_would_use_it() -> Result<()> {
    let plane = ControlPlane::start()?;
    let Proxy { address: proxy, asked, .. } = &Proxy::start(&plane, "http")?;
    complete(check(plane.kubeconfig())?.env("HTTPS_PROXY", proxy).env("NO_PROXY", ","))?;
    assert_eq!(asked.try_iter().count(), 0, "loopback is exempt");

    let behind_proxy = ["--server=https://cluster.invalid", "--tls-server-name=kubernetes"];
    complete(check(plane.kubeconfig())?.args(behind_proxy).env("https_proxy", proxy))?;
    assert!(asked.try_iter().last().context("unused")?.starts_with("CONNECT cluster.invalid:443"));

    let through = |proxy: String| {
        let authority = plane.file("apiserver.crt");
        let cluster =
            json!({"server": plane.url(), "certificate-authority": authority, "proxy-url": proxy});
        check(edited(&plane, CLUSTER, cluster)?)
    };
    complete(through(format!("http://{proxy}"))?.env("NO_PROXY", "*"))?;
    assert!(asked.try_iter().count() > 0, "proxy-url knows no exemptions");

    for (scheme, user, expected) in [
        ("http", "ann:a%40b@", "Basic YW5uOmFAYg=="),
        ("https", "", "CONNECT cluster.invalid:443"),
        ("socks5", "", "cluster.invalid"),
        ("socks5", "ann:a%40b@", "ann:a@b@cluster.invalid"),
    ] {
        let other = Proxy::start(&plane, scheme)?;
        let flag = format!("--proxy-url={scheme}://{user}{}", other.address);
        complete(through(format!("http://{proxy}"))?.args(behind_proxy).arg(flag))?;
        let request = other.asked.try_iter().last().context("unused")?;
        assert!(request.contains(expected), "{scheme}: {request}");
    }
    assert_eq!(asked.try_iter().count(), 0, "the flag comes before the kubeconfig");

    let closed = format!("http://ann:hunter2@127.0.0.1:{}", free_port()?);
    let message = refused(through(closed)?, &["through the proxy http://127.0.0.1:"])?;
    assert!(!message.contains("hunter2"), "{message}");
    Ok(())
}
