"""What `fedrak serve`, `invite` and `members` run."""
