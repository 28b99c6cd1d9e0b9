//! What a model asks and uses, read from the C that SPIN wrote for it, so that no Promela is parsed here.

use super::ASSERTIONS;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Property {
    Assertions,
    Deadlock,
    Acceptance,
    Progress,
    /// An `ltl` block or a never claim, under kripke's id and under pan's name.
    Claim {
        id: String,
        name: String,
    },
}

impl Property {
    pub fn id(&self) -> &str {
        match self {
            Self::Assertions => ASSERTIONS,
            Self::Deadlock => "deadlock",
            Self::Acceptance => "acceptance",
            Self::Progress => "progress",
            Self::Claim { id, .. } => id,
        }
    }
}

pub struct Outline {
    /// The properties that take a search for cycles.
    pub liveness: Vec<Property>,
    pub uses_rendezvous: bool,
    pub uses_priorities: bool,
    pub uses_timeout_or_provided: bool,
    /// pan's numbers for the automata that are processes rather than claims.
    proctypes: Vec<usize>,
}

impl Outline {
    pub fn read(spin_output: &str, pan_c: &str, pan_h: &str, pan_m: &str) -> Self {
        let mut outline = Self {
            liveness: Vec::new(),
            uses_rendezvous: is_set(pan_h, "SYNC"),
            uses_priorities: is_set(pan_h, "HAS_PRIORITY"),
            uses_timeout_or_provided: pan_m.contains("trpt->tau)&1") || is_set(pan_h, "HAS_PROVIDED"),
            proctypes: Vec::new(),
        };
        // Rows look like `1, /* name */`; the table ends at the built-in claim for non-progress.
        let rows = pan_c.lines().skip_while(|line| !line.starts_with("int Btypes[]")).skip(1);
        for (number, (kind, comment)) in rows.map_while(|row| row.trim().split_once(',')).enumerate() {
            let name = comment.trim_matches(['/', '*', ' ', '\t']);
            if kind == "1" {
                let is_ltl = spin_output.lines().any(|line| line.starts_with(&format!("ltl {name}:")));
                let id = if is_ltl { name } else { "never" };
                outline.liveness.push(Property::Claim { id: id.into(), name: name.into() });
            } else {
                outline.proctypes.push(number);
            }
        }
        for (table, property) in [("accpstate", Property::Acceptance), ("progstate", Property::Progress)] {
            if pan_c.lines().any(|line| outline.labels_a_process(table, line)) {
                outline.liveness.push(property);
            }
        }
        outline
    }

    /// Whether this line of `pan.c` enters a process's label into `table`.
    pub fn labels_a_process(&self, table: &str, line: &str) -> bool {
        let indices = line.trim().strip_prefix(table).and_then(|rest| rest.strip_prefix('[')?.strip_suffix("] = 1;"));
        indices.and_then(|text| text.split_once(']')?.0.parse().ok()).is_some_and(|n| self.proctypes.contains(&n))
    }
}

fn is_set(header: &str, name: &str) -> bool {
    header.lines().any(|line| {
        matches!(line.split_whitespace().collect::<Vec<_>>()[..], ["#define", key, value] if key == name && value != "0")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claims_accept_label_asks_for_no_acceptance_search() {
        let pan_c = "int Btypes[] = {\n 3,\t/* P */\n 1,\t/* safe */\n 1,\t/* never_0 */\n 0\t/* :np_: */\n};\n\
                     \taccpstate[1][4] = 1;\n\tprogstate[0][2] = 1;\n";
        let outline = Outline::read("ltl safe: [] (x)\n", pan_c, "#define SYNC\t0\n#define HAS_PRIORITY\t2\n", "");
        assert_eq!(outline.liveness.iter().map(Property::id).collect::<Vec<_>>(), ["safe", "never", "progress"]);
        assert_eq!((outline.uses_rendezvous, outline.uses_priorities), (false, true));
    }
}
