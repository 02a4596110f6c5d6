use crossterm::event::{KeyModifiers, MouseEvent, MouseEventKind};
use voltopo::objects::{Kind, Ref};

use super::*;

#[tokio::test]
async fn the_selection_stays_on_its_object_while_rows_come_and_go() {
    let mut user = User::of_example().await;
    user.press("4G");
    let last = user.session.app.list().chosen().unwrap().subject.clone();
    let mut fewer = User::start(false, |snapshot| {
        snapshot.objects.remove(&Ref::new(
            Kind::PersistentVolumeClaim,
            &"shop".into(),
            &"data-postgres-1".into(),
        ));
    })
    .await;
    let board = fewer.session.next().await.unwrap();
    assert!(matches!(board, Event::Board(_)));

    user.press("k");
    let before = user.selected();
    user.session.handle(board);
    assert!(!user.screen().contains("shop/data-postgres-1"));
    assert_eq!(user.selected().split_whitespace().nth(1), before.split_whitespace().nth(1));
    assert_eq!(user.press("j").session.app.list().chosen().unwrap().subject, last);
}

#[tokio::test]
async fn enter_follows_the_chain_and_escape_retraces_it() {
    let mut user = User::of_example().await;
    user.press("4/postgres-0\r\r").see("‹ Volumes").await;
    user.see("chain").await;
    assert!(user.selected().contains("pod/postgres-0"), "{}", user.screen());
    user.press("j\r").see("╭ pv/pvc-4f1c9a").await;
    user.press("\x1b");
    assert!(user.selected().contains("pv/pvc-4f1c9a"), "{}", user.screen());
    assert!(user.press("\x1b").selected().contains("shop/data-postgres-0"));
}

#[tokio::test]
async fn filters_by_words_and_sorts_by_columns() {
    let mut user = User::of_example().await;
    let names = |user: &User| {
        user.session
            .app
            .list()
            .rows()
            .filter_map(|row| row.cells.first())
            .map(|it| &it.text)
            .join(" ")
    };
    assert_eq!(names(user.press("4/QUEUE !nats-0")), "queue/data-nats-1");

    assert!(user.press(" qq").screen().contains("Nothing matches") && !user.has_quit);
    assert_eq!(names(user.press("\x1b3sS")), "robot-1 nbg1-b nbg1-a fsn1-c fsn1-b fsn1-a");
    assert_eq!(names(user.press("2/nbg1-dc3\r")), "nodes disks queue/nats");
}

#[tokio::test]
async fn the_picker_narrows_every_view_to_a_namespace() {
    let mut user = User::of_example().await;
    let screen = user.press("nque\r").see("✗ 1 error ").await;
    assert!(screen.contains("-n queue"), "{screen}");
    assert_eq!(user.press("4").session.app.list().rows().len(), 2);
    user.press("nall\r").see("✗ 5 errors").await;
}

#[tokio::test]
async fn the_wheel_moves_the_selection() {
    let mut user = User::of_example().await;
    let (kind, modifiers) = (MouseEventKind::ScrollDown, KeyModifiers::NONE);
    user.input(Input::Mouse(MouseEvent { kind, column: 5, row: 5, modifiers }));
    assert_eq!(user.session.app.list().cursor, 1);
}

#[tokio::test]
async fn one_key_drains_a_zone_or_a_node() {
    let mut user = User::of_example().await;
    let zone = user.press("2lld").see("drain nbg1-dc3").await;
    assert!(zone.contains("1 pod stranded") && zone.contains("pod/nats-0"), "{zone}");
    user.press("3/nbg1-b\rd").see("safe to drain").await;
    assert!(user.press("5d").screen().contains("Select a node or a zone"));
}
