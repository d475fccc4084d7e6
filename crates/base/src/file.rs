//! Writing results.

use std::io::{self, Write};
use std::path::Path;

/// Replaces `path` in one step, so that a reader or an interruption never meets half a file.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    let write = || {
        let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new().make_in(folder, |name| std::fs::File::create_new(name))?;
        draft.write_all(contents)?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|cause| io::Error::new(cause.kind(), format!("cannot write {}: {cause}", path.display())))
}
