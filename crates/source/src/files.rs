//! The text of every file that a model was read from.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::{Encoding, normalised};

const MAX_FILE_BYTES: u64 = 256 << 20;

pub const NOT_ALLOWED: &str = "it lies outside the model's folder, and no `--allow-path` names it";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of `self` to the end of `last`, or `self` alone when `last` does not follow it.
    pub fn to(self, last: Span) -> Span {
        if last.file == self.file && last.end >= self.end { Span { end: last.end, ..self } } else { self }
    }
}

/// A place as a person names it. Lines and columns count from 1.
#[derive(Clone, Copy, Debug)]
pub struct Position<'a> {
    pub path: &'a Path,
    pub line: usize,
    pub column: usize,
}

#[derive(Clone, Debug)]
struct File {
    path: PathBuf,
    text: String,
    line_starts: Vec<u32>,
    /// Its name, if it is a sheet of a workbook.
    sheet: Option<String>,
    is_from_disk: bool,
    is_borrowed: bool,
}

impl File {
    fn new(path: PathBuf, text: &str) -> Self {
        let text = normalised(text);
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect();
        Self { path, text, line_starts, sheet: None, is_from_disk: false, is_borrowed: false }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<File>,
    /// Where the files that a model names may lie, with every link followed.
    allowed: Vec<PathBuf>,
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(Encoding::decode(&bytes).0)
}

impl Sources {
    /// Adds text that did not come from disk, such as a property given on the command line.
    pub fn add(&mut self, path: impl Into<PathBuf>, text: &str) -> FileId {
        self.files.push(File::new(path.into(), text));
        FileId(self.files.len() as u32 - 1)
    }

    /// Adds a sheet of a workbook, as text with a line for each row and a tab between cells.
    pub fn add_sheet(&mut self, path: impl Into<PathBuf>, name: &str, text: &str) -> FileId {
        let file = self.add(path, text);
        self.files[file.0 as usize].sheet = Some(name.to_owned());
        file
    }

    /// Reads a file in whatever encoding it was saved. A path is read only once.
    pub fn read(&mut self, path: &Path) -> io::Result<FileId> {
        if let Some(known) = self.files.iter().position(|file| file.path == path) {
            return Ok(FileId(known as u32));
        }
        self.files.push(File { is_from_disk: true, ..File::new(path.to_owned(), &read_text(path)?) });
        Ok(FileId(self.files.len() as u32 - 1))
    }

    /// Lets a model name this file, or the files in this folder.
    pub fn allow(&mut self, path: &Path) -> io::Result<()> {
        self.allowed.push(Path::new(".").join(path).canonicalize()?);
        Ok(())
    }

    pub fn is_allowed(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.allowed.iter().any(|allowed| path.starts_with(allowed)))
    }

    /// As [`Self::read`], for a path that a model gives. Otherwise a stranger's model could have any file shown.
    pub fn include(&mut self, path: &Path) -> io::Result<FileId> {
        if self.paths().all(|known| known != path) {
            self.check_access(path)?;
        }
        self.read(path)
    }

    fn check_access(&self, path: &Path) -> io::Result<()> {
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not an ordinary file"));
        }
        if self.is_allowed(path) { Ok(()) } else { Err(io::Error::other(NOT_ALLOWED)) }
    }

    /// As [`Self::include`], for a file that may hold credentials: its text is returned, and not kept.
    pub fn read_unlisted(&self, path: &Path) -> io::Result<String> {
        self.check_access(path)?;
        read_text(path)
    }

    /// Reads a file from outside the allowed paths, whose lines are then never quoted.
    pub fn borrow(&mut self, path: &Path) -> io::Result<FileId> {
        self.read(path).inspect(|file| self.files[file.0 as usize].is_borrowed = true)
    }

    pub fn may_quote(&self, file: FileId) -> bool {
        !self.files[file.0 as usize].is_borrowed
    }

    /// Gives a file another text, which [`Self::read`] then finds in the place of the disk's.
    pub fn replace(&mut self, file: FileId, text: &str) {
        let file = &mut self.files[file.0 as usize];
        *file = File::new(std::mem::take(&mut file.path), text);
    }

    pub fn is_from_disk(&self, path: &Path) -> bool {
        self.files.iter().any(|file| file.is_from_disk && file.path == path)
    }

    pub fn path(&self, file: FileId) -> &Path {
        &self.files[file.0 as usize].path
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.text.as_str())
    }

    pub fn text(&self, file: FileId) -> &str {
        &self.files[file.0 as usize].text
    }

    /// Lines count from 1.
    pub fn line(&self, file: FileId, line: usize) -> Option<&str> {
        let File { text, line_starts, .. } = &self.files[file.0 as usize];
        text[*line_starts.get(line.checked_sub(1)?)? as usize..].lines().next()
    }

    pub fn slice(&self, span: Span) -> &str {
        &self.text(span.file)[span.start as usize..span.end as usize]
    }

    /// `Sheet1!B4`, for a place in a workbook.
    pub fn cell(&self, span: Span) -> Option<String> {
        let file = &self.files[span.file.0 as usize];
        let (sheet, row) = (file.sheet.as_ref()?, self.position(span).line);
        let column = file.text[file.line_starts[row - 1] as usize..span.start as usize].matches('\t').count();
        let places = std::iter::successors(Some(column), |rest| (rest / 26).checked_sub(1));
        let letters =
            places.fold(String::new(), |later, place| format!("{}{later}", (b'A' + (place % 26) as u8) as char));
        Some(format!("{sheet}!{letters}{row}"))
    }

    /// The file's name without its folder, and the line or the cell, as in `automations.yaml:12`.
    pub fn place(&self, span: Span) -> String {
        let at = self.position(span);
        let within = self.cell(span).unwrap_or_else(|| at.line.to_string());
        format!("{}:{within}", at.path.file_name().unwrap_or_default().display())
    }

    pub fn position(&self, span: Span) -> Position<'_> {
        let file = &self.files[span.file.0 as usize];
        let line = file.line_starts.partition_point(|&start| start <= span.start);
        let column = file.text[file.line_starts[line - 1] as usize..span.start as usize].chars().count() + 1;
        Position { path: &file.path, line, column }
    }
}
