//! Where kripke's answers on one model depart from SPIN's.

use std::path::Path;

use kripke_testing::kripke::Kripke;
use kripke_testing::spin::{ASSERTIONS, Answers};
use kripke_testing::{Failure, differences};

pub fn disagreements(kripke: &Kripke, file: &Path, spin: &Result<Answers, Failure>) -> Vec<String> {
    match spin {
        Ok(answers) => against(answers, kripke, file).unwrap_or_else(|failure| vec![format!("kripke {failure}")]),
        Err(Failure::Refused(reason)) => match kripke.check(file, &[]) {
            Err(Failure::Refused(_)) => Vec::new(),
            _ => vec![format!("only SPIN refused the model: {reason}")],
        },
        Err(Failure::Unfinished(_)) => Vec::new(),
    }
}

fn against(spin: &Answers, kripke: &Kripke, file: &Path) -> Result<Vec<String>, Failure> {
    let (mut verdicts, _) = kripke.check(file, &[])?;
    let mut found = Vec::new();
    if let Some(expected) = spin.states {
        let states = kripke.states(file)?;
        found.extend((states != expected).then(|| format!("states: SPIN {expected}, kripke {states}")));
    } else {
        verdicts.retain(|id, _| id == ASSERTIONS);
    }
    found.extend(differences("SPIN", &spin.verdicts, &verdicts));
    if let Some(expected) = &spin.fair_verdicts {
        let (verdicts, _) = kripke.check(file, &["--fair"])?;
        found.extend(differences("SPIN", expected, &verdicts).iter().map(|difference| format!("--fair {difference}")));
    }
    Ok(found)
}
