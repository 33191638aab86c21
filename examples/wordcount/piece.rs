//! Cutting a file into pieces that can be read at the same time, without cutting a word.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// A stretch of a file. Each end, but for the file's own, moves on to the next whitespace.
pub struct Piece {
    pub path: Arc<Path>,
    start: u64,
    /// `None` for the end of the file, wherever that turns out to be.
    end: Option<u64>,
}

impl Piece {
    /// The pieces of the file at `path`, which claims to have `len` bytes.
    pub fn cut(path: &Path, len: u64, piece_bytes: u64) -> io::Result<Vec<Self>> {
        let count = if len > piece_bytes && !is_utf16(path)? { len / piece_bytes } else { 1 };
        let path = Arc::from(path);
        let piece = |index| Self {
            path: Arc::clone(&path),
            start: index * piece_bytes,
            end: (index + 1 < count).then(|| (index + 1) * piece_bytes),
        };
        Ok((0..count).map(piece).collect())
    }

    pub fn is_first(&self) -> bool {
        self.start == 0
    }

    /// The piece's bytes, less any byte order mark.
    pub fn open(&self) -> io::Result<impl Read> {
        let mut file = File::open(&self.path)?;
        let mut len = u64::MAX;
        // A whole file is read without seeking, so that it may be a pipe.
        if !self.is_first() || self.end.is_some() {
            let limit = self.end.unwrap_or(u64::MAX);
            let start = if self.is_first() { 0 } else { next_space(&file, self.start, limit)? };
            // A piece that lies within one word has nothing to read: the word is an earlier one's.
            len = match self.end {
                Some(end) if start < end => next_space(&file, end, u64::MAX)? - start,
                Some(_) => 0,
                None => u64::MAX,
            };
            file.seek(SeekFrom::Start(start))?;
        }
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.bom_sniffing(self.is_first()).strip_bom(self.is_first()).utf8_passthru(true);
        Ok(decoder.build(file.take(len)))
    }
}

/// Such a file has to be decoded from its start.
fn is_utf16(path: &Path) -> io::Result<bool> {
    let mut head = Vec::new();
    File::open(path)?.take(3).read_to_end(&mut head)?;
    Ok(Encoding::for_bom(&head).is_some_and(|(encoding, _)| encoding != UTF_8))
}

/// The offset of the first whitespace at or after `from`, or else `limit` or the end of the file.
fn next_space(mut file: &File, from: u64, limit: u64) -> io::Result<u64> {
    file.seek(SeekFrom::Start(from))?;
    let mut offset = from;
    for byte in BufReader::new(file.take(limit - from)).bytes() {
        if byte?.is_ascii_whitespace() {
            break;
        }
        offset += 1;
    }
    Ok(offset)
}
