"""Start the installed nodes directly, since the ROS wheels have no launch."""

import json
import subprocess
from contextlib import ExitStack
from pathlib import Path

from ament_index_python.packages import get_package_prefix

from surg_assist.web.listening import handed_over_descriptors


def start_node(
    stack: ExitStack, name: str, namespace: str = "/", **parameters: object
) -> "subprocess.Popen[bytes]":
    """It is stopped, and waited for, when `stack` closes."""
    executable = Path(get_package_prefix("surg_assist"), "lib", "surg_assist", name)
    command = [str(executable), "--ros-args", "--log-level", "error", "-r", f"__ns:={namespace}"]
    for key, value in parameters.items():
        command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
    page_socket = handed_over_descriptors() if name == "view_node" else ()
    process = stack.enter_context(subprocess.Popen(command, pass_fds=page_socket))
    stack.callback(process.terminate)
    return process
