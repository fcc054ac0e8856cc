"""Record R's C50 in c50.json. Run it from the top folder, with that on PYTHONPATH."""

import json
import tempfile
from pathlib import Path

from benchmarks import quinlan_peers as peers
from weka_trees import read_example

DATA = ("credit-g", "diabetes", "glass", "ionosphere", "segment-challenge", "soybean", "vote")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        tables = {name: peers.write_csv(*read_example(name), Path(folder, name)) for name in DATA}
        results = {
            kind: {name: peers.c50_quality(tables[name], variant)._asdict() for name in DATA}
            for kind, variant in peers.VARIANTS.items()
        }
    Path(__file__).with_name("c50.json").write_text(json.dumps(results, indent=2) + "\n")
