//! Counting words, and merging counts.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use foldhash::HashMap;

use crate::walk::Found;

#[derive(Default)]
pub struct Tally {
    pub words: HashMap<Box<[u8]>, u64>,
    pub files: usize,
    pub unreadable: BTreeMap<PathBuf, io::Error>,
}

impl Tally {
    pub fn with_piece(mut self, found: Found) -> Self {
        let counted = found.and_then(|piece| {
            let read = piece.open().and_then(|bytes| self.read(bytes));
            read.map(|()| piece.is_first()).map_err(|error| (piece.path.to_path_buf(), error))
        });
        match counted {
            Ok(is_first) => self.files += usize::from(is_first),
            Err((path, error)) => _ = self.unreadable.insert(path, error),
        }
        self
    }

    pub fn merged(mut self, mut other: Self) -> Self {
        if self.words.len() < other.words.len() {
            std::mem::swap(&mut self.words, &mut other.words);
        }
        for (word, count) in other.words {
            *self.words.entry(word).or_default() += count;
        }
        self.files += other.files;
        self.unreadable.append(&mut other.unreadable);
        self
    }

    /// The `top` commonest words, with ties in byte order.
    pub fn commonest(&self, top: usize) -> impl Iterator<Item = (u64, &[u8])> {
        let mut ranked: Vec<_> =
            self.words.iter().map(|(word, &n)| (Reverse(n), &**word)).collect();
        if top < ranked.len() {
            ranked.select_nth_unstable(top);
            ranked.truncate(top);
        }
        ranked.sort_unstable();
        ranked.into_iter().map(|(Reverse(count), word)| (count, word))
    }

    fn read(&mut self, bytes: impl Read) -> io::Result<()> {
        let mut reader = BufReader::with_capacity(64 << 10, bytes);
        // The start of a word that the last block ended in.
        let mut begun = Vec::new();
        loop {
            let block = reader.fill_buf()?;
            if block.is_empty() {
                self.add(&begun);
                return Ok(());
            }
            let mut words = block.split(u8::is_ascii_whitespace);
            begun.extend_from_slice(words.next().unwrap_or_default());
            if let Some(last) = words.next_back() {
                self.add(&begun);
                words.for_each(|word| self.add(word));
                last.clone_into(&mut begun);
            }
            let len = block.len();
            reader.consume(len);
        }
    }

    fn add(&mut self, word: &[u8]) {
        if word.is_empty() {
            return;
        }
        match self.words.get_mut(word) {
            Some(count) => *count += 1,
            None => _ = self.words.insert(word.into(), 1),
        }
    }
}
