use std::env;

use voltopo_tests::Program;

use super::*;

const NAME: &str = "dashboard::tests::panicking::a_panic_anywhere_ends_it_on_a_restored_terminal";
/// Makes this test the dashboard, in a process of its own, and says where that is to panic.
const PLACE: &str = "VOLTOPO_TEST_PANIC";

#[tokio::test]
async fn a_panic_anywhere_ends_it_on_a_restored_terminal() {
    if let Ok(place) = env::var(PLACE) {
        return run_and_panic(&place).await;
    }
    for (place, last_words) in [("loop", "a fault"), ("background", "because of the panic above")] {
        let program = Program::at(env::current_exe().unwrap()).unwrap().env(PLACE, place);
        let mut terminal =
            program.args([NAME, "--exact", "--nocapture"]).in_terminal(120, 40).unwrap();
        assert_ne!(terminal.finish().unwrap(), 0, "{place}");
        assert!(terminal.is_restored(), "{place}");
        terminal.see("a fault").unwrap();
        terminal.see(last_words).unwrap();
    }
}

async fn run_and_panic(place: &str) {
    let session = User::start(false, |_| ()).await.session;
    // This is called while the screen is taken.
    let fault = |_: &Snapshot| {
        assert!(place != "loop", "a fault");
        // Once all is drawn, no other event wakes the loop.
        tokio::spawn(async {
            tokio::time::sleep(Duration::from_millis(300)).await;
            panic!("a fault");
        });
        Ok(None)
    };
    session.run(fault).await.unwrap();
}
