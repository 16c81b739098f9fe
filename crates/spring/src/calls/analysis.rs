//! The state of the search through one application. Its questions are in the files beside this one.

use std::cell::Cell;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::callers::{Callers, CallersByTarget, CallersInFile};
use super::events::{Publication, PublicationsInFile};
use super::memo::Memo;
use super::outline::{Outline, Site, ValueId};
use super::receivers::Receiver;
use super::thread_locals::{Access, Holder};
use super::transactions::{Propagation, Wanted};
use super::waits::Held;
use super::walk;
use crate::context::Context;
use crate::dispatch::Dispatch;
use crate::executor::Kind;
use crate::program::{Class, Field, Method, Program};
use crate::source::SourceFile;

/// How many definitions a value is followed through. It keeps a long chain off the stack.
const MAX_DEPTH: u8 = 48;

pub struct Analysis<'c, 'a> {
    pub context: &'c Context<'a>,
    pub program: &'a Program<'a>,
    pub dispatch: &'c Dispatch<'a>,
    pub memos: Memos<'a>,
    depth: Cell<u8>,
}

/// The type of a receiver, the callee and, for a call on `this`, the caller.
type Dispatched<'a> = (Class<'a>, Method<'a>, Option<Method<'a>>);

/// A file's key is its index. A `u8` says how many more calls a search may follow.
#[derive(Default)]
pub struct Memos<'a> {
    outlines: Memo<usize, Rc<Outline<'a>>>,
    pub words: Memo<usize, Rc<FxHashSet<&'a str>>>,
    pub users: Memo<(Class<'a>, bool), Rc<[&'a SourceFile]>>,
    pub loaded: Memo<Class<'a>, bool>,
    pub beans: Memo<Class<'a>, Rc<[Class<'a>]>>,
    pub targets: Memo<Dispatched<'a>, Rc<[Method<'a>]>>,
    pub objects: Memo<(Class<'a>, ValueId), Option<Receiver<'a>>>,
    pub fields: Memo<Field<'a>, Option<Receiver<'a>>>,
    pub callers: Memo<Method<'a>, Callers<'a>>,
    pub callers_by_target: Memo<(Method<'a>, bool), Rc<CallersByTarget<'a>>>,
    pub callers_in_file: Memo<(usize, &'a str), Rc<CallersInFile<'a>>>,
    pub publications: Memo<Option<Class<'a>>, Rc<[Publication<'a>]>>,
    pub publications_in_file: Memo<usize, Rc<PublicationsInFile<'a>>>,
    pub wrappers: Memo<Method<'a>, bool>,
    pub propagations: Memo<Method<'a>, Propagation>,
    pub runners: Memo<(Method<'a>, usize, bool, Wanted), bool>,
    pub template_settings: Memo<usize, (bool, bool)>,
    pub transactions: Memo<(Method<'a>, Wanted, u8), Option<Method<'a>>>,
    pub holders: Memo<(Method<'a>, Held, u8), Option<Method<'a>>>,
    pub tasks: Memo<(Method<'a>, usize, u8), Option<Method<'a>>>,
    pub queries: Memo<(Method<'a>, u8), bool>,
    pub accesses: Memo<(Method<'a>, Holder, u8), Option<Access<'a>>>,
}

impl<'c, 'a> Analysis<'c, 'a> {
    pub fn new(context: &'c Context<'a>, dispatch: &'c Dispatch<'a>) -> Self {
        Self {
            context,
            program: context.program,
            dispatch,
            memos: Memos::default(),
            depth: Cell::new(0),
        }
    }

    pub fn outline(&self, file: &'a SourceFile) -> Rc<Outline<'a>> {
        self.memos
            .outlines
            .get(file.index, || walk::outline_of(file).into())
    }

    pub fn sites_in(&self, method: Method<'a>) -> Vec<Site<'a>> {
        let outline = self.outline(method.class.file);
        let calls = outline.bodies.get(&method).map(|body| body.calls.clone());
        calls
            .unwrap_or_default()
            .map(|index| outline.site(index))
            .collect()
    }

    /// Takes one more step of a recursion, unless there are too many already.
    pub fn deeper<T>(&self, step: impl FnOnce() -> Option<T>) -> Option<T> {
        let depth = self.depth.get();
        self.depth.set(depth + 1);
        let result = if depth < MAX_DEPTH { step() } else { None };
        self.depth.set(depth);
        result
    }

    /// Whether a call on this receiver runs the method on the caller's thread.
    pub fn stays_on_thread(&self, receiver: Receiver<'a>, method: Method<'a>) -> bool {
        let is_intercepted = receiver == Receiver::Bean || self.dispatch.is_woven;
        !(is_intercepted && self.leaves_thread(method))
    }

    /// Whether a call through the proxy runs the method on another thread.
    pub fn leaves_thread(&self, method: Method<'a>) -> bool {
        self.dispatch.routed(method).is_some_and(|routed| {
            let kind = self
                .dispatch
                .executor_of(routed)
                .map(|it| &it.executor.kind);
            self.dispatch.is_submitted(routed) && kind != Some(&Kind::Synchronous)
        })
    }
}
