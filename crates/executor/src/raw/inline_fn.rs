//! A `Box<dyn FnOnce(A) + Send>` that needs no allocation if the closure fits in three words.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};

/// Names the argument type of an [`InlineFn`]. A plain type parameter would fix one lifetime when
/// the closure is stored, but the argument borrows from whoever calls it later.
pub(crate) trait Argument {
    type Borrowed<'a>;
}

type Storage = MaybeUninit<[usize; 3]>;

pub(crate) struct InlineFn<A: Argument> {
    /// Holds the closure that `consume` was instantiated with, or a box of it.
    storage: Storage,
    /// Calls the closure, or only drops it if there is no argument.
    consume: unsafe fn(&mut Storage, Option<A::Borrowed<'_>>),
    /// The closure is `Send`, but may not be `Sync`.
    contents: PhantomData<Box<dyn Send>>,
}

const fn fits<F>() -> bool {
    size_of::<F>() <= size_of::<Storage>() && align_of::<F>() <= align_of::<Storage>()
}

impl<A: Argument> InlineFn<A> {
    #[inline]
    pub(crate) fn new<F: FnOnce(A::Borrowed<'_>) + Send + 'static>(closure: F) -> Self {
        let mut storage = Storage::uninit();
        let slot = storage.as_mut_ptr();
        if fits::<F>() {
            // SAFETY: the storage is large and aligned enough for an `F`.
            unsafe { slot.cast::<F>().write(closure) }
        } else {
            // SAFETY: a box of a sized type is one word.
            unsafe { slot.cast::<Box<F>>().write(Box::new(closure)) }
        }
        Self {
            storage,
            consume: consume::<A, F>,
            contents: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn call(self, argument: A::Borrowed<'_>) {
        let mut this = ManuallyDrop::new(self);
        // SAFETY: `new` filled the storage for this function, and `Drop` will not read it again.
        unsafe { (this.consume)(&mut this.storage, Some(argument)) }
    }
}

impl<A: Argument> Drop for InlineFn<A> {
    fn drop(&mut self) {
        // SAFETY: `call`, the only other reader of the storage, prevents this drop.
        unsafe { (self.consume)(&mut self.storage, None) }
    }
}

/// # Safety
/// `InlineFn::new::<F>` filled the storage, and nothing has read it since or will afterwards.
unsafe fn consume<A: Argument, F: FnOnce(A::Borrowed<'_>)>(
    storage: &mut Storage,
    argument: Option<A::Borrowed<'_>>,
) {
    let closure = if fits::<F>() {
        // SAFETY: `new` took the same branch, and the caller hands the value over.
        unsafe { storage.as_ptr().cast::<F>().read() }
    } else {
        // SAFETY: as above.
        *unsafe { storage.as_ptr().cast::<Box<F>>().read() }
    };
    if let Some(argument) = argument {
        closure(argument);
    }
}
