//! Works out what a bean is, by running the code that makes it.
//!
//! It is a small interpreter over the source's facts. It runs the project's own code, and has a model
//! of the library types that executors are made from. Whatever else it meets is an unknown value
//! with a reason, and so is all that follows from one. Where a condition is unknown it runs both
//! branches, and whatever either of them changes becomes unknown.

mod arithmetic;
mod beans;
mod binding;
mod calls;
mod describe;
mod expressions;
mod index;
mod injection;
mod kotlin;
mod library;
mod objects;
mod templates;
mod value;
mod variables;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

pub use describe::Description;
pub use value::Value;
use value::{Doubt, Frame, Object};

use crate::bean::Bean;
use crate::config::Environment;
use crate::executor::Settings;
use crate::program::{Class, Field, Program, Type};
use crate::settled::{Settled, Unknown};
use crate::source::Expr;

/// Real bean methods take a few hundred steps. These limits end recursion in the project's code.
const MAX_STEPS: usize = 100_000;
const MAX_DEPTH: usize = 160;

/// What the code runs against.
#[derive(Clone, Copy)]
pub struct Surroundings<'a, 'e> {
    pub program: &'a Program<'a>,
    /// The application's module.
    pub module: usize,
    pub environment: &'e Environment,
    pub beans: &'e [Bean<'a>],
    /// `None` while the beans are still being listed.
    pub settings: Option<&'e Settings>,
    /// They are switched on, and this version of Boot and of Java has them.
    pub has_virtual_threads: bool,
    pub cpus: Option<u32>,
}

pub struct Evaluator<'a, 'e> {
    around: Surroundings<'a, 'e>,
    program: &'a Program<'a>,
    objects: Vec<Object<'a>>,
    statics: HashMap<Field<'a>, Value<'a>>,
    /// By position in the list of beans.
    bean_values: HashMap<usize, Value<'a>>,
    /// The objects among those.
    bean_objects: HashSet<usize>,
    index: OnceCell<index::BeanIndex<'a>>,
    by_type: HashMap<Type<'a>, Rc<[usize]>>,
    /// Whether the file with this index has code that stops an executor.
    stopping_files: HashMap<usize, bool>,
    /// The one instance of each class that Spring constructs.
    singletons: HashMap<Class<'a>, Value<'a>>,
    /// Set while the code that is running may not run in reality.
    doubt: Option<Doubt>,
    /// Counts the objects and variables made, to tell which are older than a doubt.
    clock: usize,
    /// The objects that tasks were handed to, each with whether that is certain. `describe` uses
    /// them to see through a wrapper.
    submissions: Vec<(usize, bool)>,
    steps: usize,
    depth: usize,
}

impl<'a, 'e> Evaluator<'a, 'e> {
    pub fn new(around: Surroundings<'a, 'e>) -> Self {
        Self {
            around,
            program: around.program,
            objects: Vec::new(),
            statics: HashMap::new(),
            bean_values: HashMap::new(),
            bean_objects: HashSet::new(),
            index: OnceCell::new(),
            by_type: HashMap::new(),
            stopping_files: HashMap::new(),
            singletons: HashMap::new(),
            doubt: None,
            clock: 1,
            submissions: Vec::new(),
            steps: 0,
            depth: 0,
        }
    }

    /// The value of a string constant, as in an annotation.
    pub fn text(&mut self, class: Class<'a>, expr: &'a Expr) -> Settled<String> {
        let mut frame = Frame::new(Some(class), Value::Null);
        match self.afresh(|this| this.eval(&mut frame, expr)) {
            Value::Text(text, _) => Ok(text.to_string()),
            other => Err(other.into_unknown()),
        }
    }

    /// Runs something that happens exactly once whatever led to it, such as the making of a bean.
    fn afresh(&mut self, run: impl FnOnce(&mut Self) -> Value<'a>) -> Value<'a> {
        if self.depth == 0 {
            self.steps = 0;
        }
        let (doubt, first_new) = (self.doubt.take(), self.objects.len());
        let value = self.deeper(run);
        self.doubt = doubt;
        for object in &mut self.objects[first_new..] {
            object.born = 0;
        }
        // Code that was cut short may have left out a setter.
        if self.steps > MAX_STEPS {
            too_long()
        } else {
            value
        }
    }

    fn deeper(&mut self, run: impl FnOnce(&mut Self) -> Value<'a>) -> Value<'a> {
        self.steps += if self.depth < MAX_DEPTH { 1 } else { MAX_STEPS };
        if self.steps > MAX_STEPS {
            return too_long();
        }
        self.depth += 1;
        let value = run(self);
        self.depth -= 1;
        value
    }

    /// What a variable or property holds after a write that may not happen.
    fn after_write(&self, born: usize, old: &Value<'a>, new: Value<'a>) -> Value<'a> {
        match &self.doubt {
            Some(doubt) if born < doubt.since => new.or_else(old, &doubt.why),
            _ => new,
        }
    }

    fn tick(&mut self) -> usize {
        self.clock += 1;
        self.clock
    }
}

fn too_long() -> Value<'static> {
    Value::Unknown(Unknown::because(
        "the code that makes it is too long or too deep to follow",
    ))
}
