"""Defect prediction: metric tables, mining of repositories, models and their reports."""
