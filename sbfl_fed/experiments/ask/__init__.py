"""`--ask`: the user's own language model reads a page about each unexplained cause, and reruns check its fix."""
