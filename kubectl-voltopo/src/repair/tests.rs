use clap::Parser;
use voltopo::repair::{Agenda, Selection, Terms};

use super::*;
use crate::source::{Source, SourceArgs};

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    source: SourceArgs,
}

#[tokio::test]
async fn the_example_heals_on_another_task_and_then_has_nothing_left_to_fix() {
    let source = Source::open(&Flags::parse_from(["", "--demo"]).source).await.unwrap();
    let snapshot = source.read(None).await.unwrap();
    let terms = Terms { disruptive: true, ..Terms::default() };
    let plan = |snapshot| Agenda::plan(snapshot, &Selection::default(), &terms);
    let agenda = plan(&snapshot);
    let freed: Vec<_> =
        agenda.proposals.iter().flat_map(|it| it.expectation.pods.clone()).collect();
    assert!(!freed.is_empty());

    let fixer = Fixer::demo(snapshot.clone());
    let task = (fixer.clone(), agenda.proposals, terms.clone());
    let receipt = tokio::spawn(async move { task.0.apply(&task.1, &task.2, drop).await });
    let receipt = receipt.await.unwrap();
    assert!(receipt.outcomes.iter().all(|it| it.verdict == Verdict::Fixed), "{receipt:#?}");

    let healed = fixer.snapshot().await.unwrap();
    for name in freed {
        let pod = healed.objects.pods.get(&name.namespace, &name.name).unwrap();
        let claim = |name| healed.objects.claims.get(&pod.metadata.namespace, &name).unwrap();
        assert!(pod.is_ready() && pod.claim_names().all(|name| claim(name).is_bound()), "{name}");
    }
    let rest = plan(&healed);
    let left = |withheld: &[voltopo::repair::Withheld]| -> Vec<_> {
        withheld.iter().map(|it| (it.finding.rule, it.finding.object.clone())).collect()
    };
    assert_eq!((rest.proposals, left(&rest.withheld)), (Vec::new(), left(&agenda.withheld)));
}
