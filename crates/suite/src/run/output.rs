//! The output folder. Every file is written here, atomically, under a name that cannot leave it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::testbed::Secrets;

#[derive(Clone, Debug)]
pub struct Output {
    root: PathBuf,
    /// The case's own folder and a slash, or nothing.
    prefix: String,
    secrets: Arc<Secrets>,
}

impl Output {
    pub fn new(root: impl Into<PathBuf>) -> Output {
        Output { root: root.into(), prefix: String::new(), secrets: Arc::default() }
    }

    pub fn masking(self, secrets: &Secrets) -> Output {
        Output { secrets: Arc::new(secrets.clone()), ..self }
    }

    /// The same names under another root, with nothing masked.
    pub(super) fn unmasked_in(&self, root: &Path) -> Output {
        Output { prefix: self.prefix.clone(), ..Output::new(root) }
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn within(&self, folder: &str) -> Output {
        Output { prefix: format!("{}/", self.name(folder)), ..self.clone() }
    }

    /// The path that a file gets, from the output folder.
    pub fn name(&self, file: &str) -> String {
        format!("{}{}", self.prefix, file_name(file))
    }

    /// Removes a file that has this [`Output::name`] in a case's folder, and the folder once it is empty.
    /// Any other path is left alone.
    pub(super) fn remove(&self, name: &str) -> io::Result<()> {
        let ours = |part: &str| file_name(part) == part;
        let Some((folder, file)) = name.split_once('/').filter(|(folder, file)| ours(folder) && ours(file))
        else {
            return Ok(());
        };
        let folder = self.root.join(folder);
        let path = folder.join(file);
        if !folder.is_symlink() && path.is_file() {
            std::fs::remove_file(&path).map_err(|cause| {
                io::Error::new(cause.kind(), format!("cannot remove {}: {cause}", path.display()))
            })?;
            // This fails while the folder holds anything else.
            let _ = std::fs::remove_dir(folder);
        }
        Ok(())
    }

    /// Writes a file with its secrets masked, and returns its [`Output::name`].
    pub fn write(&self, file: &str, contents: &[u8]) -> io::Result<String> {
        self.write_masked(file, &self.secrets.mask(contents))
    }

    /// For a format that masking could break, and whose parts were masked before they were put together.
    pub(super) fn write_masked(&self, file: &str, contents: &[u8]) -> io::Result<String> {
        let name = self.name(file);
        wireproof_base::file::write_atomically(&self.root.join(&name), contents)?;
        Ok(name)
    }
}

/// A name that is safe in a path, a URL and a shell. Where text had to be changed, a hash of it keeps
/// different texts apart.
fn file_name(text: &str) -> String {
    const LONGEST: usize = 120;
    let safe = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if text.len() <= LONGEST
        && text.chars().all(safe)
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
    {
        return text.to_owned();
    }
    let (stem, ending) = text
        .rsplit_once('.')
        .filter(|(_, ending)| {
            (1..=8).contains(&ending.len()) && ending.chars().all(|c| c.is_ascii_alphabetic())
        })
        .map_or((text, String::new()), |(stem, ending)| (stem, format!(".{ending}")));
    let stem: String =
        stem.chars().take(LONGEST - 30).map(|c| if safe(c) && c != '.' { c } else { '_' }).collect();
    let stem = stem.trim_matches(['_', '-']);
    format!("{}-{:08x}{ending}", if stem.is_empty() { "x" } else { stem }, hash(text) as u32)
}

/// FNV-1a, which is the same on every machine and in every version.
pub(super) fn hash(text: &str) -> u64 {
    text.bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_leaves_the_folder_or_meets_another() {
        let texts = [
            "..",
            ".",
            "",
            "../x",
            "/etc/x",
            "a/b",
            "a_b",
            "a\\b",
            "-rf",
            "é.log",
            "è.log",
            &"x".repeat(999),
        ];
        let names: std::collections::BTreeSet<String> = texts.iter().map(|text| file_name(text)).collect();
        assert_eq!(names.len(), texts.len());
        for name in names {
            assert!(
                name.starts_with(char::is_alphanumeric) && !name.contains(['/', '\\']) && name.len() <= 120,
                "{name}"
            );
        }
        assert_eq!(file_name("TC-OSPF-HI-001"), "TC-OSPF-HI-001");
    }
}
