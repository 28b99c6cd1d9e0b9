//! A child process or a serial port that speaks lines.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

use super::{Link, MOST_BYTES, MOST_WAITING, next};
use crate::Lost;
use crate::commands::Command;
use crate::settings::Serial;

pub struct Lines {
    sink: Box<dyn Write>,
    line_end: String,
    lines: Receiver<Result<String, Lost>>,
    /// The reader stops when this is gone.
    _presence: Arc<()>,
}

impl Lines {
    fn new(
        source: impl Read + Send + 'static,
        sink: Box<dyn Write>,
        line_end: &str,
        ending: &'static str,
    ) -> Result<Self, Lost> {
        let ((sender, lines), presence) = (sync_channel(MOST_WAITING), Arc::new(()));
        let (mut source, mut line, owner) = (BufReader::new(source), Vec::new(), Arc::downgrade(&presence));
        let delimiter = if line_end == "\r" { b'\r' } else { b'\n' };
        std::thread::Builder::new().spawn(move || {
            while owner.strong_count() > 0 {
                let message =
                    match source.by_ref().take((MOST_BYTES - line.len()) as u64).read_until(delimiter, &mut line) {
                        Ok(0) if line.is_empty() => Err(Lost(ending.to_owned())),
                        Ok(_) => Ok(String::from_utf8_lossy(&std::mem::take(&mut line)).trim().to_owned()),
                        Err(error) if error.kind() == io::ErrorKind::TimedOut => continue,
                        Err(error) => Err(error.into()),
                    };
                let is_last = message.is_err();
                if !matches!(&message, Ok(line) if line.is_empty()) && sender.send(message).is_err() || is_last {
                    break;
                }
            }
        })?;
        Ok(Self { sink, line_end: line_end.to_owned(), lines, _presence: presence })
    }
}

impl Link for Lines {
    fn send(&mut self, command: &Command) -> Result<Option<String>, Lost> {
        if let Command::Line(line) = command {
            self.sink.write_all(format!("{line}{}", self.line_end).as_bytes()).and_then(|()| self.sink.flush())?;
        }
        Ok(None)
    }

    fn receive(&mut self, patience: Duration) -> Result<Option<String>, Lost> {
        next(&self.lines, patience)
    }
}

pub fn open_port(serial: &Serial, timeout: Duration) -> Result<Lines, Lost> {
    let port = serialport::new(&serial.port, serial.baud.unwrap_or(115_200)).timeout(timeout).open();
    let port = port.map_err(|error| Lost(format!("cannot open {}: {error}", serial.port)))?;
    Lines::new(port.try_clone()?, Box::new(port), serial.line_end.as_deref().unwrap_or("\n"), "the port was closed")
}

pub struct Program {
    command: Vec<String>,
    folder: PathBuf,
    child: Child,
    lines: Lines,
    /// Nothing has been sent to it, so a restart would change nothing.
    is_fresh: bool,
}

impl Program {
    pub fn start(command: &[String], folder: PathBuf) -> Result<Self, Lost> {
        let program =
            if command[0].contains(['/', '\\']) { folder.join(&command[0]) } else { PathBuf::from(&command[0]) };
        let child = std::process::Command::new(program)
            .args(&command[1..])
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn();
        let mut child = child.map_err(|error| Lost(format!("cannot start `{}`: {error}", command[0])))?;
        let (sink, source) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Self {
            command: command.to_vec(),
            folder,
            child,
            lines: Lines::new(source, Box::new(sink), "\n", "the program has ended")?,
            is_fresh: true,
        })
    }

    fn stop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Link for Program {
    fn send(&mut self, command: &Command) -> Result<Option<String>, Lost> {
        match (command, std::mem::take(&mut self.is_fresh)) {
            (Command::Restart, true) => {}
            (Command::Restart, false) => {
                self.stop();
                *self = Self::start(&self.command, self.folder.clone())?;
                self.is_fresh = false;
            }
            _ => return self.lines.send(command).map_err(|_| Lost("the program has ended".to_owned())),
        }
        Ok(None)
    }

    fn receive(&mut self, patience: Duration) -> Result<Option<String>, Lost> {
        self.lines.receive(patience)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.stop();
    }
}
