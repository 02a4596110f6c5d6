use voltopo::objects::{Kind, Ref};

use super::*;
use crate::dashboard::app::Freshness;

#[tokio::test]
async fn a_safe_fix_takes_its_own_key_and_clears_the_finding() {
    let mut user = User::of_example().await;
    // A key that was pressed before the plan showed is no answer to it.
    user.press("jjfy").see("Apply this").await;
    user.input(Input::Paste("y".to_owned()));
    assert!(!user.press("\rf").session.app.is_applying());

    user.press("y").see("✓ Fixed.").await;
    let screen = user.press("\r").see("✗ 4 errors").await;
    assert!(!screen.contains("✗ selected-node-lacks-driver"), "{screen}");
}

#[tokio::test]
async fn a_disruptive_fix_takes_a_whole_word() {
    let mut user = User::of_example().await;
    user.press("/immediate\rf").see("DISRUPTIVE").await;
    assert!(!user.press("y\r").session.app.is_applying());
    assert!(!user.screen().contains("erases") && user.press("w").screen().contains("erases"));
    assert!(!user.press("\x7fes").session.app.is_applying());
    user.press("\r").see("✓ Fixed.").await;
}

#[tokio::test]
async fn read_only_shows_the_plan_and_applies_nothing() {
    let mut user = User::start(true, |_| ()).await;
    user.see("✗ 5 errors").await;
    let screen = user.press("jjf").see("--readonly").await;
    assert!(screen.contains("+ allowedTopologies"), "{screen}");
    assert!(!user.press("y").session.app.is_applying());
}

#[tokio::test]
async fn what_is_stale_or_out_of_sight_cannot_be_agreed_to() {
    let mut user = User::of_example().await;
    user.press("jjf").see("Apply this").await;
    user.session.app.resize(Size::new(20, 5));
    assert!(!user.press("y").session.app.is_applying());
    user.session.app.resize(SMALL);
    user.session
        .handle(Event::Freshness(Freshness::Stale { age: "9s".into(), reason: "gone".into() }));
    assert!(!user.press("y").session.app.is_applying());
}

#[tokio::test]
async fn a_manual_fix_shows_its_steps_and_offers_nothing() {
    let mut user = User::of_example().await;
    user.press("/excluded\rf").see("by hand, with the steps").await;
    assert!(!user.press("y").session.app.is_applying());
}

#[tokio::test]
async fn a_move_takes_a_whole_word_and_clears_the_finding() {
    let mut user = User::of_example().await;
    let places = user.press("/excluded\rm").see("✓ fsn1-dc14").await;
    assert!(places.contains("- nbg1-dc3") && places.contains("anti-affinity"), "{places}");
    assert!(user.press("nbg\r").session.app.dialog().is_none());
    let screen = user.press("\x7f\x7f\x7f\r").see("DISRUPTIVE").await;
    assert!(screen.contains("old disk is kept until"), "{screen}");
    assert!(!user.press("y\r").session.app.is_applying());
    user.press("es\r").see("✓ Moved.").await;
    user.press("\r").see("✗ 4 errors").await;
}

#[tokio::test]
async fn a_healthy_local_volume_is_offered_nodes_and_read_only_moves_none() {
    let mut user = User::start(true, |_| ()).await;
    user.see("✗ 5 errors").await;
    let places = user.press("4/index-0\rm").see("✓ nbg1-b").await;
    assert!(places.contains("- fsn1-c") && places.contains("- robot-1"), "{places}");
    let plan = user.press("nbg1-b\r").see("--readonly").await;
    assert!(plan.contains("to nbg1-b"), "{plan}");
    assert!(!user.press("yes\r").session.app.is_applying());
}

#[tokio::test]
async fn a_size_needs_a_unit_and_then_has_a_plan() {
    let mut user = User::of_example().await;
    let screen = user.press("4/kafka-1\rr80\r").see("such as 200Gi").await;
    assert!(user.session.app.dialog().is_none(), "{screen}");
    user.press("Gi\r").see("grow it to 80Gi in place").await;
    user.press("y").see("✓ Fixed.").await;
    user.press("\r").see("80Gi").await;
}

#[tokio::test]
async fn on_a_workloads_page_the_keys_act_on_the_claim_under_the_cursor() {
    let mut user = User::of_example().await;
    let set = Ref::new(Kind::StatefulSet, &"stream".into(), &"kafka".into());
    user.session.handle(Event::Open(set));
    user.see("pod/kafka-0").await;
    user.press("jr").see("Type a size").await;
}

#[tokio::test]
async fn quitting_during_a_fix_takes_a_second_key() {
    let mut user = User::of_example().await;
    user.press("jjf").see("Apply this").await;
    assert!(user.press("yq").screen().contains("A fix is under way") && !user.has_quit);
    assert!(user.press("q").has_quit);
}
