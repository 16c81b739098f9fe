//! Finds beans without passing all of them, since an application can have thousands.

use std::collections::HashMap;
use std::rc::Rc;

use super::Evaluator;
use crate::bean::Maker;
use crate::program::{Class, Method, Type};

/// Each number is a position in the list of beans.
#[derive(Default)]
pub struct BeanIndex<'a> {
    /// By each name and each qualifier.
    by_qualifier: HashMap<String, Vec<usize>>,
    pub by_method: HashMap<Method<'a>, usize>,
    /// The `BeanPostProcessor`s that know of executors.
    pub post_processors: Vec<usize>,
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn index(&self) -> &BeanIndex<'a> {
        let mentions_executors = |class: Class<'a>| {
            class.file.text.contains("TaskExecutor") || class.file.text.contains("concurrent.")
        };
        self.index.get_or_init(|| {
            let mut index = BeanIndex::default();
            for (at, bean) in self.around.beans.iter().enumerate() {
                for name in bean.names.iter().chain(&bean.qualifiers) {
                    let matching = index.by_qualifier.entry(name.clone()).or_default();
                    matching.extend((matching.last() != Some(&at)).then_some(at));
                }
                if let Maker::Method { method, .. } = bean.maker {
                    index.by_method.entry(method).or_insert(at);
                }
                if self.program.extends(&bean.declared, "BeanPostProcessor")
                    && bean
                        .declared
                        .class()
                        .or(bean.class())
                        .is_some_and(mentions_executors)
                {
                    index.post_processors.push(at);
                }
            }
            index
        })
    }

    /// The beans that have this name or qualifier.
    pub fn beans_matching(&self, qualifier: &str) -> &[usize] {
        self.index()
            .by_qualifier
            .get(qualifier)
            .map_or(&[], Vec::as_slice)
    }

    /// The beans that can be injected by this type alone.
    pub(super) fn beans_of_type(&mut self, wanted: &Type<'a>) -> Rc<[usize]> {
        let (beans, program) = (self.around.beans, self.program);
        let fits = |at: &usize| {
            beans[*at].is_default_candidate && program.is_assignable(&beans[*at].declared, wanted)
        };
        let known = self.by_type.entry(wanted.clone());
        known
            .or_insert_with(|| (0..beans.len()).filter(fits).collect())
            .clone()
    }
}
