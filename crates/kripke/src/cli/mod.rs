//! Reads the command line, runs the command, and turns what happened into an exit code.

mod allocator;
mod arguments;
mod batch;
mod check;
mod devices;
mod example;
mod help;
mod machines;
mod output;
mod progress;
mod repair;
mod report;
mod simulate;
mod suites;
mod sweep;
mod timeline;
mod watch;

use clap::Parser;
use kripke::{Diagnostic, Error, Status};
use kripke_model::threads::with_deep_stack;

use arguments::{Arguments, Command, Form, Format};

pub fn run() -> Status {
    allocator::prepare();
    with_deep_stack(obey)
}

fn obey() -> Status {
    let Arguments { command, format } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return misused(&error),
    };
    if format == Form::Json {
        allocator::speak_json();
    }
    perform(command, format).unwrap_or_else(|error| failed(format, &error))
}

fn failed(form: Form, error: &Error) -> Status {
    form.print_error(&error.sources.paths().next().map_or(".".into(), |path| path.to_string_lossy()), error);
    error.status()
}

fn perform(command: Command, form: Form) -> Result<Status, Error> {
    // The commands with verdicts take any form.
    let plain = form.plain();
    match command {
        Command::Check(options) => batch::check(&options, form),
        Command::Compare(options) => machines::compare(&options, form),
        Command::Run(options) => devices::run(&options, form),
        Command::Stats(options) => check::stats(&options, plain?),
        Command::Tests(options) => suites::tests(&options, plain?),
        Command::Repair(options) => repair::repair(&options, plain?),
        Command::Emulate(options) => devices::emulate(&options),
        Command::Draw(options) => machines::draw(&options, plain?),
        Command::Convert(options) => machines::convert(&options, plain?),
        Command::Simplify(options) => machines::simplify(&options, plain?),
        Command::Simulate(options) => simulate::simulate(&options, plain?),
        Command::Example(options) => example::example(&options, plain?),
        Command::Manual(options) => help::manual(&options, plain?),
        Command::Explain(options) => help::explain(&options, plain?),
        Command::Completions(options) => help::completions(&options),
        Command::Man(options) => help::man(&options),
    }
}

fn misused(error: &clap::Error) -> Status {
    let printed = error.print();
    if !error.use_stderr() {
        return output::finish(printed).map_or_else(|error| failed(Form::Text, &error), |_| Status::Fine);
    }
    let words: Vec<_> = std::env::args_os().collect();
    if words.iter().any(|word| word == "--format=json") || words.windows(2).any(|pair| pair == ["--format", "json"]) {
        let text = error.to_string();
        let error = Error::from(Diagnostic::general(
            text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: "),
        ));
        let _ = output::print_json(&error.json());
    }
    Status::BadInput
}
