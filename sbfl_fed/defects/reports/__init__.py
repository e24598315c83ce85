"""Reports of defect risks, metric tables and evaluations."""
