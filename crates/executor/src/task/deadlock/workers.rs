//! Finds workers whose joins wait for each other.
//!
//! A join of a running task waits for the worker that runs it. A join of a queued task waits for
//! its pool, and a pool waits for any one of its workers. A join must give up if everything that it
//! waits for, directly or not, waits for it in turn. One that merely waits for a deadlock elsewhere
//! goes on, since that deadlock will be ended by one of its own live_threads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::pool::{Pool, PoolId, current};
use crate::raw::cell::CancelHandle;

/// The workers that are in an untimed join, by their pool and the address of their own task. None
/// can leave its join while this is locked.
type Joins = BTreeMap<PoolId, BTreeMap<usize, Target>>;

fn joins() -> MutexGuard<'static, Joins> {
    static JOINS: Mutex<Joins> = Mutex::new(BTreeMap::new());
    JOINS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The task that is being joined.
struct Target {
    task: Arc<CancelHandle>,
    pool: Arc<Pool>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    Pool(PoolId),
    Worker(PoolId, usize),
}

/// This thread's entry among the joins.
pub(super) struct JoiningWorker {
    pool: PoolId,
    task: usize,
    has_warned: bool,
}

impl JoiningWorker {
    /// `None` if this thread is no worker.
    pub(super) fn register(task: &Arc<CancelHandle>, pool: &Arc<Pool>) -> Option<Self> {
        let worker = Self {
            pool: current::worker_pool()?,
            task: current::task_address()?,
            has_warned: false,
        };
        let target = Target {
            task: Arc::clone(task),
            pool: Arc::clone(pool),
        };
        joins()
            .entry(worker.pool)
            .or_default()
            .insert(worker.task, target);
        Some(worker)
    }

    pub(super) fn must_give_up(&mut self) -> bool {
        let mut joins = joins();
        let Some(pools) = deadlocked_pools(&joins, Node::Worker(self.pool, self.task)) else {
            return false;
        };
        let Some(movable) = pools.iter().find(|pool| pool.submissions_can_move_queue()) else {
            // Leave under the same lock, so that no second join gives up for this deadlock.
            self.leave(&mut joins);
            return true;
        };
        drop(joins);
        if !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!(
                executor = &*movable.name,
                "every worker is waiting in `join` for a queued task; only further submissions can end this deadlock"
            );
        }
        false
    }

    fn leave(&self, joins: &mut Joins) {
        if let Some(workers) = joins.get_mut(&self.pool) {
            workers.remove(&self.task);
            if workers.is_empty() {
                joins.remove(&self.pool);
            }
        }
    }
}

impl Drop for JoiningWorker {
    fn drop(&mut self) {
        self.leave(&mut joins());
    }
}

/// `None` unless `start` is part of a deadlock. Otherwise, the pools whose queued tasks the
/// deadlocked joins wait for.
fn deadlocked_pools(joins: &Joins, start: Node) -> Option<Vec<Arc<Pool>>> {
    let mut pools = BTreeMap::new();
    let mut waited_for_by = BTreeMap::<Node, Vec<Node>>::new();
    let waited_for = reachable(start, |node| {
        let next = match node {
            Node::Pool(pool) => Vec::from_iter(
                joins
                    .get(&pool)?
                    .keys()
                    .map(|task| Node::Worker(pool, *task)),
            ),
            Node::Worker(pool, task) => {
                let target = joins.get(&pool)?.get(&task)?;
                let next = target.waits_for(joins)?;
                if let Node::Pool(id) = next {
                    pools.insert(id, Arc::clone(&target.pool));
                }
                vec![next]
            }
        };
        next.iter()
            .for_each(|next| waited_for_by.entry(*next).or_default().push(node));
        Some(next)
    })?;
    let waiting = reachable(start, |node| waited_for_by.remove(&node))?;
    (waiting == waited_for).then(|| pools.into_values().collect())
}

/// The nodes that `start` leads to, itself included. `None` if `next` gives `None` for any.
fn reachable(
    start: Node,
    mut next: impl FnMut(Node) -> Option<Vec<Node>>,
) -> Option<BTreeSet<Node>> {
    let (mut seen, mut unvisited) = (BTreeSet::from([start]), vec![start]);
    while let Some(node) = unvisited.pop() {
        unvisited.extend(next(node)?.into_iter().filter(|node| seen.insert(*node)));
    }
    Some(seen)
}

impl Target {
    /// The worker or pool that the task needs. `None` if it can end although all the registered
    /// joins go on waiting.
    fn waits_for(&self, joins: &Joins) -> Option<Node> {
        // Count the cancellers before reading the state. In the other order, one could cancel the
        // task and be dropped between the two reads, and the task would look stuck.
        let may_be_cancelled = self.task.has_other_cancellers();
        let state = self.task.state().load();
        if state.running() {
            return Some(Node::Worker(self.pool.id, self.task.state().address()));
        }
        let is_stuck = !state.claimed()
            && !may_be_cancelled
            && self.pool.has_only_workers(joins.get(&self.pool.id)?.len());
        is_stuck.then_some(Node::Pool(self.pool.id))
    }
}
