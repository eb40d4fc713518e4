"""Usage: python host.py IN OUT"""

import sys
from pathlib import Path

import graft

graph = Path(sys.argv[1]).read_bytes()
sharded = graft.rewrite(graph, "auto_shard", num_workers=3, index=1)
Path(sys.argv[2]).write_bytes(sharded)
