//! Finding the files, with one task for each folder.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use tussah::Scope;

use crate::piece::Piece;

/// A piece to count, or a path that could not be read and why.
pub type Found = Result<Piece, (PathBuf, io::Error)>;

/// The pieces of every file at or below `paths`.
pub fn pieces(paths: &[PathBuf], piece_bytes: u64) -> Vec<Found> {
    let walk = Walk { piece_bytes, found: Mutex::default() };
    tussah::scope(|scope| paths.iter().for_each(|path| walk.visit(scope, path.clone())));
    walk.found.into_inner().expect("no task panicked")
}

struct Walk {
    piece_bytes: u64,
    found: Mutex<Vec<Found>>,
}

impl Walk {
    fn visit<'scope>(&'scope self, scope: &Scope<'scope>, path: PathBuf) {
        match fs::metadata(&path) {
            Ok(metadata) if metadata.is_dir() => scope.spawn(move |scope| {
                if let Err(error) = self.list(scope, &path) {
                    self.add([Err((path, error))]);
                }
            }),
            other => match other.and_then(|file| Piece::cut(&path, file.len(), self.piece_bytes)) {
                Ok(pieces) => self.add(pieces.into_iter().map(Ok)),
                Err(error) => self.add([Err((path, error))]),
            },
        }
    }

    fn list<'scope>(&'scope self, scope: &Scope<'scope>, folder: &Path) -> io::Result<()> {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            // A link may lead in a circle, and a pipe or a device may never end. If the type cannot
            // be read, the visit reports why.
            if entry.file_type().map_or(true, |kind| kind.is_dir() || kind.is_file()) {
                self.visit(scope, entry.path());
            }
        }
        Ok(())
    }

    fn add(&self, found: impl IntoIterator<Item = Found>) {
        self.found.lock().expect("no task panicked").extend(found);
    }
}
