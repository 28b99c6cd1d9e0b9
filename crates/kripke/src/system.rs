//! A model that has been read.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kripke_model::threads::with_deep_stack;
use kripke_model::{ExprId, Model, Outgrown};
use kripke_source::{Diagnostic, FileId, Sources, Span};

use crate::simulation::Goal;
use crate::subject::Subject;
use crate::{Error, Search, discovery, machines};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// By the file's extension, or else by its content
    #[default]
    Automatic,
    Promela,
    Smv,
    Prism,
    Dot,
    /// A transition table or a matrix
    Table,
    Mermaid,
    Plantuml,
    Graphwalker,
    Scxml,
    HomeAssistant,
    Rules,
}

impl Language {
    /// Whether the path, read as `given`, is a home.
    pub fn is_of_home(path: &Path, given: Self) -> bool {
        matches!(if given == Self::Automatic { Self::of(path, "") } else { given }, Self::HomeAssistant | Self::Rules)
    }

    fn of(path: &Path, text: &str) -> Self {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            _ if path.is_dir() => Self::HomeAssistant,
            Some("yaml" | "yml") => Self::HomeAssistant,
            Some("rules") => Self::Rules,
            Some("smv") => Self::Smv,
            Some("prism" | "nm" | "sm") => Self::Prism,
            _ if kripke_prism::recognises(text) => Self::Prism,
            _ if kripke_smv::recognises(text) => Self::Smv,
            _ => Self::Promela,
        }
    }
}

/// What is given along with a model's file.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub language: Language,
    /// Macros, each `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// For PRISM: each `NAME=VALUE`, or several with commas between.
    pub constants: Vec<String>,
    /// Formulas in the language's logics, which become `property#1` and so on.
    pub properties: Vec<String>,
    /// Files with one more such formula on each line. PRISM's are read as PRISM reads them.
    pub property_files: Vec<PathBuf>,
    /// A condition on one state. That it is never true becomes the last property, whose counterexample leads there.
    pub goal: Option<String>,
    /// Limits as in [`crate::Search`], for the errors that it takes a search to find.
    pub timeout: Option<Duration>,
    pub memory: Option<u64>,
    /// For a state diagram or table: further files of the same machine, and what the files leave unsaid.
    pub more_files: Vec<PathBuf>,
    pub reading: kripke_machines::Reading,
    /// Files and folders that the model may include, beside those in its own folder.
    pub allowed_paths: Vec<PathBuf>,
    /// Makes the transitions of each of its states equally likely.
    pub uniform: bool,
}

pub struct System {
    sources: Sources,
    /// For a language whose model may have to grow.
    program: Option<kripke_promela::Program>,
    /// For an input that is more than its model. The model may then be empty.
    subject: Option<Box<dyn Subject>>,
    model: Arc<Model>,
    defines: Vec<String>,
    constants: Vec<String>,
    properties: Vec<String>,
}

fn read(sources: &mut Sources, path: &Path) -> Result<FileId, Error> {
    machines::add_file(sources, path)
        .map_err(|error| Diagnostic::general(format!("cannot read `{}`: {error}", path.display())).into())
}

impl System {
    pub fn load(path: impl AsRef<Path>, input: &Input) -> Result<Self, Error> {
        let mut sources = Sources::default();
        let path = path.as_ref();
        // An empty source stands for a folder, whose language reads the files in it.
        let file = if path.is_dir() { sources.add(path, "") } else { read(&mut sources, path)? };
        Self::build(sources, file, input)
    }

    /// `name` is shown in messages, and includes are looked for beside it.
    pub fn from_text(name: impl AsRef<Path>, text: &str, input: &Input) -> Result<Self, Error> {
        let mut sources = Sources::default();
        let file = sources.add(name.as_ref(), text);
        Self::build(sources, file, input)
    }

    fn build(mut sources: Sources, file: FileId, input: &Input) -> Result<Self, Error> {
        let own = sources.path(file).to_owned();
        // Text that came from no file may have no folder.
        let _ = sources.allow(if own.is_dir() { &own } else { own.parent().unwrap_or(&own) });
        for path in &input.allowed_paths {
            let failure = |error| Diagnostic::general(format!("cannot allow `{}`: {error}", path.display()));
            sources.allow(path).map_err(failure)?;
        }
        let notation = machines::notation(input.language, &sources, file);
        let language = Some(input.language).filter(|&given| given != Language::Automatic || notation.is_some());
        let language = language.unwrap_or_else(|| Language::of(sources.path(file), sources.text(file)));
        let constants: Vec<FileId> = input.constants.iter().map(|text| sources.add("--const", text)).collect();
        let mut formulas: Vec<FileId> = input.properties.iter().map(|text| sources.add("--property", text)).collect();
        for path in &input.property_files {
            let list = read(&mut sources, path)?;
            if language == Language::Prism {
                formulas.push(list);
                continue;
            }
            for (above, line) in sources.text(list).to_owned().lines().enumerate() {
                // Blank lines in front keep the formula on its own line number.
                let is_formula =
                    !line.trim().is_empty() && !["//", "--"].iter().any(|mark| line.trim_start().starts_with(mark));
                formulas.extend(is_formula.then(|| sources.add(path, &("\n".repeat(above) + line))));
            }
        }
        let goal = input.goal.as_ref().map(|goal| Goal::new(&mut sources, language, goal)).transpose()?;
        formulas.extend(goal.iter().map(|goal| goal.property));
        let properties = formulas.iter().map(|&formula| sources.text(formula).trim().to_owned()).collect();
        with_deep_stack(|| {
            let mut subject: Option<Box<dyn Subject>> = None;
            let is_at_limit = Cell::new(false);
            let read = match language {
                Language::HomeAssistant | Language::Rules
                    if !input.defines.is_empty() || !constants.is_empty() || goal.is_some() =>
                {
                    Err(Diagnostic::general("`-D`, `--const` and `--from` do not apply to a home"))
                }
                _ if sources.path(file).is_dir() && language != Language::HomeAssistant => {
                    Err(Diagnostic::general(format!("cannot read `{}`: it is a folder", sources.path(file).display())))
                }
                _ if let Some(notation) = notation => {
                    machines::StateMachine::read(&mut sources, (file, notation), &formulas, input).map(|machine| {
                        subject = Some(Box::new(machine));
                        (Model::default(), None)
                    })
                }
                _ if input.uniform || !input.more_files.is_empty() || input.reading != Default::default() => {
                    Err(Diagnostic::general(
                        "several files, and the options for state diagrams and tables, apply only to those",
                    )
                    .hint("`--properties FILE` reads a file of properties, and `--each` checks several models"))
                }
                Language::HomeAssistant | Language::Rules if !own.is_dir() && sources.text(file).trim().is_empty() => {
                    Err(Diagnostic::at(Span { file, start: 0, end: 0 }, "this file is empty"))
                }
                Language::HomeAssistant | Language::Rules => {
                    crate::homes::Household::read(&mut sources, file, language, &formulas).map(|home| {
                        subject = Some(Box::new(home));
                        (Model::default(), None)
                    })
                }
                Language::Prism if !input.defines.is_empty() => {
                    Err(Diagnostic::general("PRISM has no macros, so `-D` does not apply")
                        .hint("`--const` sets a constant"))
                }
                Language::Prism => kripke_prism::read(
                    &sources,
                    file,
                    kripke_prism::Extras { constants: &constants, properties: &formulas },
                )
                .map(|model| (model, None)),
                _ if !constants.is_empty() => Err(Diagnostic::general("`--const` applies only to a PRISM model")),
                Language::Smv if !input.defines.is_empty() => {
                    Err(Diagnostic::general("SMV has no macros, so `-D` does not apply"))
                }
                Language::Smv => {
                    let limits = Search { timeout: input.timeout, memory: input.memory, ..Search::default() };
                    let budget = limits.budget();
                    let solver = |model: &Model, conditions: &[ExprId]| {
                        let found = kripke_symbolic::satisfy(model, conditions, budget);
                        found.inspect(|(_, values)| is_at_limit.set(values.is_err()))
                    };
                    kripke_smv::read(&sources, file, &formulas, &solver).map(|model| (model, None))
                }
                _ => kripke_promela::Program::read(&mut sources, file, &input.defines, &formulas)
                    .and_then(|program| Ok((program.lower()?, Some(program)))),
            };
            let (model, program) = read.map_err(|error| {
                let error = goal.iter().fold(error, |error, goal| goal.unwrapped(error));
                Error { is_at_limit: is_at_limit.get(), ..Error::new(&sources, error) }
            })?;
            let mut system = Self {
                sources,
                program,
                subject,
                model: Arc::new(model),
                defines: input.defines.clone(),
                constants: input.constants.clone(),
                properties,
            };
            while let Some(outgrown) = discovery::probe(&system.model) {
                system.grow(&outgrown)?;
            }
            Ok(system)
        })
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The ids of the properties, in the order in which they are answered.
    pub fn property_ids(&self) -> impl Iterator<Item = &str> {
        let own = self.subject().map(Subject::property_ids).unwrap_or_default();
        let lowered = if own.is_empty() { &self.model.properties[..] } else { &[] };
        lowered.iter().map(|property| property.id.as_str()).chain(own)
    }

    /// The trace in the form that [`crate::Simulation::replay`] takes, for saving as JSON.
    pub fn saved(&self, trace: &crate::Trace) -> crate::json::SavedTrace {
        let (defines, properties) = (self.defines.clone(), self.properties.clone());
        crate::json::SavedTrace {
            kripke_trace: crate::json::TRACE_FORMAT,
            defines,
            constants: self.constants.clone(),
            properties,
            trace: crate::json::Trace::of(&self.sources, trace),
        }
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    pub(crate) fn subject(&self) -> Option<&dyn Subject> {
        self.subject.as_deref()
    }

    /// Lowers a subject that was read without a model.
    pub(crate) fn provide_model(&mut self) -> Result<(), Error> {
        if let Some(subject) = self.subject().filter(|_| self.model.processes.is_empty()) {
            self.model = Arc::new(subject.lower().map_err(|error| Error::new(&self.sources, error))?);
        }
        Ok(())
    }

    pub(crate) fn grow(&mut self, outgrown: &Outgrown) -> Result<(), Error> {
        assert!(!outgrown.0.is_empty(), "a search that outgrew the model says how");
        let program = self.program.as_mut().expect("only a program's model can be outgrown");
        program.grow(outgrown);
        self.model = Arc::new(program.lower().map_err(|error| Error::new(&self.sources, error))?);
        Ok(())
    }

    /// Repeats `attempt`, each time with more room for processes, until the model is large enough for it.
    pub(crate) fn with_room<T: Send>(
        &mut self,
        attempt: impl Fn(&Arc<Model>) -> Result<T, Outgrown> + Sync,
    ) -> Result<T, Error> {
        with_deep_stack(|| {
            loop {
                match attempt(&self.model) {
                    Ok(result) => return Ok(result),
                    Err(outgrown) => self.grow(&outgrown)?,
                }
            }
        })
    }
}
