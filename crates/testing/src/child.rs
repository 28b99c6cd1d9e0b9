//! Runs a program under a time limit and measures it.

use std::ffi::OsStr;
use std::io::{self, Read, Seek};
use std::ops::AddAssign;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::Failure;

/// The cost of one program, or of several run in turn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub time: Duration,
    pub peak_bytes: u64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, next: Self) {
        self.time += next.time;
        self.peak_bytes = self.peak_bytes.max(next.peak_bytes);
    }
}

#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub cost: Cost,
}

/// A command that is stopped at `limit`. coreutils' `timeout` also stops grandchildren, such as gcc's passes.
pub fn command(program: impl AsRef<OsStr>, limit: Duration) -> Command {
    let mut command = Command::new("timeout");
    command.arg("--kill-after=5").arg(limit.as_secs_f64().to_string()).arg(program);
    command
}

/// Runs a [`command`] to its end. Being stopped, crashing and failing to start are failures; an exit code is not.
pub fn run(command: &mut Command) -> Result<Finished, Failure> {
    // Files, unlike pipes, cannot fill up while we wait.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    // On Linux this forgets our own peak of memory, which would count as the child's.
    let _ = std::fs::write("/proc/self/clear_refs", "5");
    let start = Instant::now();
    let usage = command.spawn()?.wait4()?;
    let cost = Cost { time: start.elapsed(), peak_bytes: usage.rusage.maxrss };
    let (stdout, stderr) = (contents(stdout)?, contents(stderr)?);
    match usage.status.code() {
        Some(code @ ..124) => Ok(Finished { code, stdout, stderr, cost }),
        Some(124) => Err(Failure::Unfinished("out of time".into())),
        _ => Err(Failure::Unfinished(format!("{} {}", usage.status, stderr.trim()))),
    }
}

fn contents(mut file: impl Read + Seek) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn an_exit_code_comes_with_both_outputs() {
        let script = "echo out; echo err >&2; exit 3";
        let finished = run(command("sh", Duration::from_secs(60)).args(["-c", script])).unwrap();
        assert_eq!((finished.code, &*finished.stdout, &*finished.stderr), (3, "out\n", "err\n"));
    }

    #[test]
    fn a_slow_program_is_stopped() {
        let outcome = run(command("sleep", Duration::from_millis(20)).arg("60"));
        assert_eq!(outcome.unwrap_err(), Failure::Unfinished("out of time".into()));
    }
}
