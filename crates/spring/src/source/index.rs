//! Which files hold which words, so that only the files that matter are parsed.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::file::SourceFile;

/// For each word, the positions of some files, in ascending order.
#[derive(Debug, Default)]
pub struct FilesByWord(FxHashMap<Box<str>, Vec<u32>>);

impl FilesByWord {
    pub fn get(&self, word: &str) -> &[u32] {
        self.0.get(word).map_or(&[], Vec::as_slice)
    }

    pub fn sorted_words(&self) -> Vec<&str> {
        let mut words: Vec<&str> = self.0.keys().map(Box::as_ref).collect();
        words.sort_unstable();
        words
    }

    fn add(&mut self, word: &str, file: u32) {
        match self.0.get_mut(word) {
            Some(files) if files.last() == Some(&file) => {}
            Some(files) => files.push(file),
            None => drop(self.0.insert(word.into(), vec![file])),
        }
    }

    fn append(&mut self, later: Self) {
        for (word, files) in later.0 {
            let earlier = self.0.entry(word);
            earlier.and_modify(|it| it.extend(&files)).or_insert(files);
        }
    }
}

#[derive(Debug, Default)]
pub struct Index {
    /// The words that start with a capital.
    pub mentions: FilesByWord,
    /// The words that follow `class` and the like.
    pub declarations: FilesByWord,
}

impl Index {
    pub fn of(files: &[SourceFile]) -> Self {
        let share = files.len().div_ceil(rayon::current_num_threads()).max(1);
        let parts = files.par_chunks(share).map(|files| {
            let mut index = Self::default();
            for file in files {
                index.add(&file.text, file.index as u32);
            }
            index
        });
        let whole = parts.reduce_with(|mut index, later| {
            index.mentions.append(later.mentions);
            index.declarations.append(later.declarations);
            index
        });
        whole.unwrap_or_default()
    }

    fn add(&mut self, text: &str, file: u32) {
        let mut keyword_end = None;
        for_each_word(text.as_bytes(), |start, end| {
            let word = &text[start..end];
            if word.starts_with(char::is_uppercase) {
                self.mentions.add(word, file);
            }
            if let Some(keyword_end) = keyword_end.take()
                && text[keyword_end..start]
                    .bytes()
                    .all(|it| it.is_ascii_whitespace() || it == b'`')
            {
                self.declarations.add(word, file);
            }
            if matches!(word, "class" | "interface" | "enum" | "record" | "object") {
                keyword_end = Some(end);
            }
        });
    }
}

/// Gives `visit` the start and end of each run of letters, digits, `_`, `$` and non-ASCII characters.
///
/// It finds the edges of 64 bytes at once, because a branch for each byte is mispredicted at each edge.
fn for_each_word(text: &[u8], mut visit: impl FnMut(usize, usize)) {
    let (blocks, rest) = text.as_chunks::<64>();
    // Its padding also ends a word that ends the text.
    let mut last = [b' '; 64];
    last[..rest.len()].copy_from_slice(rest);
    let mut start = None;
    for (number, block) in blocks.iter().chain([&last]).enumerate() {
        let in_word = word_bits(block);
        let mut edges = in_word ^ (in_word << 1 | u64::from(start.is_some()));
        while edges != 0 {
            let at = number * 64 + edges.trailing_zeros() as usize;
            edges &= edges - 1;
            match start.take() {
                Some(start) => visit(start, at),
                None => start = Some(at),
            }
        }
    }
}

/// Bit `n` is set if byte `n` can be part of an identifier.
fn word_bits(block: &[u8; 64]) -> u64 {
    let mut flags = [0; 64];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        let is_letter = (byte | 0x20).wrapping_sub(b'a') < 26;
        let is_sign = (byte == b'_') | (byte == b'$');
        *flag = u8::from(is_letter | byte.is_ascii_digit() | is_sign | !byte.is_ascii());
    }
    // The product gathers the lowest bits of eight bytes in its highest byte.
    let gather = |eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let groups = flags.as_chunks::<8>().0.iter().rev();
    groups.fold(0, |bits, &eight| bits << 8 | gather(eight))
}
