//! The dashboard's real binary in a pseudo-terminal.

use anyhow::Result;
use serde_json::json;
use voltopo_tests::{
    ControlPlane, Program, Terminal, VOLUME_CONTROLLERS, fixture, free_port, workspace_folder,
};

const STUCK: &str = "selected-node-lacks-driver";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

fn demo(program: Program) -> Result<Terminal> {
    let mut terminal = program.arg("--demo").in_terminal(80, 24)?;
    terminal.see(STUCK)?;
    Ok(terminal)
}

/// Those of [`demo`]'s screen.
fn cells(screen: &vt100::Screen) -> impl Iterator<Item = &vt100::Cell> + Clone {
    (0..24).flat_map(move |row| (0..80).filter_map(move |column| screen.cell(row, column)))
}

/// A dashboard that has watched the scheduler send a claim to a node without the driver.
fn watch_a_claim_break(plane: &mut ControlPlane) -> Result<Terminal> {
    plane.load_file(fixture("live/hetzner-cluster.yaml"))?;
    let mut terminal = plane.voltopo()?.args(["--grace", "0s"]).in_terminal(120, 36)?;
    terminal.see("0 errors")?;
    terminal.see("● live")?;
    plane.load_file(fixture("live/hetzner-database.yaml"))?;
    plane.start_controllers(VOLUME_CONTROLLERS)?;
    plane.start_scheduler()?;
    terminal.see(STUCK)?;
    terminal.press("g")?;
    terminal.see("Waiting on robot-1")?;
    Ok(terminal)
}

#[test]
#[ignore = "needs a control plane"]
fn shows_a_broken_claim_fixes_it_and_outlives_the_api_server() -> Result<()> {
    let mut plane = ControlPlane::start()?;
    let mut terminal = watch_a_claim_break(&mut plane)?;

    terminal.press("f")?;
    terminal.see("Apply this to")?;
    terminal.see("+ allowedTopologies:")?;
    assert!(plane.get("StorageClass", "hcloud-volumes")?["allowedTopologies"].is_null());
    terminal.press("y")?;
    terminal.see("✓ Fixed.")?;
    terminal.press("\r")?;
    // The claim now has a good node, where it waits for a provisioner that this cluster lacks.
    terminal.wait("the next cause", |it| it.contains("claim-not-bound") && !it.contains(STUCK))?;
    let claim = plane.get("PersistentVolumeClaim", "app/data")?;
    let node = claim["metadata"]["annotations"][SELECTED_NODE].as_str();
    assert!(matches!(node, Some("cloud-1" | "cloud-2")), "{claim:#}");

    terminal.press("6")?;
    terminal.see("u shows how")?;
    terminal.press("u")?;
    terminal.see("take back: ")?;
    terminal.see("type yes")?;
    terminal.press("yes\r")?;
    terminal.see("is undone.")?;
    assert!(plane.get("StorageClass", "hcloud-volumes")?["allowedTopologies"].is_null());
    terminal.press("\r")?;
    terminal.see(" undone ")?;

    terminal.press("3")?;
    terminal.see("cloud-2")?;
    plane.stop_api_server();
    terminal.see("STALE")?;
    terminal.see("cloud-2")?;
    // Held still, it cannot see the deletion happen, and must find out from a new list.
    terminal.signal("STOP")?;
    plane.restart_api_server()?;
    plane.delete("Node", "cloud-2")?;
    terminal.signal("CONT")?;
    terminal.wait("recovery", |it| it.contains("● live") && !it.contains("cloud-2"))?;

    terminal.press("q")?;
    assert_eq!(terminal.finish()?, 0);
    assert!(terminal.is_restored());
    terminal.see("kubectl voltopo undo")
}

#[test]
#[ignore = "needs a control plane"]
fn applies_nothing_while_stale_and_reports_a_fix_that_quitting_cuts_short() -> Result<()> {
    let mut plane = ControlPlane::start()?;
    let mut terminal = watch_a_claim_break(&mut plane)?;
    // Without a scheduler the fix waits for its effect.
    plane.stop_scheduler();
    terminal.press("f")?;
    terminal.see("Apply this to")?;

    plane.stop_api_server();
    terminal.see("Nothing can be applied while the data is stale")?;
    terminal.press("y")?;
    plane.restart_api_server()?;
    terminal.see("Apply this to")?;
    assert_eq!(plane.get("StorageClass", "hcloud-volumes")?["allowedTopologies"], json!(null));

    terminal.press("y")?;
    terminal.see("wait  for the cluster")?;
    terminal.press("q")?;
    terminal.see("A fix is under way")?;
    terminal.press("q")?;
    assert_eq!(terminal.finish()?, 0);
    assert!(terminal.is_restored());
    terminal.see("their effect was not seen")?;
    terminal.see("kubectl voltopo undo")
}

#[test]
fn gives_the_terminal_back_however_it_is_stopped() -> Result<()> {
    for way in ["q", "\x03", "TERM", "HUP", "INT"] {
        let mut terminal = demo(Program::plugin()?)?;
        assert!(!terminal.is_restored());
        match way {
            "q" | "\x03" => terminal.press(way)?,
            signal => terminal.signal(signal)?,
        }
        assert_eq!(terminal.finish()?, 0, "{way:?}");
        assert!(terminal.is_restored(), "{way:?}");
    }
    Ok(())
}

#[test]
fn opens_on_the_object_that_is_named() -> Result<()> {
    let open = |name| Program::plugin()?.args(["dashboard", "--demo", name]).in_terminal(80, 24);
    open("sts/kafka")?.see("╭ statefulset/kafka -n stream")?;
    let mut mistyped = open("sts/kafkaa")?;
    assert_eq!(mistyped.finish()?, 2);
    mistyped.see("did you mean")
}

#[test]
fn a_tiny_window_says_so_and_recovers() -> Result<()> {
    let mut terminal = demo(Program::plugin()?)?;
    terminal.resize(30, 4)?;
    terminal.see("voltopo needs")?;
    terminal.resize(100, 30)?;
    terminal.see(STUCK)
}

#[test]
fn without_colour_the_selection_still_shows() -> Result<()> {
    let mut terminal = demo(Program::plugin()?.env("NO_COLOR", "1"))?;
    terminal.see("q quit")?;
    let mut cells = cells(terminal.screen());
    assert!(cells.clone().any(|cell| cell.contents() == "›" && cell.inverse()));
    assert!(cells.all(|cell| cell.fgcolor() == vt100::Color::Default));
    Ok(())
}

#[test]
fn on_a_light_background_the_pale_colours_are_replaced() -> Result<()> {
    for (colours, is_pale) in [("15;0", true), ("0;15", false)] {
        let mut terminal = demo(Program::plugin()?.env("COLORFGBG", colours))?;
        let mut cells = cells(terminal.screen());
        let has_pale = cells.any(|cell| matches!(cell.fgcolor(), vt100::Color::Idx(2 | 3 | 6)));
        assert_eq!(has_pale, is_pale, "{colours}");
    }
    Ok(())
}

#[test]
fn takes_keys_from_the_terminal_when_objects_come_from_a_pipe() -> Result<()> {
    let mut terminal = Program::at("/bin/sh")?
        .args(["-c", r#"cat "$1" | "$0" dashboard -f -"#])
        .args([workspace_folder()?.join("kubectl-voltopo"), fixture("live/hetzner-cluster.yaml")])
        .in_terminal(80, 24)?;
    terminal.see("class-allows-driverless-nodes")?;
    terminal.press("f")?;
    terminal.see("there is no cluster to change")?;
    terminal.press("q")?;
    assert_eq!(terminal.finish()?, 0);
    assert!(terminal.is_restored());
    Ok(())
}

#[test]
fn what_cannot_be_shown_is_an_error_on_a_restored_terminal() -> Result<()> {
    let nowhere = format!("https://127.0.0.1:{}", free_port()?);
    let cases = [
        (["--demo", "-n", "shpo"], "did you mean shop?"),
        (["dashboard", "--server", &nowhere], &nowhere),
    ];
    for (arguments, complaint) in cases {
        let mut terminal = Program::plugin()?.args(arguments).in_terminal(200, 24)?;
        assert_eq!(terminal.finish()?, 2);
        assert!(terminal.is_restored());
        terminal.see(complaint)?;
    }
    Ok(())
}

#[test]
fn without_a_terminal_there_is_help_or_an_error() -> Result<()> {
    let bare = Program::plugin()?.run()?.expect_code(0)?;
    assert!(bare.stdout.contains("Usage: kubectl voltopo"), "{}", bare.stdout);
    let named = Program::plugin()?.args(["dashboard", "--demo"]).run()?.expect_code(2)?;
    assert!(named.stderr.contains("needs a terminal"), "{}", named.stderr);
    Ok(())
}

#[test]
fn files_without_budgets_show_no_node_as_safe_to_drain() -> Result<()> {
    let file = fixture("lifecycle/healthy-online-resize-under-way.yaml");
    let program = Program::plugin()?.args(["dashboard", "-f"]).arg(file);
    let mut terminal = program.in_terminal(160, 40)?;
    for (keys, shown) in [("", "1 Findings"), ("3", "PROVIDER"), ("d", "poddisruptionbudgets")] {
        terminal.press(keys)?;
        terminal.see(shown)?;
    }
    Ok(())
}
