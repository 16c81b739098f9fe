//! Each rule has an example and a fix. They must be true.

use spring_reader::input::Input;
use spring_reader::{Code, Inspection, RULES};

fn is_found(id: &str, code: Code) -> bool {
    let Code::Properties(text) = code else {
        unimplemented!()
    };
    let input = Input {
        name: "a.properties".into(),
        text: text.into(),
    };
    let inspection = Inspection::of(&[input], &[], Default::default()).unwrap();
    inspection
        .findings
        .iter()
        .any(|finding| finding.rule.id == id)
}

#[test]
fn each_example_gets_its_finding_and_each_fix_clears_it() {
    for rule in RULES {
        let id = rule.id;
        assert!(
            is_found(id, rule.example),
            "{id} is not found in its example"
        );
        assert!(
            !is_found(id, rule.fixed),
            "{id} is still found after its fix"
        );
    }
}
