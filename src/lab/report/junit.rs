//! A suite for each experiment, and a case for each check.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::by_experiment;
use crate::lab::harness::{CheckResult, Mode, Record, Trial};
use crate::ui::text::visible;

pub fn checks(record: &Record) -> Result<String> {
    let mut report = Report::new(match record.mode {
        Mode::Checks => "chapter31",
        Mode::Controls => "chapter31 controls",
    });
    report.add_test_suites(by_experiment(record).map(|trials| {
        let name = trials[0].experiment.name;
        let cases = trials
            .iter()
            .flat_map(|trial| trial.checks.iter().map(|check| case(trial, check)));
        let mut suite = TestSuite::new(name);
        suite
            .set_time(trials.iter().map(|trial| trial.elapsed).sum())
            .add_test_cases(cases);
        suite
    }));
    // quick-junit always puts `skipped` on `<testsuites>`, where Jenkins's schema refuses it.
    Ok(report.to_string()?.replacen(r#" skipped="0""#, "", 1))
}

fn case(trial: &Trial, check: &CheckResult) -> TestCase {
    let mut status = TestCaseStatus::success();
    if !check.passed {
        let CheckResult {
            expected, observed, ..
        } = check;
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status
            .set_message(visible(&format!(
                "expected {expected}, observed {observed}"
            )))
            .set_description(visible(&format!(
                "expected: {expected}\nobserved: {observed}"
            )));
    }
    let mut case = TestCase::new(check.label.as_str(), status);
    case.set_classname(trial.experiment.name);
    if let Some(control) = trial.control {
        let (change, observed) = (control.fails_when, visible(&check.observed));
        case.set_system_out(format!("control: {change}\nobserved: {observed}"));
    }
    case
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_an_experiment_observed_stays_text() {
        let check = CheckResult {
            label: "<label>".into(),
            passed: false,
            expected: "a & b".into(),
            observed: "task \"</failure>]]>'\0\x1b[31m\u{ffff}".into(),
        };
        let mut record = Record::default();
        record.add(vec![Trial {
            experiment: crate::lab::experiments::CHAPTER[0],
            checks: vec![check],
            end: Default::default(),
            control: None,
            has_pool_options: false,
            timeline: Default::default(),
            elapsed: Default::default(),
        }]);
        let xml = checks(&record).unwrap();
        let xml = roxmltree::Document::parse(&xml).unwrap();
        let failure = xml
            .descendants()
            .find(|node| node.has_tag_name("failure"))
            .unwrap();
        assert_eq!(
            failure.attribute("message").unwrap(),
            r#"expected a & b, observed task "</failure>]]>'\u{0}\u{1b}[31m\u{ffff}"#
        );
        assert_eq!(failure.parent().unwrap().attribute("name"), Some("<label>"));
    }
}
