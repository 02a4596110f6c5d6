use voltopo::Gap;
use voltopo::objects::{Kind, Objects};

use super::*;
use crate::dashboard::app::Freshness;

/// Each screen: its name, the keys that lead there, and a text that shows it to be complete.
const SCREENS: [(&str, &str, &str); 13] = [
    ("findings", "jj", "Waiting on robot-1"),
    ("topology", "2l", "pinned"),
    ("places", "4/kafka-0\rm", "a stop lasts"),
    ("sizes", "4/kafka-1\rr", "grows in place"),
    ("nodes", "3", "╭ node/"),
    ("volumes", "4", "╭ pvc/data-redis-0"),
    ("classes", "5", "╭ storageclass/"),
    ("explanation", "jj\r", "chain"),
    ("drain", "3/robot\rd", "stranded"),
    ("fix", "jjf", "Apply this"),
    ("disruptive-fix", "/immediate\rf", "type yes"),
    ("namespaces", "n", "monitoring"),
    ("help", "?", "Keys"),
];

#[tokio::test]
async fn every_screen_at_two_sizes() {
    for (name, keys, complete) in SCREENS {
        let mut user = User::of_example().await;
        user.press(keys).see(complete).await;
        let screens = [SMALL, LARGE].map(|size| {
            user.session.app.resize(size);
            user.screen()
        });
        insta::assert_snapshot!(name, screens.join("\n\n"));
    }
}

#[tokio::test]
async fn no_size_and_no_key_panics() {
    let mut dice = fastrand::Rng::with_seed(6);
    let keys: Vec<char> = "12345jjkhlgGJK/snSdfmr?é\t\r\r\x1b\x1b".chars().collect();
    for (_, path, complete) in SCREENS {
        let mut user = User::of_example().await;
        user.press(path).see(complete).await;
        for (width, height) in
            [0, 1, 39, 40, 41, 63].into_iter().cartesian_product([0, 1, 9, 10, 11, 17])
        {
            user.session.app.resize(Size::new(width, height));
            assert_eq!(user.screen().contains("✗ 5 errors"), width >= 40 && height >= 10);
        }
        for _ in 0..40 {
            user.session.app.resize(Size::new(dice.u16(40..100), dice.u16(10..30)));
            assert!(
                user.press(&dice.choice(&keys).unwrap().to_string()).screen().contains("voltopo")
            );
        }
    }
}

#[tokio::test]
async fn loading_and_stale_data_explain_themselves() {
    let mut user = User::start(false, |_| ()).await;
    let loading = Freshness::Loading("Reading the cluster: 3 of 20 kinds".to_owned());
    user.session.handle(Event::Freshness(loading));
    let loading = user.screen();
    user.see("✗ 5 errors").await;
    let (age, reason) = ("40s".to_owned(), "the connection was refused".to_owned());
    user.session.handle(Event::Freshness(Freshness::Stale { age, reason }));
    insta::assert_snapshot!("loading-and-stale", [loading, user.screen()].join("\n\n"));
}

#[tokio::test]
async fn an_empty_cluster_says_so_in_every_view() {
    let mut user = User::start(false, |snapshot| snapshot.objects = Objects::default()).await;
    for (key, text) in [
        ("1", "No problems"),
        ("2", "no nodes"),
        ("3", "no nodes"),
        ("4", "no claims"),
        ("5", "no storage classes"),
    ] {
        user.press(key).see(text).await;
    }
}

#[tokio::test]
async fn forbidden_nodes_are_neither_absent_nor_healthy() {
    let mut user = User::start(false, |snapshot| {
        snapshot.objects.replace_kind(Kind::Node, &Objects::default());
        snapshot.gaps.push(Gap::of_kind(Kind::Node, "forbidden to this user"));
    })
    .await;
    let findings = user.see("not checked").await;
    assert!(!findings.contains("No problems") && findings.contains("agent ?"), "{findings}");
    for key in ["2", "3", "4", "5"] {
        let screen = user.press(key).screen();
        assert!(screen.contains("Not checked, nodes: forbidden to this user"), "{screen}");
        assert!(["no nodes", "stranded", "0/0"].iter().all(|it| !screen.contains(it)), "{screen}");
    }
}
