//! Generates, compiles and runs pan so that each search concerns one property alone.
//!
//! As generated, pan stops at the first error of any kind. A few edits to `pan.c` keep the kinds apart.

use std::fs;
use std::path::{self, Path};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use super::outline::{Outline, Property};
use super::pan::Report;
use crate::Failure;
use crate::child::{self, Cost};

const EDITS: [(&str, &str); 3] = [
    // `-A` skips the processes' assertions only, and keeps those of the claim and the checks of array bounds.
    ("if (!a && !noasserts)", r#"if (!a && (!noasserts || ii < BASE || !strcmp(s, "- invalid array index")))"#),
    // `-q` reports every state without a successor, valid end or not.
    ("(!strict || qs_empty())", "!strict"),
    ("if (strict) return qs_empty();", "if (strict) return 0;"),
];

/// Extra arguments for each tool, and the time that each run of one may take.
pub struct Settings {
    pub spin: Vec<String>,
    pub gcc: Vec<String>,
    pub pan: Vec<String>,
    pub limit: Duration,
}

/// One compilation of `pan.c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Build {
    Safety,
    Acceptance,
    Progress,
    Claims,
}

pub struct Verifier {
    pub outline: Outline,
    /// What SPIN and gcc have taken so far.
    pub preparation: Cost,
    /// What pan has taken so far.
    pub searching: Cost,
    settings: Settings,
    folder: TempDir,
    source: String,
    built: Vec<Build>,
}

impl Verifier {
    pub fn generate(file: &Path, settings: Settings) -> Result<Self, Failure> {
        let folder = tempfile::tempdir()?;
        let mut spin = child::command("spin", settings.limit);
        let spin = child::run(spin.current_dir(&folder).args(&settings.spin).arg("-a").arg(path::absolute(file)?))?;
        if spin.code != 0 || !folder.path().join("pan.c").exists() {
            let output = spin.stdout + &spin.stderr;
            // SPIN calls a dubious `else` an error, yet goes on.
            let reason = output.lines().find(|line| line.to_lowercase().contains("error") && !line.contains("dubious"));
            return Err(Failure::Refused(reason.unwrap_or(&output).into()));
        }
        let read = |name| fs::read(folder.path().join(name)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let mut source = read("pan.c")?;
        for (old, new) in EDITS {
            if !source.contains(old) {
                return Err(Failure::Unfinished(format!("this version of SPIN does not write `{old}`")));
            }
            source = source.replace(old, new);
        }
        let header = read("pan.h")?;
        let outline = Outline::read(&spin.stdout, &source, &header, &read("pan.m")?);
        if outline.uses_priorities {
            // SPIN forgets the priority when it works out a process's padding, so pan would overlook bit variables.
            let unmasked =
                |line: &str| match line.strip_prefix("#define Air").and_then(|rest| rest.split_whitespace().next()) {
                    Some(number) => format!("#define Air{number} 0\n"),
                    None => format!("{line}\n"),
                };
            fs::write(folder.path().join("pan.h"), header.lines().map(unmasked).collect::<String>())?;
        }
        let (preparation, searching) = (spin.cost, Cost::default());
        Ok(Self { outline, preparation, searching, settings, folder, source, built: Vec::new() })
    }

    /// Searches for a violation of `property`, with a cycle being weakly fair if `fair` is set.
    pub fn check(&mut self, property: &Property, fair: bool) -> Result<Report, Failure> {
        let (build, flags) = match property {
            Property::Assertions => return self.search(Build::Safety, &["-E"]),
            Property::Deadlock => return self.search(Build::Safety, &["-A"]),
            Property::Acceptance => (Build::Acceptance, vec!["-a"]),
            Property::Progress => (Build::Progress, vec!["-l"]),
            Property::Claim { name, .. } => (Build::Claims, vec!["-a", "-N", name]),
        };
        // With a single claim pan ignores `-N` and reads no flag past its value, so the name comes last.
        let flags: Vec<_> = ["-A", "-E"].into_iter().chain(fair.then_some("-f")).chain(flags).collect();
        self.search(build, &flags)
    }

    pub fn search(&mut self, build: Build, flags: &[&str]) -> Result<Report, Failure> {
        if !self.built.contains(&build) {
            self.compile(build)?;
        }
        let mut pan = self.command(&format!("./{build:?}"));
        let pan = child::run(pan.arg("-n").args(&self.settings.pan).args(flags))?;
        self.searching += pan.cost;
        Report::read(&(pan.stdout + &pan.stderr))
    }

    fn compile(&mut self, build: Build) -> Result<(), Failure> {
        let (flags, has_claim): (&[&str], _) = match build {
            Build::Safety => (&["-DNOCLAIM", "-DSAFETY", "-DNOFAIR"], false),
            Build::Acceptance => (&["-DNOCLAIM"], false),
            Build::Progress => (&["-DNP"], true),
            Build::Claims => (&[], true),
        };
        // A process's accept label would pass for the claim's.
        let kept = self.source.lines().filter(|line| !(has_claim && self.outline.labels_a_process("accpstate", line)));
        fs::write(self.folder.path().join("pan.c"), kept.collect::<Vec<_>>().join("\n"))?;
        let mut gcc = self.command("gcc");
        let gcc =
            child::run(gcc.args(&self.settings.gcc).args(flags).args(["-w", "pan.c", "-o", &format!("{build:?}")]))?;
        if gcc.code != 0 {
            let reason = gcc.stderr.lines().find(|line| line.contains("error"));
            return Err(Failure::Refused(reason.unwrap_or(&gcc.stderr).into()));
        }
        self.preparation += gcc.cost;
        self.built.push(build);
        Ok(())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = child::command(program, self.settings.limit);
        command.current_dir(&self.folder);
        command
    }
}
