//! The `kripke` command.

mod cli;

use kripke_model::threads::with_deep_stack;

fn main() -> std::process::ExitCode {
    with_deep_stack(cli::run).into()
}
