//! Each function reads any text as one language. It may refuse, but must not panic, hang or run out of memory.

use kripke_machines::{Notation, Reading};
use kripke_source::{FileId, Result, Sources};

/// No path is allowed, so the text can include no file. An error must be fit to show.
fn attempt<T>(name: &str, text: &str, read: impl FnOnce(&mut Sources, FileId) -> Result<T> + Send) {
    let work = || {
        let mut sources = Sources::default();
        let file = sources.add(name, text);
        if let Err(error) = read(&mut sources, file) {
            error.span.inspect(|&span| _ = sources.position(span));
            error.render(&sources);
        }
    };
    // As deep a stack as the command has.
    std::thread::scope(|scope| drop(std::thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, work)));
}

pub fn promela(text: &str) {
    attempt("fuzz/m.pml", text, |sources, file| kripke_promela::Program::read(sources, file, &[], &[])?.lower());
}

pub fn smv(text: &str) {
    attempt("m.smv", text, |sources, file| kripke_smv::read(sources, file, &[], &|_, _| None));
}

pub fn prism(text: &str) {
    let (model, properties) = text.split_once("\n====\n").unwrap_or((text, ""));
    attempt("m.prism", model, |sources, file| {
        let properties = &[sources.add("m.props", properties)];
        kripke_prism::read(sources, file, kripke_prism::Extras { constants: &[], properties })
    });
}

/// The content says which notation it is.
pub fn machines(text: &str) {
    attempt("m", text, |sources, file| {
        let notation = Notation::of(sources.path(file), text).unwrap_or(Notation::Table);
        let chart = kripke_machines::read(sources, &[(file, notation)], &Reading::default())?;
        kripke_chart::Machine::new(&chart, &[]).verify_claims()
    });
}

pub fn rules(text: &str) {
    attempt("m.rules", text, |sources, file| {
        let mut home = kripke_home::Home::default();
        kripke_rules::read(&mut home, sources, file, &[]).map(|()| home.settle())
    });
}

pub fn home_assistant(text: &str) {
    attempt("fuzz/m.yaml", text, |sources, file| {
        kripke_home_assistant::read(sources, file, |_, _| Ok(Vec::new())).map(|mut home| home.settle())
    });
}
