import subprocess
import sys
from pathlib import Path

DEMO = Path(__file__).parents[2] / "examples" / "federation" / "demo.py"


def test_the_demo_federates_both_models(tmp_path):
    done = subprocess.run([sys.executable, DEMO], cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("sent one sum") == 6
    assert "defect: team version 1" in done.stdout
    assert "Aggregations so far: 2" in done.stdout
