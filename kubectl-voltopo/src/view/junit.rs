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

/// A suite for each cluster.
pub fn write(out: &mut impl Write, all: &[Results], gate: Gate) -> io::Result<()> {
    let suites = all.iter().map(|results| (results, cases(results, gate))).collect_vec();
    let tests: usize = suites.iter().map(|(_, cases)| cases.len().max(1)).sum();
    let failures: usize = suites.iter().map(|(_, cases)| count(cases, Verdict::Failed)).sum();
    let (tests, failures) = (tests.to_string(), failures.to_string());

    let mut xml = Writer::new_with_indent(&mut *out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites")
        .with_attributes(totals("voltopo", &tests, &failures))
        .write_inner_content(|xml| {
            suites.iter().try_for_each(|(results, cases)| suite(xml, results, cases))
        })?;
    writeln!(out)
}

/// What fails the gate fails here. Other findings pass, and other gaps are skipped.
fn cases<'r>(results: &'r Results, gate: Gate) -> Vec<(&'r Entry<'r>, Verdict)> {
    let unless = |fails, otherwise| if fails { Verdict::Failed } else { otherwise };
    let found =
        results.found.iter().map(|it| (it, unless(gate.fails_on(it.severity), Verdict::Passed)));
    let gaps = results
        .not_checked
        .iter()
        .map(|it| (it, unless(gate.fails_on_gap(it.severity), Verdict::Skipped)));
    found.chain(gaps).collect()
}

fn count(cases: &[(&Entry, Verdict)], wanted: Verdict) -> usize {
    cases.iter().filter(|(_, verdict)| *verdict == wanted).count()
}

fn totals<'t>(name: &'t str, tests: &'t str, failures: &'t str) -> [(&'t str, &'t str); 4] {
    [("name", name), ("tests", tests), ("failures", failures), ("errors", "0")]
}

fn suite(
    xml: &mut Writer<impl Write>,
    results: &Results,
    cases: &[(&Entry, Verdict)],
) -> io::Result<()> {
    let [tests, failures, skipped] =
        [cases.len().max(1), count(cases, Verdict::Failed), count(cases, Verdict::Skipped)]
            .map(|count| count.to_string());
    let name = results.context.map_or("voltopo", |context| context.as_str());
    let suite = xml.create_element("testsuite").with_attributes(totals(name, &tests, &failures));
    suite
        .with_attribute(("skipped", &*skipped))
        .write_inner_content(|xml| {
            // Pipelines take a report without any case for a broken one.
            if cases.is_empty() {
                let names = [("classname", results.command), ("name", "no problems")];
                xml.create_element("testcase").with_attributes(names).write_empty()?;
            }
            cases.iter().try_for_each(|(entry, verdict)| case(xml, entry, *verdict))
        })
        .map(drop)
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
