//! Each finding's file opens with an example and a fix. They must be true.

use std::fs;

use spring_reader::Inspection;
use spring_reader::input::Input;

fn is_found(id: &str, properties: &str) -> bool {
    let input = Input {
        name: "a.properties".into(),
        text: properties.replace("//! ", ""),
    };
    let inspection = Inspection::of(&[input], &[], Default::default()).unwrap();
    inspection.findings.iter().any(|finding| finding.id == id)
}

#[test]
fn each_example_gets_its_finding_and_each_fix_clears_it() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/findings")).unwrap() {
        let path = entry.unwrap().path();
        let id = path
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .replace('_', "-");
        if id == "mod" {
            continue;
        }
        let source = fs::read_to_string(&path).unwrap();
        let blocks = source.split("```properties").skip(1);
        let blocks = Vec::from_iter(blocks.map(|rest| rest.split_once("```").unwrap().0));
        let [example, fix] = blocks[..] else {
            panic!("{id} needs one example and one fix");
        };
        assert!(is_found(&id, example), "{id} is not found in its example");
        assert!(!is_found(&id, fix), "{id} is still found after its fix");
    }
}
