//! What XML says about beans that are defined elsewhere, whether before or after it.

use std::collections::HashMap;

use crate::bean::Bean;
use crate::config::Origin;
use crate::settled::Unknown;
use crate::source::Expr;

#[derive(Default)]
pub struct XmlLinks<'a> {
    aliases: HashMap<&'a str, Vec<&'a str>>,
    /// The beans that a `MethodInvokingFactoryBean` is given, by name.
    invoked: HashMap<String, Unknown>,
    overridden: Option<Unknown>,
}

impl<'a> XmlLinks<'a> {
    pub fn add_alias(&mut self, name: &'a str, alias: &'a str) {
        self.aliases.entry(name).or_default().push(alias);
    }

    pub fn override_all(&mut self, origin: &Origin) {
        self.overridden = Some(Unknown::because(format!(
            "the property overrides at {origin} are not followed"
        )));
    }

    /// Notes the beans that this one may call any method of.
    pub fn note_invocations(&mut self, bean: &Expr, origin: &Origin) {
        let invokers = ["MethodInvokingFactoryBean", "MethodInvokingBean"];
        if !bean.any(&mut |expr| matches!(expr, Expr::New(new) if invokers.iter().any(|name| new.class.name.ends_with(name)))) {
            return;
        }
        let why = Unknown::because(format!(
            "the method that is invoked at {origin} may change it"
        ));
        bean.any(&mut |expr| {
            let names = match expr {
                Expr::BeanRef(name) => vec![name.as_str()],
                Expr::Template(text) if text.contains("#{") => text
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .collect(),
                _ => Vec::new(),
            };
            self.invoked
                .extend(names.into_iter().map(|name| (name.to_owned(), why.clone())));
            false
        });
    }

    /// It can be called again once there are more beans.
    pub fn apply(&self, beans: &mut [Bean<'_>]) {
        for bean in beans {
            // An alias can have aliases of its own.
            let mut next = 0;
            while let Some(name) = bean.names.get(next) {
                next += 1;
                for alias in self.aliases.get(name.as_str()).into_iter().flatten() {
                    if !bean.is_named(alias) {
                        bean.names.push((*alias).into());
                    }
                }
            }
            let invoked = bean.names.iter().find_map(|name| self.invoked.get(name));
            bean.changed = invoked.or(self.overridden.as_ref()).cloned();
        }
    }
}
