//! A node of a YAML tree. A clone shares its children, so an alias costs no copy.

use std::rc::Rc;

use crate::config::property::Syntax;

#[derive(Clone)]
pub enum Content {
    Scalar(Rc<str>, Syntax),
    Sequence(Rc<[Node]>),
    /// Keys and values in turn.
    Mapping(Rc<[Node]>),
}

#[derive(Clone)]
pub struct Node {
    pub content: Content,
    pub line: usize,
    pub is_alias: bool,
    /// The number of levels below it, with aliases expanded.
    pub height: usize,
    /// The number of nodes in it, itself included, with aliases expanded.
    pub size: usize,
}

impl Node {
    pub fn new(content: Content, line: usize) -> Self {
        let children = match &content {
            Content::Scalar(..) => &[][..],
            Content::Sequence(children) | Content::Mapping(children) => children,
        };
        let below = children.iter().map(|child| child.height).max().unwrap_or(0);
        Self {
            height: below + usize::from(!matches!(content, Content::Scalar(..))),
            size: 1 + children.iter().map(|child| child.size).sum::<usize>(),
            content,
            line,
            is_alias: false,
        }
    }

    /// Its text, if it is a scalar.
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(text, _) => Some(text),
            _ => None,
        }
    }
}
