"""JupyterLab opens on the lessons, and its launcher has a tile for the dashboard."""

import sys

c = get_config()  # noqa: F821

c.LabApp.default_url = "/lab/tree/notebooks"
c.ServerProxy.servers = {
    "ampviz": {
        "command": [
            *(sys.executable, "-m", "ampviz", "serve", "--no-browser", "--processes", "1"),
            *("--port", "{port}", "--prefix", "{base_url}ampviz"),
        ],
        "absolute_url": True,
        "timeout": 60,
        # Jupyter has checked the visitor and her origin, whose name cannot be known in advance.
        "request_headers_override": {"Origin": "http://localhost:{port}"},
        "launcher_entry": {"title": "ampviz dashboard", "path_info": "ampviz/apps"},
    }
}
