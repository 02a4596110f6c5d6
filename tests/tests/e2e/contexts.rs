//! Several clusters in one command.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use voltopo_tests::{ControlPlane, Program, fixture, free_port, read_objects};

#[test]
#[ignore = "needs a control plane"]
fn each_cluster_is_named_and_one_that_is_down_stops_no_other() -> Result<()> {
    let (broken, empty) = (ControlPlane::start()?, ControlPlane::start()?);
    broken.load_file(fixture("cases/hetzner-robot-node.yaml"))?;
    let mut config = json!({"clusters": [], "users": [], "contexts": []});
    for (name, plane) in [("eu", &broken), ("gone", &empty), ("us", &empty)] {
        let mut own = read_objects(plane.kubeconfig())?.remove(0);
        own["contexts"][0]["context"] = json!({"cluster": name, "user": name});
        if name == "gone" {
            own["clusters"][0]["cluster"]["server"] =
                json!(format!("https://127.0.0.1:{}", free_port()?));
        }
        for list in ["clusters", "users", "contexts"] {
            own[list][0]["name"] = json!(name);
            config[list].as_array_mut().unwrap().push(own[list][0].take());
        }
    }
    let file = broken.file("three");
    fs::write(&file, config.to_string())?;
    let run = |line: &str, code| {
        let program = Program::plugin()?.kubeconfig(&file).args(line.split(' '));
        program.arg("--grace=0s").run()?.expect_code(code)
    };

    let all = run("check --all-contexts", 2)?;
    assert!(all.stderr.contains("1 of 3 clusters could not be read: gone"), "{}", all.stderr);
    let text = all.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in ["context eu", "--context=eu", "Not checked: ", "gone ? ? ? ? us 0 0 0 0"] {
        assert!(text.contains(part), "{part}: {}", all.stdout);
    }
    run("check --contexts eu,us", 1)?;
    run("check --contexts us", 0)?;
    assert!(
        run("check --all-contexts --token=x", 2)?.stderr.contains("--token is for one cluster")
    );

    for (command, list) in [("check", "findings"), ("volumes", "claims")] {
        let data: Value = run(&format!("{command} --all-contexts -o json"), 2)?.stdout.parse()?;
        let brief = |it: &Value| {
            json!([it["context"], it[list].as_array().map(Vec::is_empty), it["error"].is_string()])
        };
        let clusters = Value::from_iter(data["clusters"].as_array().unwrap().iter().map(brief));
        assert_eq!(
            clusters,
            json!([["eu", false, false], ["gone", null, true], ["us", true, false]])
        );
    }
    for clusters in ["--contexts eu", "--context eu"] {
        let data = run(&format!("check {clusters} -o json"), 1)?.stdout;
        let commands = Vec::from_iter(data.lines().filter(|it| it.contains("\"kubectl ")));
        assert!(!commands.is_empty(), "{data}");
        assert!(commands.iter().all(|it| it.contains(" --context=eu")), "{data}");
    }
    for (format, form) in [
        ("yaml", "context: NAME"),
        ("markdown", "## voltopo check: NAME"),
        ("sarif", r#""id": "voltopo/NAME/""#),
        ("junit", r#"<testsuite name="NAME""#),
    ] {
        let output = run(&format!("check --all-contexts -o {format}"), 2)?.stdout;
        let has = |name| output.contains(&form.replace("NAME", name));
        assert!(["eu", "gone", "us"].into_iter().all(has), "{output}");
    }
    let table = run("volumes --contexts us,eu", 0)?.stdout;
    assert!(table.starts_with("CONTEXT ") && table.contains("\neu "), "{table}");
    Ok(())
}
