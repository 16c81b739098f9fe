//! The parts of an experiment's Java class that users are shown.

/// One experiment in Java.
pub struct JavaClass {
    /// The experiment's name.
    pub name: &'static str,
    /// Its path in the repository.
    pub file: &'static str,
    pub(super) source: &'static str,
}

impl JavaClass {
    /// The class, without its package, imports and Javadoc comment.
    pub fn code(&self) -> &'static str {
        let start = self.source.find("\npublic ").unwrap_or_default();
        self.source[start..].trim()
    }

    /// The code between each `// fix` and its `// end of fix`. It is empty if there is no fix.
    pub fn fix(&self) -> String {
        let mut regions = Vec::new();
        let mut lines = self.source.lines();
        while lines.any(|line| line.trim() == "// fix") {
            let region = (lines.by_ref()).take_while(|line| line.trim() != "// end of fix");
            regions.push(textwrap::dedent(&Vec::from_iter(region).join("\n")));
        }
        regions.join("\n\n")
    }

    /// What the Javadoc comment says before its first `<p>`.
    pub fn claim(&self) -> String {
        self.javadoc().into_iter().next().unwrap_or_default()
    }

    /// The rest of the Javadoc comment.
    pub fn why(&self) -> String {
        self.javadoc().get(1..).unwrap_or_default().join(" ")
    }

    /// The paragraphs of the class's Javadoc comment, with code in backticks.
    fn javadoc(&self) -> Vec<String> {
        let comment = self.source.split_once("\n/**");
        let Some((comment, _)) = comment.and_then(|(_, rest)| rest.split_once("*/")) else {
            return Vec::new();
        };
        let lines = comment
            .lines()
            .map(|line| line.trim_start_matches([' ', '*']));
        let text = with_backticks(&Vec::from_iter(lines).join(" "));
        Vec::from_iter(text.split("<p>").map(|paragraph| paragraph.trim().into()))
    }
}

/// Turns each `{@code x}` into `` `x` ``.
fn with_backticks(text: &str) -> String {
    let mut parts = text.split("{@code ");
    let mut plain = String::from(parts.next().unwrap_or_default());
    for part in parts {
        // The code may have braces of its own.
        let mut depth = 1;
        let end = part.find(|character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            depth == 0
        });
        let (code, rest) = end.map_or((part, ""), |end| (&part[..end], &part[end + 1..]));
        plain += &format!("`{code}`{rest}");
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLASS: JavaClass = JavaClass {
        name: "sample",
        file: "Sample.java",
        source: "package a;

import b.C;

/**
 * A {@code final} method is
 * not proxied.
 *
 * <p>Nor is {@code () -> {}} here.
 */
public class Sample {
    // fix
    void one() {
        two();
    }
    // end of fix
    /** Not the claim. */
    void between() {
        // fix
        three();
        // end of fix
    }
}
",
    };

    #[test]
    fn the_javadoc_gives_the_claim_and_the_reason() {
        assert_eq!(CLASS.claim(), "A `final` method is not proxied.");
        assert_eq!(CLASS.why(), "Nor is `() -> {}` here.");
        assert!(CLASS.code().starts_with("public class Sample {\n"));
    }

    #[test]
    fn the_fix_is_every_marked_region() {
        assert_eq!(CLASS.fix(), "void one() {\n    two();\n}\n\nthree();");
    }
}
