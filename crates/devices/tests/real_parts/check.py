"""Finds the example lamp's faults through a pseudo-terminal, a Mosquitto broker and Home Assistant, all on loopback.

Usage: check.py KRIPKE, with a Python that has homeassistant. It needs mosquitto, its clients, and openssl.
"""

import json
import os
import pty
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import tty
from contextlib import ExitStack, contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
LAMP = HERE.parents[3] / "examples" / "dimmer"
KRIPKE = str(Path(sys.argv[1]).resolve())
FOLDER = Path(tempfile.mkdtemp())
PASSWORD = secrets.token_hex()
WAITS = 'timeout = "1s"\nsilence = "30ms"\n'

# For each fault: the options that find it, and the transition that the run must name.
FAULTS = {
    "mute": (["--cover", "transitions"], "dimmed -> off: off / level 0"),
    "drifting": (["--cover", "complete", "--extra-states", "0"], "night -> night: dim / ok"),
}


def lamp(fault):
    return [KRIPKE, "emulate", str(LAMP / "device.csv"), *(["--given", fault] if fault else [])]


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(is_ready, seconds=120):
    deadline = time.monotonic() + seconds
    while not is_ready():
        assert time.monotonic() < deadline, "it did not come up"
        time.sleep(0.02)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_run(adapter, *options, secret=PASSWORD):
    (FOLDER / "adapter.toml").write_text(adapter)
    command = [KRIPKE, "run", LAMP / "lamp.csv", "--adapter", FOLDER / "adapter.toml", "--format", "json", *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, env={**os.environ, "SECRET": secret}, text=True)


def results(process, code):
    output = process.communicate()[0]
    assert process.returncode == code and PASSWORD not in output, output
    return json.loads(output)["tests"]


def find_faults(name, connected):
    """`connected` puts a lamp with a fault behind the link, and gives the adapter and its secret."""
    with connected(None) as (adapter, secret):
        results(start_run(adapter, "--restart", secret=secret), 0)
    for fault, (options, transition) in FAULTS.items():
        with connected(fault) as (adapter, secret):
            tests = results(start_run(adapter, "--restart", *options, secret=secret), 1)
        assert transition in [test["failure"]["transition"] for test in tests if test["verdict"] == "failed"], tests
    print(f"{name}: the sound lamp passes, and {len(FAULTS)} faults are found")


@contextmanager
def on_a_terminal(fault):
    device, port = pty.openpty()
    tty.setraw(port)
    with running(lamp(fault), stdin=device, stdout=device):
        yield f'{WAITS}reset = "!"\nserial.port = "{os.ttyname(port)}"', PASSWORD


class Broker:
    """With TLS and a password."""

    def __init__(self):
        self.port = free_port()
        for name in ("ours", "other"):
            request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
            extensions = ["-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:FALSE"]
            files = ["-keyout", FOLDER / f"{name}.key", "-out", FOLDER / f"{name}.pem"]
            subprocess.run([*request, *extensions, *files], check=True, capture_output=True)
        subprocess.run(["mosquitto_passwd", "-b", "-c", FOLDER / "passwords", "tester", PASSWORD], check=True)
        settings = [f"listener {self.port} 127.0.0.1", "user root", "set_tcp_nodelay true", "log_type error"]
        files = {"certfile": "ours.pem", "keyfile": "ours.key", "password_file": "passwords"}
        settings += [f"{setting} {FOLDER / name}" for setting, name in files.items()]
        (FOLDER / "mosquitto.conf").write_text("\n".join(settings) + "\n")

    def adapter(self, authority="ours"):
        address = f'url = "mqtts://localhost:{self.port}"\nca_file = "{authority}.pem"\n'
        rest = 'username = "tester"\npassword_env = "SECRET"\ntopic = "lamp/in"\nwatch = ["lamp/out"]'
        return f'{WAITS}reset = "!"\nignore = ["alive *"]\n[mqtt]\n{address}{rest}'

    @contextmanager
    def connected(self, fault):
        login = ["-h", "localhost", "-p", str(self.port), "--cafile", FOLDER / "ours.pem", "-u", "tester"]
        login += ["-P", PASSWORD, "--nodelay"]
        publish, pipe = ["mosquitto_pub", *login], subprocess.PIPE
        with ExitStack() as stack:
            self.process = stack.enter_context(running(["mosquitto", "-c", FOLDER / "mosquitto.conf"], stderr=pipe))
            wait_for(lambda: listens(self.port))
            # The lamp is up once it has answered a retained question. Its answer stays, as old news.
            subprocess.run([*publish, "-t", "lamp/in", "-r", "-m", "?"], check=True)
            inputs = stack.enter_context(running(["mosquitto_sub", *login, "-t", "lamp/in"], stdout=pipe))
            device = stack.enter_context(running(lamp(fault), stdin=inputs.stdout, stdout=pipe))
            stack.enter_context(running([*publish, "-t", "lamp/out", "-r", "-l"], stdin=device.stdout))
            subprocess.run(["mosquitto_sub", *login, "-t", "lamp/out", "-C", "1", "-W", "20"], check=True, stdout=pipe)
            chatter = ["-t", "lamp/out", "-m", "alive 1", "--repeat", "10000", "--repeat-delay", "0.1"]
            stack.enter_context(running([*publish, *chatter], stderr=pipe))
            yield self.adapter(), PASSWORD

    def lose_and_resume(self):
        journal, options = FOLDER / "adapter.journal", ["--cover", "complete"]
        with self.connected(None) as (adapter, _):
            for attempt in ((self.adapter("other"), PASSWORD), (adapter, "wrong")):
                assert results(start_run(attempt[0], secret=attempt[1]), 3)[0]["verdict"] == "connection-lost"
            run = start_run(adapter, *options)
            wait_for(lambda: journal.read_text().count('"verdict":"passed"') >= 2)
            self.process.kill()
            before = results(run, 3)
        passed = [test for test in before if test["verdict"] == "passed"]
        assert {test["verdict"] for test in before} - {"unfinished"} == {"passed", "connection-lost"}, before
        with self.connected(None) as (adapter, _):
            assert results(start_run(adapter, *options, "--resume"), 0)[: len(passed)] == passed
        print("Mosquitto: a wrong certificate, a wrong password and a kill lose the connection, and the run resumes")


@contextmanager
def in_home_assistant(fault):
    port = free_port()
    with running([sys.executable, HERE / "hub.py", str(port), *lamp(fault)], stdout=subprocess.PIPE, text=True) as hub:
        token = hub.stdout.readline().strip()
        commands = 'reset = { service = "lamp.send", json = { line = "!" } }\n'
        commands += 'inputs."*" = { service = "lamp.send", json = { line = "{input}" } }\n'
        # A state that stays the same is no news, so the lamp numbers its answers.
        answers = ("ok", "error", *(f"level {level}" for level in (0, 5, 30, 100)))
        outputs = "".join(f'"{text}" = "* {text}"\n' for text in answers)
        link = f'[home_assistant]\nurl = "http://127.0.0.1:{port}"\ntoken_env = "SECRET"\nwatch = ["sensor.lamp"]'
        yield f"{WAITS}{commands}[outputs]\n{outputs}{link}", token


find_faults("a pseudo-terminal", on_a_terminal)
broker = Broker()
find_faults("Mosquitto", broker.connected)
broker.lose_and_resume()
find_faults("Home Assistant", in_home_assistant)
