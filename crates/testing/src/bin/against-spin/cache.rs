//! SPIN's answers on disk, keyed by the model's text.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::Result;
use kripke_testing::Failure;
use kripke_testing::spin::Answers;

/// Raise this when SPIN is asked in a way that can change an answer.
const VERSION: u32 = 1;

type Entry = Result<Answers, Failure>;

pub fn recall_or(folder: Option<&Path>, text: &[u8], ask: impl FnOnce() -> Entry) -> Result<Entry> {
    // The text of a model that includes other files does not determine its answers.
    let Some(folder) = folder.filter(|_| !String::from_utf8_lossy(text).contains("include")) else {
        return Ok(ask());
    };
    let mut hasher = DefaultHasher::new();
    (VERSION, text).hash(&mut hasher);
    let path = folder.join(format!("{:016x}.json", hasher.finish()));
    if let Some(entry) = fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok()) {
        return Ok(entry);
    }
    let entry = ask();
    // A limit or a missing tool says more about the machine than about the model.
    if !matches!(entry, Err(Failure::Unfinished(_))) {
        fs::create_dir_all(folder)?;
        fs::write(path, serde_json::to_vec(&entry)?)?;
    }
    Ok(entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_text_determines_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let refused = |reason: &str| Err(Failure::Refused(reason.into()));
        let recall = |text: &str, fresh: Entry| recall_or(Some(folder.path()), text.as_bytes(), || fresh).unwrap();
        assert!(matches!(recall("a", Err(Failure::Unfinished("slow".into()))), Err(Failure::Unfinished(_))));
        assert_eq!(recall("a", refused("first")), refused("first"));
        assert_eq!(recall("a", refused("second")), refused("first"));
        assert_eq!(recall("#include \"a\"", refused("third")), refused("third"));
        assert_eq!(recall("#include \"a\"", refused("fourth")), refused("fourth"));
    }
}
