//! The command line on files and the example cluster: statuses, filters, help and completion.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::Result;
use serde_json::{Value, json};
use voltopo_tests::{Outcome, Program, fixture, read_objects};

/// Runs the plugin. Arguments are separated by spaces.
pub fn run(line: &str) -> Result<Outcome> {
    Program::plugin()?.args(line.split(' ')).run()
}

/// Runs the plugin on these objects.
pub fn run_on(objects: &[Value], line: &str) -> Result<Outcome> {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    Program::plugin()?.args(line.split(' ')).args(["-f", "-", "--grace=0s"]).stdin(list).run()
}

pub fn case(name: &str) -> Result<Vec<Value>> {
    read_objects(fixture(&format!("cases/{name}.yaml")))
}

/// One field of each item of a list.
pub fn column(list: &Value, field: &str) -> Value {
    list.as_array().into_iter().flatten().map(|item| item[field].clone()).collect()
}

#[test]
fn the_status_follows_fail_on() -> Result<()> {
    for (name, codes) in [
        ("hetzner-robot-node", [1, 1, 0]),
        ("two-default-classes", [0, 1, 0]),
        ("healthy-idle", [0, 0, 0]),
    ] {
        let lines = ["check", "check --fail-on warning", "check --fail-on never"];
        for (line, code) in lines.into_iter().zip(codes) {
            run_on(&case(name)?, line)?.expect_code(code)?;
        }
    }
    run("check --demo")?.expect_code(0)?;
    run("check --demo --fail-on error")?.expect_code(1)?;
    Ok(())
}

#[test]
fn a_silenced_finding_is_counted() -> Result<()> {
    let (mut objects, rule) = (case("hetzner-robot-node")?, "selected-node-lacks-driver");
    let by_flag = run_on(&objects, &format!("check -o json --ignore {rule}"))?;
    for claim in objects.iter_mut().filter(|it| it["kind"] == "PersistentVolumeClaim") {
        claim["metadata"]["annotations"]["voltopo.dev/ignore"] = json!(format!("other, {rule}"));
    }
    for outcome in [by_flag, run_on(&objects, "check -o json")?] {
        let summary = outcome.expect_code(0)?.json()?["summary"].take();
        assert_eq!((&summary["errors"], &summary["ignored"]), (&json!(0), &json!(1)));
    }
    assert!(run_on(&objects, "explain")?.stdout.contains("1 finding in the cluster, silenced"));
    Ok(())
}

#[test]
fn a_selector_narrows_the_report() -> Result<()> {
    let mut objects = case("hetzner-robot-node")?;
    objects.iter_mut().for_each(|object| object["metadata"]["labels"]["app"] = json!("db"));
    let metadata = json!({"namespace": "app", "name": "web", "labels": {"app": "web"}});
    objects.push(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata}));
    run_on(&objects, "check -l app=db")?.expect_code(1)?;
    run_on(&objects, "check -l app!=db")?.expect_code(0)?;
    let explained = run_on(&objects, "explain -l app=web -o json")?.expect_code(0)?.json()?;
    assert_eq!(column(&explained["pods"], "name"), json!(["web"]));
    let nodes = run("nodes --demo -l topology.kubernetes.io/region=nbg1 -o json")?.json()?;
    assert_eq!(column(&nodes["nodes"], "name"), json!(["nbg1-a", "nbg1-b"]));
    Ok(())
}

#[test]
fn volumes_says_where_each_disk_is_and_what_it_could_not_read() -> Result<()> {
    let claims = run("volumes --demo -n queue -o json")?.expect_code(0)?.json()?["claims"].take();
    assert_eq!(column(&claims, "pods"), json!([["nats-0"], ["nats-1"]]));
    assert_eq!(claims[1]["place"]["zones"], json!(["nbg1-dc3"]));
    run("volumes --demo -l app=nothing")?.expect_code(2)?;

    let mut objects = case("beta-key-in-affinity")?;
    objects.retain(|it| it["kind"] == "PersistentVolumeClaim");
    let table = run_on(&objects, "volumes")?.expect_code(0)?.stdout;
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!([row[3], row[6], row[7], row[8]], ["?"; 4], "{table}");
    assert!(table.contains("not checked"), "{table}");
    Ok(())
}

#[test]
fn markdown_keeps_a_clusters_text_from_becoming_markup() -> Result<()> {
    let mut objects = case("hetzner-robot-node")?;
    for claim in objects.iter_mut().filter(|it| it["kind"] == "PersistentVolumeClaim") {
        claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"] =
            json!("![a](b)<c>");
    }
    let text = run_on(&objects, "check -o markdown")?.expect_code(1)?.stdout;
    assert!(text.contains(r"Waiting on !\[a\](b)\<c\>") && !text.contains("![a]"), "{text}");
    assert!(text.starts_with("## voltopo check: files, "), "{text}");
    Ok(())
}

#[test]
fn a_flag_that_a_command_does_not_use_is_accepted_and_not_in_its_help() -> Result<()> {
    for (command, shown, hidden) in [
        ("version", "--output", "--grace=1s"),
        ("nodes --demo", "--filename", "--ignore=volume-lost"),
        ("simulate drain robot-1 --demo", "--fail-on", "--grace=1s"),
    ] {
        let help = run(&format!("{command} --help"))?.stdout;
        assert!(
            help.contains(shown) && !help.contains(hidden.split('=').next().unwrap()),
            "{help}"
        );
        run(&format!("{command} {hidden}"))?.expect_code(0)?;
    }
    // A hidden flag's default must not outrank a value from before the command.
    let fix = run("--grace=1s explain --demo")?.stdout;
    assert!(fix.contains("--grace=1s") || fix.contains("--grace 1s"), "{fix}");
    Ok(())
}

#[test]
fn mistakes_end_with_2_and_a_way_out() -> Result<()> {
    for (line, said) in [
        ("check -n shpo", "did you mean shop?"),
        ("check --ignore claim-not-fuond", "did you mean claim-not-found?"),
        ("rules selected-node", "did you mean selected-node-gone or selected-node-lacks-driver?"),
        ("fix --rule error[volume-lost]", "did you mean volume-lost?"),
        ("fix volume-lost", "`fix --rule volume-lost`"),
        ("check pod/nats-1", "`explain TYPE/NAME`"),
        ("describe pod nats-1", "`explain TYPE/NAME`"),
        ("drain robot-1", "`simulate drain`"),
        ("fix --dry-run=server", "--dry-run takes no value"),
        ("check -l app=nothing", "no pod or claim matches the selector app=nothing"),
        ("check -l app:db", "is not a label key"),
        ("explain -l app=nothing", "no pod or claim matches"),
        ("explain pv -l app=nothing", "no PersistentVolume matches"),
        ("explain pod/nats-1 -l app=db", "-l goes with a type and no names"),
        ("explain sts/postgers", "did you mean statefulset/postgres -n shop?"),
        ("explain pod/nats-1 -n shop", "exists in namespace queue"),
        ("explain secret/x", "try pod, pvc"),
        ("nodes robot1", "did you mean node/robot-1?"),
        ("nodes -l app=nothing", "no node matches"),
        ("simulate scale-down --scale-down-enabled false", "as --flag=false"),
        ("snapshot absent/file.json", "its folder does not exist"),
        ("serve --listen 9737", "expected an address such as"),
        ("serve -n shpo --listen 127.0.0.1:0", "did you mean shop?"),
    ] {
        let outcome = run(&format!("{line} --demo"))?.expect_code(2)?;
        assert!(outcome.stderr.contains(said) && outcome.stdout.is_empty(), "{line}: {outcome:?}");
    }
    Ok(())
}

#[test]
fn a_tip_is_only_for_the_command_that_it_fits() -> Result<()> {
    let outcome = run("agent remove")?.expect_code(2)?;
    assert!(!outcome.stderr.contains("simulate"), "{outcome:?}");
    Ok(())
}

#[test]
fn a_snapshot_named_like_a_format_is_pointed_out() -> Result<()> {
    let outcome = run("snapshot --demo -o yaml")?.expect_code(0)?;
    assert!(outcome.stderr.contains("-o names a file: writing ./yaml"), "{outcome:?}");
    Ok(())
}

#[test]
fn a_snapshot_says_that_a_namespace_does_not_narrow_it() -> Result<()> {
    let outcome = run("snapshot --demo -n shop")?.expect_code(0)?;
    assert!(outcome.stderr.contains("holds other namespaces too"), "{outcome:?}");
    assert_eq!(run("snapshot --demo")?.expect_code(0)?.stderr, "");
    Ok(())
}

#[test]
fn the_agent_is_not_offered_for_installing_into_a_file() -> Result<()> {
    let text =
        run_on(&[json!({"kind": "Node", "metadata": {"name": "a"}})], "agent status")?.stdout;
    assert!(text.contains("`kubectl voltopo agent install --image IMAGE`"), "{text}");
    Ok(())
}

#[test]
fn a_namespace_is_not_missing_from_a_list_that_breaks_off() -> Result<()> {
    for (token, code) in [("more", 1), ("", 2)] {
        let items = [json!({"metadata": {"namespace": "app", "name": "web"}})];
        let page = json!({"kind": "PodList", "metadata": {"continue": token}, "items": items});
        run_on(&[page], "check -n shop")?.expect_code(code)?;
    }
    Ok(())
}

#[test]
fn no_color_outranks_forced_colour() -> Result<()> {
    let forced =
        || anyhow::Ok(Program::plugin()?.args(["check", "--demo"]).env("CLICOLOR_FORCE", "1"));
    assert!(forced()?.run()?.stdout.contains('\x1b'));
    assert_eq!(forced()?.env("NO_COLOR", "1").run()?.stdout, run("check --demo")?.stdout);
    Ok(())
}

#[test]
fn a_closed_pipe_changes_neither_status_nor_standard_error() -> Result<()> {
    for (line, code) in [
        ("check --fail-on error", 1),
        ("check --fail-on error -o junit", 1),
        ("explain -o yaml", 0),
        ("nodes", 0),
        ("completion bash", 0),
    ] {
        let (reader, writer) = io::pipe()?;
        drop(reader);
        let mut command = Command::new(Program::plugin()?.path());
        command.env_clear().args(line.split(' ')).arg("--demo").stdin(Stdio::null());
        let output = command.stdout(writer).output()?;
        assert_eq!((output.status.code(), output.stderr), (Some(code), Vec::new()), "{line}");
    }
    Ok(())
}

#[test]
fn deep_yaml_is_refused_with_a_stack_as_small_as_on_windows() -> Result<()> {
    let script = r#"ulimit -s 1024 && exec "$0" check --kubeconfig /dev/stdin"#;
    let shell = Program::at("sh")?.args(["-c", script]).arg(Program::plugin()?.path());
    let nested = r#"{"a": ["#.repeat(100) + &"]}".repeat(100);
    let refusal = shell.stdin(nested).run()?.expect_code(2)?.stderr;
    assert!(refusal.contains("Depth"), "{refusal}");
    Ok(())
}

#[test]
fn the_example_cluster_reads_as_reviewed() -> Result<()> {
    let every_kind = "explain sts/postgres sts/nats node/robot-1 sc/hcloud-volumes pv/pvc-93d5e2 \
                      csidriver/csi.hetzner.cloud volumeattachment/csi-4f1c9a";
    for (name, line) in [
        ("check", "check"),
        ("explain", "explain"),
        ("explain-kinds", every_kind),
        ("nodes", "nodes -o wide"),
    ] {
        insta::assert_snapshot!(name, run(&format!("{line} --demo"))?.expect_code(0)?.stdout);
    }
    Ok(())
}

#[test]
fn shell_scripts_know_commands_and_rules() -> Result<()> {
    for shell in ["bash", "zsh", "fish"] {
        let script = run(&format!("completion {shell}"))?.expect_code(0)?.stdout;
        for word in ["kubectl-voltopo", "explain", "sarif", "claim-not-found"] {
            assert!(script.contains(word), "no {word} for {shell}");
        }
    }
    for (words, offered) in [
        ("check -o j", "json junit"),
        ("fix --rule volume-lo", "volume-lost"),
        ("check -f a", "a.yaml"),
        ("check -n a", "a"),
    ] {
        let typed = format!(
            r#"touch a.yaml; COMP_WORDS=(kubectl-voltopo {words}) COMP_CWORD=3; set -- {words}
            _kubectl__voltopo kubectl-voltopo "$3" "$2"; echo "${{COMPREPLY[*]}}""#
        );
        let bash = Program::at("bash")?.stdin(run("completion bash")?.stdout + &typed);
        assert_eq!(bash.run()?.stdout.trim_end(), offered, "{words}");
    }
    assert_eq!(run("version -o json")?.json()?["version"], env!("CARGO_PKG_VERSION"));
    Ok(())
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_completes_through_the_generated_script() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let script = folder.path().join("kubectl_complete-voltopo");
    fs::write(&script, run("completion kubectl")?.stdout)?;
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
    let programs = [script, Program::kubectl()?.path(), Program::plugin()?.path()];
    let path = env::join_paths(programs.iter().filter_map(|program| program.parent()))?;
    for (typed, offered) in [
        ("-n check ch", "check :4"),
        ("check --fail", "--fail-on :4"),
        ("check -o j", "json junit :4"),
        ("check --output=s", "sarif :4"),
        ("check --demo -f ", ":0"),
        ("check --ignore volume-lost,claim-not-f", "volume-lost,claim-not-found :4"),
        ("fix --rule selected-node-g", "selected-node-gone :4"),
        ("rules selected-node-g", "selected-node-gone :4"),
    ] {
        let kubectl = Program::kubectl()?.env("PATH", &path).args(["__complete", "voltopo"]);
        let answer = kubectl.args(typed.split(' ')).run()?.expect_code(0)?.stdout;
        let words: Vec<_> = answer.lines().filter_map(|line| line.split('\t').next()).collect();
        assert_eq!(words.join(" "), offered, "{typed}");
    }
    Ok(())
}

#[test]
fn a_newer_release_gets_one_line_and_the_same_result() -> Result<()> {
    let known = run("check --demo --kube-version 1.37")?;
    let newer = run("check --demo --kube-version 1.38")?;
    let note = "note: Kubernetes 1.38.0 is newer than this voltopo, which judges it as 1.37.0\n";
    assert_eq!((known.stderr.as_str(), newer.stderr.as_str()), ("", note));
    assert_eq!(newer.stdout.replace("1.38", "1.37"), known.stdout);
    Ok(())
}

#[test]
fn a_flag_that_would_seem_to_narrow_a_command_is_refused() -> Result<()> {
    for line in ["undo -n app", "-n app undo --list", "move --demo --list --ignore volume-lost"] {
        let refused = run(line)?.expect_code(2)?;
        assert!(refused.stderr.contains("cannot be narrowed"), "{line}: {}", refused.stderr);
    }
    run("nodes --demo -A --grace 0s")?.expect_code(0).map(drop)
}

#[test]
fn explain_lists_every_pod_that_check_calls_blocked() -> Result<()> {
    let file = fixture("lifecycle/unmount-fails-pod-terminating.yaml");
    let text = Program::plugin()?.args(["explain", "-f"]).arg(file).run()?.stdout;
    assert!(text.contains("media-0"), "{text}");
    Ok(())
}
