//! Edited texts as changes of the user's files, in which every untouched byte stays.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use kripke_source::{Diagnostic, Encoding, Result, Sources};
use similar::{DiffTag, TextDiff};

/// Changes of some files, and the bytes of all the files that they were checked with.
#[derive(Clone, Debug, Default)]
pub struct Patch {
    read: Vec<(PathBuf, Vec<u8>)>,
    changes: Vec<(PathBuf, Vec<u8>)>,
    diff: Vec<u8>,
}

/// The files of a home as they are on disk.
pub struct Originals {
    files: Vec<Original>,
}

struct Original {
    path: PathBuf,
    /// What a diff calls it.
    name: String,
    /// `None` for a text that came from no file.
    bytes: Option<Vec<u8>>,
    /// With its byte order mark and its own line ends.
    text: String,
    encoding: Encoding,
}

fn changed_meanwhile(path: &Path) -> Diagnostic {
    Diagnostic::general(format!("`{}` has changed since it was read", path.display()))
        .hint("nothing was written; run it again")
}

/// Each with its line end.
fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n')
        .flat_map(|line| if line.ends_with("\r\n") { vec![line] } else { line.split_inclusive('\r').collect() })
        .collect()
}

impl Original {
    /// The file's own text, with the lines in which `new` differs from `old`.
    fn edited(&self, old: &str, new: &str) -> String {
        let body = self.text.trim_start_matches('\u{feff}');
        let (own, [old, new]) = (lines(body), [old, new].map(lines));
        let mut out = self.text[..self.text.len() - body.len()].to_owned();
        for operation in similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new) {
            let (tag, from, to) = operation.as_tag_tuple();
            let neighbours = own[..(from.start + 1).min(own.len())].iter().rev();
            let ending = neighbours
                .map(|line| &line[line.trim_end_matches(['\r', '\n']).len()..])
                .find(|ending| !ending.is_empty());
            match tag {
                DiffTag::Equal => out.extend(own[from].iter().copied()),
                _ => out.extend(new[to].iter().map(|line| line.replace('\n', ending.unwrap_or("\n")))),
            }
        }
        out
    }
}

impl Originals {
    pub fn of(sources: &Sources) -> Result<Self> {
        let here = std::env::current_dir().and_then(|folder| folder.canonicalize()).unwrap_or_default();
        let first = sources.paths().next().and_then(|path| path.canonicalize().ok()).unwrap_or_default();
        let base = if first.starts_with(&here) {
            here
        } else if first.is_dir() {
            first
        } else {
            first.with_file_name("")
        };
        let original = |(path, known): (&Path, &str)| {
            let is_file = sources.is_from_disk(path);
            let bytes = is_file.then(|| std::fs::read(path)).transpose().map_err(|_| changed_meanwhile(path))?;
            let (text, encoding) =
                bytes.as_deref().map_or_else(|| (known.to_owned(), Encoding::default()), Encoding::decode);
            let whole = path.canonicalize().ok().filter(|_| is_file);
            let name = whole.as_deref().map_or(path, |whole| whole.strip_prefix(&base).unwrap_or(whole));
            let name = name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            match kripke_source::normalised(&text) == known {
                true => Ok(Original { path: path.to_owned(), name, bytes, text, encoding }),
                false => Err(changed_meanwhile(path)),
            }
        };
        Ok(Self { files: sources.paths().zip(sources.texts()).map(original).collect::<Result<_>>()? })
    }

    /// From one edited version of the files to another.
    pub fn patch(&self, original: &Sources, [before, after]: [&Sources; 2]) -> Result<Patch> {
        let read = self.files.iter().filter_map(|file| Some((file.path.clone(), file.bytes.clone()?)));
        let mut patch = Patch { read: read.collect(), ..Patch::default() };
        for (((file, first), old), new) in
            self.files.iter().zip(original.texts()).zip(before.texts()).zip(after.texts())
        {
            if old == new {
                continue;
            }
            let [old, new] = [old, new].map(|text| file.edited(first, text));
            let is_faithful = file.bytes.is_none() || file.encoding.encode(&file.text) == file.bytes;
            let bytes = file.encoding.encode(&new).filter(|_| is_faithful).ok_or_else(|| {
                Diagnostic::general(format!("`{}` cannot be changed in its own encoding", file.path.display()))
                    .hint("save it as UTF-8")
            })?;
            // git ends a name at a tab.
            let [a, b] = ["a", "b"]
                .map(|side| format!("--- {side}/{}{}\n", file.name, if file.name.contains(' ') { "\t" } else { "" }));
            let hunks = TextDiff::from_lines(&old, &new).unified_diff().to_string();
            patch.diff.extend(format!("{a}+++{}", &b[3..]).bytes());
            patch.diff.extend(
                file.encoding.encode(&hunks).filter(|_| file.encoding.keeps_ascii()).unwrap_or(hunks.into_bytes()),
            );
            patch.changes.push((file.path.clone(), bytes));
        }
        Ok(patch)
    }
}

/// A file beside `path`, with its permissions and its owner, that is ready to take its place.
fn stand_in(path: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let metadata = File::options().write(true).open(path)?.metadata()?;
    if metadata.permissions().readonly() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut file = tempfile::Builder::new().prefix(".kripke").tempfile_in(path.with_file_name(""))?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        fchown(file.as_file(), Some(metadata.uid()), Some(metadata.gid()))?;
    }
    file.as_file().set_permissions(metadata.permissions())?;
    file.write_all(bytes)?;
    file.as_file().sync_all().map(|()| file)
}

impl Patch {
    /// A unified diff. Its paths are from the current folder, or from the home's if that lies elsewhere.
    pub fn diff(&self) -> &[u8] {
        &self.diff
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.changes.iter().map(|(path, _)| path.as_path())
    }

    /// Changes all the files or none. It refuses if any file of the home has changed since it was read.
    pub fn write(&self) -> Result<()> {
        let failure = |path: &Path, error: &dyn std::fmt::Display| {
            Diagnostic::general(format!("cannot write `{}`: {error}", path.display())).hint("no file was changed")
        };
        let prepare = |(path, new): &(PathBuf, Vec<u8>)| {
            let (_, old) = self
                .read
                .iter()
                .find(|(known, _)| known == path)
                .ok_or_else(|| failure(path, &"it was not read from a file"))?;
            // A link stays a link.
            let prepared =
                path.canonicalize().and_then(|target| Ok((stand_in(&target, new)?, stand_in(&target, old)?, target)));
            prepared.map_err(|error| failure(path, &error))
        };
        let prepared = self.changes.iter().map(prepare).collect::<Result<Vec<_>>>()?;
        if let Some((path, _)) = self.read.iter().find(|(path, bytes)| std::fs::read(path).ok().as_ref() != Some(bytes))
        {
            return Err(changed_meanwhile(path));
        }
        let mut done: Vec<(tempfile::NamedTempFile, PathBuf)> = Vec::new();
        for (new, old, target) in prepared {
            if let Err(error) = new.persist(&target) {
                let kept = done
                    .into_iter()
                    .filter_map(|(old, target)| old.persist(&target).is_err().then(|| target.display().to_string()));
                let (kept, problem) = (kept.collect::<Vec<_>>(), failure(&target, &error.error));
                return Err(if kept.is_empty() {
                    problem
                } else {
                    problem.hint(format!("these keep their repair: {}", kept.join(", ")))
                });
            }
            done.push((old, target));
        }
        Ok(())
    }
}
