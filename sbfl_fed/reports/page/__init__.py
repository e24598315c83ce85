"""The parts of the HTML report: its data, markup, style and scripts."""
