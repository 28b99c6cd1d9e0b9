//! Standard output, and files that are written whole or not at all.

use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use kripke::{Diagnostic, Error, Sources, System, Trace};

const MOST_LINKS: u8 = 16;

/// Says whether anybody is still reading. A closed pipe is no error: the exit code still tells the verdict.
pub fn finish(written: io::Result<()>) -> Result<bool, Error> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::general(format!("cannot write the results: {error}")).into())
        }
        written => Ok(written.is_ok()),
    }
}

pub fn print(text: &str) -> Result<bool, Error> {
    // A pipe gets whole lines, for programs that search them.
    let fitted = console::Term::stdout().size_checked().map(|(_, width)| kripke::text::wrapped(text, width.into()));
    let text = fitted.as_deref().unwrap_or(text);
    // Stripping the colours into a buffer first spares a system call for every line.
    let mut styled = anstream::AutoStream::new(Vec::new(), anstream::stdout().current_choice());
    let mut out = io::stdout().lock();
    finish(
        styled.write_all(text.as_bytes()).and_then(|()| out.write_all(&styled.into_inner())).and_then(|()| out.flush()),
    )
}

pub fn print_bytes(bytes: &[u8]) -> Result<(), Error> {
    let mut out = io::stdout().lock();
    finish(out.write_all(bytes).and_then(|()| out.flush())).map(drop)
}

pub fn print_json(value: &impl serde::Serialize) -> Result<(), Error> {
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let written = serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from);
    finish(written.and_then(|()| writeln!(out)).and_then(|()| out.flush())).map(drop)
}

pub fn save_trace(system: &System, trace: &Trace, path: &Path) -> Result<(), Error> {
    save(system.sources(), path, &serde_json::to_vec_pretty(&system.saved(trace)).expect("a trace is plain data"))
}

/// On standard error. With nowhere left to say it, the exit code must do.
pub fn tell(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// The file that a path leads to, with links followed, though it or its folders are not there yet.
fn destination(path: &Path, links_left: u8) -> io::Result<PathBuf> {
    let mut reached = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        match part {
            Component::ParentDir => _ = reached.pop(),
            part => reached.push(part),
        }
        if let Ok(target) = reached.read_link() {
            let links_left = links_left.checked_sub(1).ok_or_else(|| io::Error::other("it has too many links"))?;
            reached = destination(&reached.with_file_name("").join(target), links_left)?;
        }
    }
    Ok(reached.canonicalize().unwrap_or(reached))
}

/// An error if the output would replace one of the inputs.
pub fn spare<'a>(inputs: impl IntoIterator<Item = &'a Path>, output: &Path) -> Result<(), Error> {
    let is_input = |target| inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == target));
    if destination(output, MOST_LINKS).is_ok_and(is_input) {
        let refusal = Diagnostic::general(format!("`{}` is one of the inputs", output.display()));
        return Err(refusal.hint("save it under another name").into());
    }
    Ok(())
}

pub fn save(sources: &Sources, path: &Path, content: &[u8]) -> Result<(), Error> {
    spare(sources.paths(), path)?;
    replace(path, content)
        .map_err(|error| Diagnostic::general(format!("cannot write `{}`: {error}", path.display())).into())
}

/// A link stays a link, a pipe or a device gets the content, and a file keeps its permissions.
fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    // These may stand for a file that the shell is appending to.
    let is_stream = ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|stream| path.starts_with(stream));
    if is_stream || path.metadata().is_ok_and(|old| !old.is_file()) {
        return std::fs::File::options().append(true).open(path)?.write_all(content);
    }
    let target = destination(path, MOST_LINKS)?;
    let old = target.metadata().ok();
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let folder = target.with_file_name("");
    std::fs::create_dir_all(&folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    old.into_iter().try_for_each(|old| file.as_file().set_permissions(old.permissions()))?;
    file.write_all(content)?;
    file.persist(target).map(drop).map_err(|error| error.error)
}
