//! Results as JUnit XML: a test case for each finding and each gap.

use std::io::{self, Write};

use itertools::Itertools;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::results::{Entry, Gate, Results};

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Passed,
    Failed,
    Skipped,
}

/// What fails the gate fails here. Other findings pass, and other gaps are skipped.
pub fn write(out: &mut impl Write, results: &Results, gate: Gate) -> io::Result<()> {
    let unless = |fails, otherwise| if fails { Verdict::Failed } else { otherwise };
    let found =
        results.found.iter().map(|it| (it, unless(gate.fails_on(it.severity), Verdict::Passed)));
    let gaps = results
        .not_checked
        .iter()
        .map(|it| (it, unless(gate.fails_on_gap(it.severity), Verdict::Skipped)));
    let cases = found.chain(gaps).collect_vec();
    let count = |wanted| cases.iter().filter(|(_, verdict)| *verdict == wanted).count();
    let [tests, failures, skipped] =
        [cases.len().max(1), count(Verdict::Failed), count(Verdict::Skipped)]
            .map(|count| count.to_string());
    let totals = [("name", "voltopo"), ("tests", &tests), ("failures", &failures), ("errors", "0")];

    let mut xml = Writer::new_with_indent(&mut *out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals);
        suite.with_attribute(("skipped", &*skipped)).write_inner_content(|xml| {
            // Pipelines take a report without any case for a broken one.
            if cases.is_empty() {
                let names = [("classname", results.command), ("name", "no problems")];
                xml.create_element("testcase").with_attributes(names).write_empty()?;
            }
            cases.iter().try_for_each(|(entry, verdict)| case(xml, entry, *verdict))
        })?;
        Ok(())
    })?;
    writeln!(out)
}

fn case(xml: &mut Writer<impl Write>, entry: &Entry, verdict: Verdict) -> io::Result<()> {
    let place = entry.place.iter().flat_map(|place| {
        let path = voltopo::printable(&place.path.to_string_lossy()).into_owned();
        [("file", path), ("line", place.line.to_string())]
    });
    let (place, severity) = (place.collect_vec(), entry.severity.to_string());
    let details = BytesText::new(&entry.details);
    xml.create_element("testcase")
        .with_attributes([("classname", entry.rule), ("name", &entry.subject)])
        .with_attributes(place.iter().map(|(name, value)| (*name, value.as_str())))
        .write_inner_content(|xml| {
            let message = ("message", entry.message);
            match verdict {
                Verdict::Passed => xml.create_element("system-out").write_text_content(details),
                Verdict::Failed => (xml.create_element("failure"))
                    .with_attributes([("type", &*severity), message])
                    .write_text_content(details),
                Verdict::Skipped => {
                    xml.create_element("skipped").with_attribute(message).write_empty()
                }
            }
            .map(drop)
        })
        .map(drop)
}
