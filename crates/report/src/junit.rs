//! JUnit XML: a suite for each model, and a case for each result.

use std::collections::HashMap;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::document::plain;
use crate::{Document, Entry, Grade, Part};

fn case(entry: &Entry, name: String) -> TestCase {
    let mut status = match entry.grade {
        Grade::Broken => TestCaseStatus::non_success(NonSuccessKind::Error),
        Grade::Failed | Grade::Warning => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Grade::Undecided => TestCaseStatus::skipped(),
        _ => TestCaseStatus::success(),
    };
    let details = entry.place.iter().map(|place| format!("{place}\n")).collect::<String>() + &plain(&entry.details);
    status.set_message(entry.message());
    // The usual schema gives `skipped` a message and nothing else.
    if entry.grade <= Grade::Warning {
        status.set_type(entry.verdict.as_str()).set_description(details.as_str());
    }
    let mut case = TestCase::new(name, status);
    if matches!(entry.grade, Grade::Computed | Grade::Note) {
        case.set_system_out(format!("{}: {}\n{details}", entry.verdict, entry.message()));
    }
    case.time = entry.seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    case
}

fn suite(part: &Part) -> TestSuite {
    let (mut suite, mut counts) = (TestSuite::new(part.name.as_str()), HashMap::new());
    for entry in part.entries.iter().filter(|entry| entry.grade != Grade::Overview) {
        // Viewers take cases of one name for one case.
        let name = match counts.entry(&entry.name).and_modify(|count| *count += 1).or_insert(1) {
            1 => entry.name.clone(),
            count => format!("{} {count}", entry.name),
        };
        let mut case = case(entry, name);
        case.set_classname(part.name.as_str());
        suite.add_test_case(case);
    }
    suite
}

impl Document {
    pub fn junit(&self) -> String {
        let mut report = Report::new("kripke");
        let xml = report.add_test_suites(self.parts.iter().map(suite)).to_string().expect("a string can be written");
        // Jenkins's schema lets only a suite count its skipped cases, and XML cannot hold those two characters.
        xml.replacen(&format!(r#" skipped="{}""#, report.skipped), "", 1).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
    }
}
