"""Home Assistant with its HTTP API on loopback, and a program behind the service lamp.send and sensor.lamp.

Usage: hub.py PORT COMMAND... It prints an access token when it is ready.
"""

import asyncio
import itertools
import sys
import tempfile

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.auth.const import GROUP_ID_ADMIN
from homeassistant.setup import async_setup_component


def keep_to_loopback(event, arguments):
    """Home Assistant looks up its route to the internet, and listens everywhere if its own port is taken."""
    if event in ("socket.bind", "socket.connect", "socket.sendto") and arguments[1][0] != "127.0.0.1":
        raise PermissionError(f"{arguments[1]} is not on loopback")


async def main():
    hass = core.HomeAssistant(tempfile.mkdtemp())
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    settings = {"http": {"server_host": ["127.0.0.1"], "server_port": int(sys.argv[1])}}
    assert await async_setup_component(hass, "api", settings)

    pipe = asyncio.subprocess.PIPE
    lamp = await asyncio.create_subprocess_exec(*sys.argv[2:], stdin=pipe, stdout=pipe)

    async def send(call):
        lamp.stdin.write(f"{call.data['line']}\n".encode())

    hass.services.async_register("lamp", "send", send)
    hass.states.async_set("sensor.lamp", "new")
    await hass.async_start()
    await hass.async_block_till_done()
    user = await hass.auth.async_create_system_user("tester", group_ids=[GROUP_ID_ADMIN])
    print(hass.auth.async_create_access_token(await hass.auth.async_create_refresh_token(user)), flush=True)
    for number in itertools.count():
        hass.states.async_set("sensor.lamp", f"{number} {(await lamp.stdout.readline()).decode().strip()}")


sys.addaudithook(keep_to_loopback)
asyncio.run(main())
