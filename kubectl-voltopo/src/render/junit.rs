//! `check` as JUnit XML: a test case for each finding and each gap.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use voltopo::analysis::{Finding, Report, Severity};

use super::plain;
use crate::source::Flags;

/// Findings of severity `least` and above fail, the others pass, and gaps are skipped.
pub fn write(
    out: &mut impl Write,
    report: &Report,
    least: Option<Severity>,
    flags: &Flags,
) -> io::Result<()> {
    let Report { findings, not_checked, .. } = report;
    let fails = |finding: &Finding| least.is_some_and(|least| finding.severity >= least);
    let cases = findings.len() + not_checked.len();
    let [tests, failures, skipped] =
        [cases.max(1), findings.iter().filter(|it| fails(it)).count(), not_checked.len()]
            .map(|count| count.to_string());
    let totals = [("name", "voltopo"), ("tests", &tests), ("failures", &failures), ("errors", "0")];

    let mut xml = Writer::new_with_indent(&mut *out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals);
        suite.with_attribute(("skipped", &*skipped)).write_inner_content(|xml| {
            findings.iter().try_for_each(|it| finding(xml, it, fails(it), flags))?;
            for gap in not_checked {
                let subject = plain::subject(gap).unwrap_or_else(|| gap.reason.to_string());
                case(xml, "not-checked", &subject).write_inner_content(|xml| {
                    let skipped = xml.create_element("skipped");
                    skipped.with_attribute(("message", gap.reason.as_str())).write_empty().map(drop)
                })?;
            }
            // Pipelines take a report without any case for a broken one.
            if cases == 0 {
                case(xml, "check", "no problems").write_empty()?;
            }
            Ok(())
        })?;
        Ok(())
    })?;
    writeln!(out)
}

fn finding(
    xml: &mut Writer<impl Write>,
    finding: &Finding,
    fails: bool,
    flags: &Flags,
) -> io::Result<()> {
    let (severity, details) = (finding.severity.to_string(), plain::details(finding, flags));
    case(xml, finding.rule, &finding.object.to_string()).write_inner_content(|xml| {
        let element = match fails {
            true => (xml.create_element("failure"))
                .with_attributes([("type", &*severity), ("message", &*finding.message)]),
            false => xml.create_element("system-out"),
        };
        element.write_text_content(BytesText::new(&details)).map(drop)
    })?;
    Ok(())
}

fn case<'x, W>(xml: &'x mut Writer<W>, class: &str, name: &str) -> quick_xml::ElementWriter<'x, W> {
    xml.create_element("testcase").with_attributes([("classname", class), ("name", name)])
}
