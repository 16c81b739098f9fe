//! A queue entry: any [`Runnable`], stored in place when it fits in three words.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};

use crate::pool::Pool;
use crate::run::Station;
use crate::task_error::Dismissal;

/// An admitted task. Exactly one of the two methods ends it.
pub(crate) trait Runnable: Send + 'static {
    fn run(self, station: &mut Station<'_>);
    fn dismiss(self, pool: &Pool, why: Dismissal);
}

type Storage = MaybeUninit<[usize; 3]>;

enum Fate<'a, 'b> {
    Run(&'a mut Station<'b>),
    Dismiss(&'a Pool, Dismissal),
    Drop,
}

pub(crate) struct Job {
    /// Holds the `R` that `consume` was instantiated with, or a box of it.
    storage: Storage,
    consume: unsafe fn(&mut Storage, Fate<'_, '_>),
    /// The contents are `Send`, but may not be `Sync`.
    contents: PhantomData<Box<dyn Send>>,
}

const fn fits<R>() -> bool {
    size_of::<R>() <= size_of::<Storage>() && align_of::<R>() <= align_of::<Storage>()
}

impl Job {
    #[inline]
    pub(crate) fn new<R: Runnable>(runnable: R) -> Self {
        let mut storage = Storage::uninit();
        if fits::<R>() {
            // SAFETY: the storage is large and aligned enough for an `R`.
            unsafe { storage.as_mut_ptr().cast::<R>().write(runnable) }
        } else {
            // SAFETY: a box of a sized type is one word.
            unsafe {
                storage
                    .as_mut_ptr()
                    .cast::<Box<R>>()
                    .write(Box::new(runnable))
            }
        }
        Self {
            storage,
            consume: consume::<R>,
            contents: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn run(self, station: &mut Station<'_>) {
        self.meet(Fate::Run(station));
    }

    pub(crate) fn dismiss(self, pool: &Pool, why: Dismissal) {
        self.meet(Fate::Dismiss(pool, why));
    }

    #[inline]
    fn meet(self, fate: Fate<'_, '_>) {
        let mut job = ManuallyDrop::new(self);
        // SAFETY: `new` filled the storage for this function, and `Drop` will not read it again.
        unsafe { (job.consume)(&mut job.storage, fate) }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // SAFETY: `meet`, the only other reader, prevents this drop.
        unsafe { (self.consume)(&mut self.storage, Fate::Drop) }
    }
}

/// # Safety
/// `Job::new::<R>` filled the storage, and nothing has read it since or will afterwards.
unsafe fn consume<R: Runnable>(storage: &mut Storage, fate: Fate<'_, '_>) {
    let runnable = if fits::<R>() {
        // SAFETY: `new` took the same branch, and the caller hands the value over.
        unsafe { storage.as_ptr().cast::<R>().read() }
    } else {
        // SAFETY: as above.
        *unsafe { storage.as_ptr().cast::<Box<R>>().read() }
    };
    match fate {
        Fate::Run(station) => runnable.run(station),
        Fate::Dismiss(pool, why) => runnable.dismiss(pool, why),
        Fate::Drop => drop(runnable),
    }
}
