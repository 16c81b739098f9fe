//! Memory for task cells. A thread keeps the small cells that it frees, because it is usually the
//! one that submits next, and `malloc` and `free` would cost more than the rest of a small task.
//!
//! To valgrind and the sanitizers a kept cell is still in use, which would hide a use after free.
//! Their scripts pass `--cfg no_free_list`, so that every cell goes back to the allocator.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr::NonNull;

const WORD: usize = size_of::<usize>();
/// Cells of up to this many words are kept, in one list for each size.
const MAX_WORDS: usize = 32;
/// The limit on the memory that one thread keeps.
const MAX_BYTES: usize = 64 << 10;

/// The first word of a kept cell, which points to the next one.
type Link = Option<NonNull<u8>>;

struct FreeLists {
    by_size: [Cell<Link>; MAX_WORDS],
    bytes: Cell<usize>,
}

thread_local! {
    static FREE_LISTS: FreeLists = const {
        FreeLists {
            by_size: [const { Cell::new(None) }; MAX_WORDS],
            bytes: Cell::new(0),
        }
    };
}

impl FreeLists {
    /// The list for this layout, if cells of that layout are kept. All the cells in a list have the
    /// same layout: whole words, aligned to a word.
    #[inline]
    fn list(&self, layout: Layout) -> Option<&Cell<Link>> {
        let in_words = layout.align() == WORD && layout.size().is_multiple_of(WORD);
        self.by_size
            .get((layout.size() / WORD).checked_sub(1)?)
            .filter(|_| in_words)
    }

    #[inline]
    fn take(&self, layout: Layout) -> Link {
        let list = self.list(layout)?;
        let memory = list.get()?;
        // SAFETY: `keep` wrote a link there, and the list has owned the memory since.
        list.set(unsafe { memory.cast::<Link>().read() });
        self.bytes.set(self.bytes.get() - layout.size());
        Some(memory)
    }

    /// Adds the memory to its list. False if there is no such list, or the limit is reached.
    ///
    /// # Safety
    /// As for [`free`].
    #[inline]
    unsafe fn keep(&self, memory: NonNull<u8>, layout: Layout) -> bool {
        let bytes = self.bytes.get() + layout.size();
        let Some(list) = self.list(layout).filter(|_| bytes <= MAX_BYTES) else {
            return false;
        };
        // SAFETY: the memory is ours now, and has the size and alignment of a word at least.
        unsafe { memory.cast::<Link>().write(list.replace(Some(memory))) };
        self.bytes.set(bytes);
        true
    }
}

impl Drop for FreeLists {
    fn drop(&mut self) {
        for layout in (1..=MAX_WORDS).flat_map(Layout::array::<usize>) {
            while let Some(memory) = self.take(layout) {
                // SAFETY: the global allocator gave it out with this layout.
                unsafe { alloc::dealloc(memory.as_ptr(), layout) };
            }
        }
    }
}

/// Like `Box::new`, but the memory must be released with [`free`].
#[inline]
pub(super) fn allocate<T>(value: T) -> NonNull<T> {
    match FREE_LISTS.try_with(|lists| lists.take(Layout::new::<T>())) {
        Ok(Some(memory)) => {
            // SAFETY: the memory is unused, and has the layout of a `T`.
            unsafe { memory.cast().write(value) };
            memory.cast()
        }
        _ => NonNull::from(Box::leak(Box::new(value))),
    }
}

/// # Safety
/// The memory came from [`allocate`] with this layout, which has a size. Its value has been
/// dropped, and nothing uses it again.
#[inline]
pub(super) unsafe fn free(memory: NonNull<u8>, layout: Layout) {
    // SAFETY: passed on from the caller.
    unsafe {
        if cfg!(no_free_list) || FREE_LISTS.try_with(|lists| lists.keep(memory, layout)) != Ok(true)
        {
            alloc::dealloc(memory.as_ptr(), layout);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The memory checkers turn the free list off, so this is where they see its code run.
    #[test]
    fn kept_memory_is_bounded_and_reused_only_for_its_own_layout() {
        let layout = Layout::new::<[usize; 4]>();
        FREE_LISTS.with(|lists| {
            let keep = |memory: NonNull<[usize; 4]>| {
                // SAFETY: the memory has this layout, and is not used again if the list keeps it.
                unsafe { lists.keep(memory.cast(), layout) }
            };
            let cells: Vec<_> = (0..MAX_BYTES / layout.size())
                .map(|_| allocate([0; 4]))
                .collect();
            let one_too_many = allocate([0; 4]);
            assert!(cells.iter().copied().all(keep));
            assert!(!keep(one_too_many));

            assert_eq!(lists.take(Layout::new::<[usize; 5]>()), None);
            assert_eq!(lists.take(layout.align_to(2 * WORD).unwrap()), None);
            let reused = allocate([1; 4]);
            assert_eq!(Some(&reused), cells.last());
            // SAFETY: both came from `allocate`, and are not used again.
            unsafe {
                free(reused.cast(), layout);
                free(one_too_many.cast(), layout);
            }
        });
    }
}
