//! Chooses an executor by name, in Spring's order.

use std::collections::BTreeMap;

use super::Executor;

/// Spring's conventional name for the default executor.
const CONVENTIONAL: &str = "taskExecutor";

/// The executors that a proxy or a woven type can choose from.
///
/// A method that names an executor gets that one, or building the proxy or the object fails. One
/// that names none gets the first of these that exists:
///
/// 1. the [configured default](Self::with_default);
/// 2. the sole executor;
/// 3. the one called `taskExecutor`;
/// 4. the [fallback](Self::with_fallback).
#[derive(Debug, Clone, Default)]
pub struct Executors {
    executors: Vec<Executor>,
    /// Names and aliases. `None` is an alias of the default.
    names: BTreeMap<String, Option<usize>>,
    default: Option<usize>,
    fallback: Option<Executor>,
}

/// A name that leads to no executor, or to two.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RegistryError {
    /// A name never falls through to the default.
    #[error("no executor is named {name:?}; the names are {candidates:?}")]
    Unknown {
        /// The name asked for.
        name: String,
        /// The names that exist.
        candidates: Vec<String>,
    },
    /// No name was given, and no executor is the obvious one.
    #[error(
        "no default executor among {candidates:?}: name one in #[submit(\"…\")], or choose one with Executors::with_default"
    )]
    NoDefault {
        /// The names that exist.
        candidates: Vec<String>,
    },
    /// The name is taken.
    #[error("two executors are named {0:?}")]
    Duplicate(String),
}

impl Executors {
    /// Registers each executor under its own name.
    pub fn new(executors: impl IntoIterator<Item = Executor>) -> Result<Self, RegistryError> {
        executors
            .into_iter()
            .try_fold(Self::default(), |mut registry, executor| {
                registry.add_name(executor.name(), Some(registry.executors.len()))?;
                registry.executors.push(executor);
                Ok(registry)
            })
    }

    /// Makes `alias` another name for `target`, so that configuration can choose the executor
    /// behind a name in the code. An empty target means the default.
    pub fn with_alias(mut self, alias: &str, target: &str) -> Result<Self, RegistryError> {
        self.add_name(alias, self.find(target)?)?;
        Ok(self)
    }

    /// Chooses the executor for methods that name none.
    pub fn with_default(mut self, name: &str) -> Result<Self, RegistryError> {
        self.default = self.find(name)?;
        Ok(self)
    }

    /// Sets the last resort for methods that name none. Spring's is an unlimited
    /// [thread per task](crate::Builder::thread_per_task); here there is none unless asked for.
    pub fn with_fallback(mut self, executor: Executor) -> Self {
        self.fallback = Some(executor);
        self
    }

    /// The executor with this name or alias. An empty name means the default.
    pub fn get(&self, name: &str) -> Result<&Executor, RegistryError> {
        let sole = (self.executors.len() == 1).then_some(0);
        let conventional = self.names.get(CONVENTIONAL).copied().flatten();
        let chosen = self.find(name)?.or(self.default).or(sole).or(conventional);
        (chosen
            .map(|index| &self.executors[index])
            .or(self.fallback.as_ref()))
        .ok_or_else(|| RegistryError::NoDefault {
            candidates: self.candidates(),
        })
    }

    /// Every executor once, the fallback included: for shutting them all down, say.
    pub fn iter(&self) -> impl Iterator<Item = &Executor> {
        self.executors.iter().chain(&self.fallback)
    }

    fn find(&self, name: &str) -> Result<Option<usize>, RegistryError> {
        match self.names.get(name) {
            _ if name.is_empty() => Ok(None),
            Some(index) => Ok(*index),
            None => Err(RegistryError::Unknown {
                name: name.into(),
                candidates: self.candidates(),
            }),
        }
    }

    fn add_name(&mut self, name: &str, index: Option<usize>) -> Result<(), RegistryError> {
        match self.names.insert(name.into(), index) {
            Some(_) => Err(RegistryError::Duplicate(name.into())),
            None => Ok(()),
        }
    }

    fn candidates(&self) -> Vec<String> {
        self.names.keys().cloned().collect()
    }
}
