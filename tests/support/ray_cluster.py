"""A real Ray cluster that can reach nothing but itself.

Left alone, Ray asks cloud metadata addresses where it is, and reports its use. So it is told not to, and it runs in
namespaces of its own too: the network has only loopback, and every process ends with the first.
"""

import contextlib
import ctypes
import fcntl
import functools
import http.server
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from tests.support.processes import ENVIRONMENT

_UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
_SET_FLAGS, _UP = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP
_SIGNAL_AT_PARENT_S_END = 1  # PR_SET_PDEATHSIG


@functools.cache
def why_unconfined():
    """None if the namespaces can be made here."""
    if not shutil.which("unshare"):
        return "there is no program unshare"
    trial = subprocess.run([*_UNSHARE, "true"], capture_output=True, text=True)
    return (trial.stderr.strip() or "unshare failed") if trial.returncode else None


def run_confined(*arguments, **options):
    """Python with these arguments, in the one kind of place where `cluster` starts."""
    # Not pytest's folder, whose path is too long for Ray's sockets.
    with tempfile.TemporaryDirectory(prefix="ray") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = {name: value for name, value in ENVIRONMENT.items() if not name.startswith("RAY_")} | {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_memory_monitor_refresh_ms": "0",  # other tests' use of memory is no reason to end an agent
            "PYTHONDONTWRITEBYTECODE": "",  # or each of some twenty processes would compile all of the source
        }
        command = [*_UNSHARE, sys.executable, *map(str, arguments)]
        # unshare ignores SIGTERM, and would outlive a test run that is ended with it.
        end_with_us = functools.partial(ctypes.CDLL(None).prctl, _SIGNAL_AT_PARENT_S_END, signal.SIGKILL)
        return subprocess.run(command, env=environment, cwd=home, preexec_fn=end_with_us, **options)


def is_confined():
    has_only_loopback = [name for _, name in socket.if_nameindex()] == ["lo"]
    return has_only_loopback and os.environ.get("RAY_TMPDIR") == str(Path.home())


class _Listener(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def cluster(**head):
    """Yields it, and a function that adds a node. Both take the keywords of Ray's `add_node`."""
    assert is_confined(), "start this with run_confined"
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    with http.server.HTTPServer(("127.0.0.1", 0), _Listener) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        os.environ["RAY_USAGE_STATS_REPORT_URL"] = f"http://127.0.0.1:{listener.server_port}"
        from ray.cluster_utils import Cluster

        nodes = Cluster(shutdown_at_exit=False)

        def add_node(one_core=True, **options):
            """With `one_core` it is a machine of one core, and not that of the node before it."""
            allowed = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(0, [allowed[len(nodes.list_all_nodes()) % len(allowed)]] if one_core else allowed)
            try:
                return nodes.add_node(node_ip_address="127.0.0.1", include_dashboard=False, **options)
            finally:
                os.sched_setaffinity(0, allowed)

        add_node(no_monitor=True, include_log_monitor=False, **head)
        yield nodes, add_node
