#!/usr/bin/env python3
"""Usage: embed.py OUT.c FILE...

Writes the files as the table that src/web/assets.h declares, each under its own name.
"""

import hashlib
import sys
from pathlib import Path

TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


def row(path: Path) -> str:
    content = path.read_bytes()
    tag = hashlib.sha256(content).hexdigest()[:20]
    literal = "".join(f"\\{byte:03o}" for byte in content)
    return (
        f'{{"{path.name}", "{TYPES[path.suffix]}", "\\"{tag}\\"", "{literal}", {len(content)}}},\n'
    )


rows = "".join(row(Path(name)) for name in sys.argv[2:])
Path(sys.argv[1]).write_text(
    f'#include "web/assets.h"\nconst Asset assets[] = {{\n{rows}{{0}}}};\n'
)
