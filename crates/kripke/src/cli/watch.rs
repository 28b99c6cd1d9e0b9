//! `kripke check --watch`.

use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use kripke::text::FAINT;
use kripke::{Diagnostic, Error};
use notify::{Event, RecursiveMode, Watcher};

use super::{Status, output};

/// An editor may save in several steps.
const SETTLING: Duration = Duration::from_millis(80);
/// A new file of such a kind may become part of a home.
const GATHERED: [&str; 3] = ["yaml", "yml", "rules"];

/// The folder is resolved even while the file is missing, and a link counts along with its target.
fn resolved(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let beside = std::path::absolute(path)
        .ok()
        .and_then(|path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)));
    beside.into_iter().chain(path.canonicalize())
}

/// Calls `check` now and after each change to the paths that it has given so far, until Ctrl-C.
pub fn watch(is_text: bool, mut check: impl FnMut() -> Vec<PathBuf>) -> Result<Status, Error> {
    let failure = |error: notify::Error| Diagnostic::general(format!("cannot watch the files: {error}"));
    let (sender, events) = mpsc::channel::<notify::Result<Event>>();
    let (mut watcher, mut paths, mut folders) =
        (notify::recommended_watcher(sender).map_err(failure)?, BTreeSet::new(), BTreeSet::new());
    loop {
        if is_text && std::io::stdout().is_terminal() {
            output::finish(console::Term::stdout().clear_screen())?;
        }
        let began = SystemTime::now();
        let new: Vec<PathBuf> =
            check().iter().flat_map(|path| resolved(path)).filter(|path| paths.insert(path.clone())).collect();
        // Editors replace a file, so its folder is watched.
        for folder in new.iter().filter_map(|path| if path.is_dir() { Some(path.as_path()) } else { path.parent() }) {
            if folders.insert(folder.to_owned()) {
                watcher.watch(folder, RecursiveMode::NonRecursive).map_err(failure)?;
            }
        }
        if paths.is_empty() {
            return Err(Diagnostic::general("there is no folder to watch").into());
        }
        let was_saved_unseen = |path: &PathBuf| {
            path.is_file() && path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time > began)
        };
        if new.iter().any(was_saved_unseen) {
            continue;
        }
        super::output::tell(&format!("{FAINT}watching for changes; Ctrl-C ends{FAINT:#}\n"));
        let has_home = paths.iter().any(|path| path.is_dir() || is_gathered(path));
        let matters = |event: &Event| {
            !event.kind.is_access()
                && event.paths.iter().any(|path| paths.contains(path) || has_home && is_gathered(path))
        };
        events.iter().flatten().find(matters);
        std::thread::sleep(SETTLING);
        events.try_iter().for_each(drop);
    }
}

fn is_gathered(path: &Path) -> bool {
    path.extension().is_some_and(|extension| GATHERED.iter().any(|known| extension == *known))
}
