"""Problems that are shown to the user as one message, without a traceback."""


class FedrakError(Exception):
    """The job could not be done. The message names the place, the cause and the remedy."""

    exit_code = 1


class InputError(FedrakError):
    """A file, option or setting cannot be used as given."""

    exit_code = 2
