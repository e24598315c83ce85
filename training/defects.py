"""Builds the shipped defect model from a folder of the published tables.

python -m training.defects DATA
"""

from pathlib import Path

from benchmarks.defects.data import read_tables
from benchmarks.script import parser_for
from sbfl_fed.defects.learning.meta import meta_train
from sbfl_fed.defects.learning.model import SHIPPED, save_model


def main() -> None:
    parser = parser_for(__doc__, "data")
    parser.add_argument("--output", type=Path, default=SHIPPED)
    options = parser.parse_args()
    save_model(meta_train(list(read_tables(options.data).values())), options.output)


if __name__ == "__main__":
    main()
