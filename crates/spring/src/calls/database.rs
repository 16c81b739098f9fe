//! Whether a method needs a database connection.

use super::outline::Site;
use super::receivers::Receiver;
use super::transactions::Wanted;
use super::{Analysis, MAX_CALLS};
use crate::program::{Method, Type};

/// Library types whose methods take a connection from the `DataSource`.
const CLIENTS: &[&str] = &[
    "JdbcTemplate",
    "JdbcOperations",
    "NamedParameterJdbcTemplate",
    "NamedParameterJdbcOperations",
    "JdbcClient",
    "SimpleJdbcInsert",
    "SimpleJdbcCall",
    "JdbcAggregateTemplate",
    "DataSource",
    "TransactionTemplate",
    "TransactionOperations",
    "EntityManager",
    "JPAQueryFactory",
    "DSLContext",
    "Jdbi",
    "SqlSession",
    "SqlSessionTemplate",
    "JpaRepository",
    "CrudRepository",
    "ListCrudRepository",
    "PagingAndSortingRepository",
    "Repository",
    "BaseMapper",
    "IService",
    "ServiceImpl",
];

impl<'a> Analysis<'_, 'a> {
    /// For a call through the proxy.
    pub fn needs_connection(&self, method: Method<'a>) -> bool {
        self.propagation(method).opens(Wanted::Any) || self.body_queries(method, MAX_CALLS)
    }

    fn body_queries(&self, method: Method<'a>, calls_left: u8) -> bool {
        self.memos.queries.get((method, calls_left), || {
            let mut sites = self.sites_in(method);
            sites.retain(|site| site.place.is_inline);
            // The nearest evidence costs the least parsing.
            sites.iter().any(|site| self.is_query(site))
                || calls_left > 0
                    && sites
                        .iter()
                        .any(|site| self.leads_to_query(site, calls_left - 1))
        })
    }

    fn leads_to_query(&self, site: &Site<'a>, calls_left: u8) -> bool {
        let Some(callee) = self.callee(site) else {
            return false;
        };
        let receiver = self.receiver(site, &callee);
        self.targets(site, &callee).iter().all(|&target| {
            self.stays_on_thread(receiver, target)
                && (receiver == Receiver::Bean && self.propagation(target).opens(Wanted::Any)
                    || self.body_queries(target, calls_left))
        })
    }

    fn is_query(&self, site: &Site<'a>) -> bool {
        let owner = match site.receiver {
            Some(receiver) => self.type_of(&site.outline, receiver).map(|it| it.base),
            None => None,
        };
        let is_client = |ty: &Type<'a>| ty.class().is_none() && CLIENTS.contains(&ty.simple_name());
        match owner {
            Some(Type::Project(class)) => {
                let is_mybatis = class.is_interface()
                    && class
                        .unit
                        .imports
                        .iter()
                        .any(|it| it.path.starts_with("org.apache.ibatis.annotations"));
                let has_body = || self.callee(site).is_some_and(|it| it.method.body.is_some());
                is_mybatis
                    || self.program.ancestors(class).iter().any(is_client)
                        && (class.is_interface() || !has_body())
            }
            Some(library) => is_client(&library),
            None => false,
        }
    }
}
