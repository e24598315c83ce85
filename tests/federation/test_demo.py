import subprocess
import sys
from pathlib import Path

DEMO = Path(__file__).parents[2] / "examples" / "federation" / "demo.py"


def test_the_demo_federates_the_teams_own_metrics(tmp_path):
    done = subprocess.run([sys.executable, DEMO], cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("defect: sent one sum") == done.stdout.count("ranking: sent") == 3
    assert "defect: team version 1 in use (AUC" in done.stdout
    assert "sent the gain of version 1" in done.stdout
