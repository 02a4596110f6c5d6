//! Every command that reads a cluster, beside `check` on the same one.

use anyhow::Result;

use crate::measure::{Cost, figure, heading, plugin};

const COMMANDS: [&str; 16] = [
    "check -o sarif",
    "explain",
    "explain pod/app-0-0-0",
    "explain sc/gp3",
    "volumes",
    "nodes",
    "snapshot",
    "fix",
    "move pod/app-0-0-0 --to-zone eu-west-1b -o manifest",
    "move --from-node node-00000 -o manifest",
    "move --from-zone eu-west-1a -o json",
    "resize pvc/data-app-0-0-0 --size 30Gi -o json",
    "simulate drain node-00000",
    "simulate drain --zone eu-west-1a",
    "simulate retire --zone eu-west-1a",
    "simulate scale-down",
];

/// `source` is the flag that names the cluster.
pub fn each(source: &str, nodes: usize, is_live: bool) -> Result<()> {
    heading(format_args!(
        "Every command on {nodes} nodes, {}",
        if is_live { "live" } else { "from a file" }
    ))?;
    let run = |command: &str| {
        let words = command.split(' ').chain(["--grace=0s", source]);
        Cost::once(plugin()?.as_ref(), &Vec::from_iter(words))
    };
    let check = Cost::median((0..3).map(|_| run("check")))?;
    figure("check", &check)?;
    // On a live cluster these would go on to ask, and to have the server try each write.
    let asks = |command: &&str| command.ends_with("-o json") || *command == "fix";
    for command in COMMANDS.into_iter().filter(|it| !is_live || !asks(it)) {
        let cost = run(command)?;
        let name: String = command.chars().take(42).collect();
        figure(&name, format_args!("{cost}; {:.1} checks", cost.seconds / check.seconds))?;
    }
    Ok(())
}
