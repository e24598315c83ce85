"""Tables of software metrics."""
