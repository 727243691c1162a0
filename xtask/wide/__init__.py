"""Times every command, route, page and tool, at a usual size and at ten times that."""

import sys
from pathlib import Path

# `xtask` is no package to a type checker, so its folders import each other by their own names.
sys.path.append(str(Path(__file__).parent.parent))
