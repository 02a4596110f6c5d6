//! `explain` as text.

use std::io::{self, Write};

use voltopo::explain::{Explanation, Link, NodeGroup};
use voltopo::{Gap, words};

use super::Page;
use super::style::{self, Paint};

impl Page<'_> {
    pub fn explanations(
        &mut self,
        explanations: &[Explanation],
        not_checked: &[Gap],
    ) -> io::Result<()> {
        explanations.iter().try_for_each(|explanation| self.explanation(explanation))?;
        self.not_checked(not_checked)?;
        if explanations.is_empty() {
            let among = if not_checked.is_empty() { "" } else { " among those that could be read" };
            writeln!(
                self.out,
                "No pod is waiting{among}. Name an object to explain, such as pod/NAME or pvc/NAME."
            )?;
        }
        Ok(())
    }

    fn explanation(&mut self, explanation: &Explanation) -> io::Result<()> {
        writeln!(self.out, "{}", explanation.object.paint(style::STRONG))?;
        self.out.hanging("  ", 2, &explanation.verdict)?;
        let namespace = &explanation.object.namespace;
        let link = |Link { depth, object, detail }: &Link| {
            let branch = depth
                .checked_sub(1)
                .map(|above| format!("{}└ ", "  ".repeat(above)))
                .unwrap_or_default();
            let name =
                if object.namespace == *namespace { object.short() } else { object.to_string() };
            format!("{branch}{}  {detail}", name.paint(style::STRONG))
        };
        self.field("chain", explanation.chain.iter().map(link))?;
        self.field("nodes", explanation.nodes.iter().map(group))?;
        self.field("unblock", &explanation.unblock)?;
        self.field(
            "said",
            explanation.placement.iter().filter_map(|pod| pod.scheduler_message.as_ref()),
        )?;
        writeln!(self.out)?;
        explanation.findings.iter().try_for_each(|finding| self.finding(finding))
    }
}

fn group(NodeGroup { usable, reason, nodes }: &NodeGroup) -> String {
    let (mark, style) = if *usable { ("✓", style::GOOD) } else { ("✗", style::ERROR) };
    format!("{} {}: {reason}", mark.paint(style), words::listed(nodes))
}
