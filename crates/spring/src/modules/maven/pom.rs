//! One `pom.xml`, as it is written.

use anyhow::Result;
use roxmltree::{Document, Node};

use crate::modules::COMPONENT;

/// What one file says, with its profiles that are active by default merged in.
#[derive(Default)]
pub struct Pom {
    pub dir: String,
    pub group: String,
    pub artifact: String,
    pub parent: Option<Artifact>,
    pub parent_path: String,
    pub is_aggregator: bool,
    /// Those of every profile.
    pub modules: Vec<String>,
    /// The later of two with one name wins.
    pub properties: Vec<(String, String)>,
    pub dependencies: Vec<Artifact>,
    pub managed: Vec<Artifact>,
    pub resource_dirs: Vec<String>,
    /// The compiler plugin's `release` or `target`.
    pub java: Option<String>,
    pub opens_kotlin_classes: bool,
}

/// A `<dependency>` or a `<parent>`. What it does not state is empty.
#[derive(Clone, Default)]
pub struct Artifact {
    pub group: String,
    pub name: String,
    pub version: String,
    pub scope: String,
    pub is_optional: bool,
    pub is_test_jar: bool,
    pub exclusions: Vec<(String, String)>,
}

impl Pom {
    pub fn parse(xml: &str) -> Result<Self> {
        let document = Document::parse(xml.trim_start())?;
        let project = document.root_element();
        let parent = select(project, "parent")
            .first()
            .map(|&node| artifact(node));
        let inherited = parent.clone().unwrap_or_default();
        let mut pom = Self {
            group: text(project, "groupId").unwrap_or(inherited.group.clone()),
            artifact: text(project, "artifactId").unwrap_or_default(),
            parent,
            parent_path: text(project, "parent/relativePath").unwrap_or("..".into()),
            is_aggregator: text(project, "packaging").as_deref() == Some("pom"),
            ..Self::default()
        };
        let coordinates = [
            ("groupId", pom.group.clone()),
            ("artifactId", pom.artifact.clone()),
            (
                "version",
                text(project, "version").unwrap_or(inherited.version.clone()),
            ),
            (
                "name",
                text(project, "name").unwrap_or(pom.artifact.clone()),
            ),
            ("parent.groupId", inherited.group),
            ("parent.artifactId", inherited.name),
            ("parent.version", inherited.version),
        ];
        let description = text(project, "description").map(|text| ("description", text));
        for (name, value) in coordinates.into_iter().chain(description) {
            pom.properties
                .push((format!("project.{name}"), value.clone()));
            if name.starts_with("parent.") {
                pom.properties.push((name.into(), value));
            }
        }
        for section in [project]
            .into_iter()
            .chain(select(project, "profiles/profile"))
        {
            pom.modules
                .extend(select(section, "modules/module").into_iter().map(content));
            if section == project
                || text(section, "activation/activeByDefault").as_deref() == Some("true")
            {
                pom.add(section);
            }
        }
        Ok(pom)
    }

    /// Adds the project's own content, or a profile's.
    fn add(&mut self, section: Node) {
        let all = |path| select(section, path).into_iter();
        self.properties
            .extend(all("properties/*").map(|node| (node.tag_name().name().into(), content(node))));
        self.dependencies
            .extend(all("dependencies/dependency").map(artifact));
        self.managed
            .extend(all("dependencyManagement/dependencies/dependency").map(artifact));
        self.resource_dirs
            .extend(all("build/resources/resource/directory").map(content));
        for plugin in
            all("build/pluginManagement/plugins/plugin").chain(all("build/plugins/plugin"))
        {
            match text(plugin, "artifactId").as_deref() {
                Some("maven-compiler-plugin") => {
                    let setting = |name| text(plugin, name);
                    self.java = setting("configuration/release")
                        .or(setting("configuration/target"))
                        .or(self.java.take());
                }
                Some("kotlin-maven-plugin") => {
                    self.opens_kotlin_classes |= plugin
                        .descendants()
                        .filter(|node| {
                            matches!(node.tag_name().name(), "compilerPlugins" | "pluginOptions")
                        })
                        .flat_map(|node| select(node, "*"))
                        .map(content)
                        .any(|text| {
                            text == "spring"
                                || text.strip_prefix("all-open:annotation=") == Some(COMPONENT)
                        });
                }
                _ => {}
            }
        }
    }
}

fn artifact(node: Node) -> Artifact {
    let field = |node, name| text(node, name).unwrap_or_default();
    Artifact {
        group: field(node, "groupId"),
        name: field(node, "artifactId"),
        version: field(node, "version"),
        scope: field(node, "scope"),
        is_optional: field(node, "optional") == "true",
        is_test_jar: field(node, "type") == "test-jar" || field(node, "classifier") == "tests",
        exclusions: select(node, "exclusions/exclusion")
            .into_iter()
            .map(|node| (field(node, "groupId"), field(node, "artifactId")))
            .collect(),
    }
}

/// The elements at a path such as `modules/module`, in which `*` is any name.
fn select<'a, 'x>(node: Node<'a, 'x>, path: &str) -> Vec<Node<'a, 'x>> {
    path.split('/').fold(vec![node], |nodes, name| {
        let children = nodes
            .iter()
            .flat_map(Node::children)
            .filter(Node::is_element);
        children
            .filter(|child| name == "*" || child.tag_name().name() == name)
            .collect()
    })
}

fn text(node: Node, path: &str) -> Option<String> {
    select(node, path).first().copied().map(content)
}

/// An element's text, which comments may interrupt.
fn content(node: Node) -> String {
    let pieces = node
        .children()
        .filter(Node::is_text)
        .filter_map(|node| node.text());
    pieces.collect::<String>().trim().into()
}
