"""The Flower `ServerApp` that conducts a member's visit."""

import logging

from flwr.app import Context, MessageType
from flwr.serverapp import Grid, ServerApp
from pydantic import ValidationError

from sbfl_fed.federation.flower.envelope import MalformedMessageError, P, unwrap, wrap
from sbfl_fed.federation.protocol import Claim, Claims, Gain, Goodbye, Grants, Payload, Receipt, Update, Updates
from sbfl_fed.federation.server.team import Team

log = logging.getLogger("fedrak.server")

PATIENCE = 300.0  # seconds for a member to answer; it works out its gradients in that time


class MemberLeftError(Exception):
    pass


def build_server_app(team: Team) -> ServerApp:
    app = ServerApp()

    @app.main()
    def conduct_visit(grid: Grid, context: Context) -> None:
        member = str(context.run_config["member"])
        [node] = grid.get_node_ids()

        def ask(message_type: str, payload: Payload, answer: type[P]) -> P:
            message = grid.create_message(wrap(payload), message_type, node, "")
            for reply in grid.send_and_receive([message], timeout=PATIENCE):
                return unwrap(reply, answer)
            raise MemberLeftError

        def exchange() -> Receipt:
            try:
                claims = ask(MessageType.QUERY, team.offer(member), Claims).claims
                grants = Grants(granted=[claim.id for claim in claims if team.grant(member, claim)])
                sent = ask(MessageType.TRAIN, grants, Updates) if claims else Updates(updates=[])
            except (ValidationError, MalformedMessageError) as error:
                log.warning("rejected a message from %s: %s", member, describe(error))
                return Receipt(models={}, error=describe(error))
            verdicts = team.receive(member, sent)
            return Receipt(verdicts=verdicts, models=team.models())

        try:
            ask(MessageType.EVALUATE, exchange(), Goodbye)
        except (MemberLeftError, ValidationError, MalformedMessageError):
            return

    return app


def describe(error: ValidationError | MalformedMessageError) -> str:
    """Names the field and the fault, but repeats nothing that the member wrote."""
    if isinstance(error, MalformedMessageError):
        return str(error)
    first = error.errors()[0]
    known = {name for payload in (Claims, Claim, Updates, Update, Gain) for name in payload.model_fields}
    place = ".".join(str(part) for part in first["loc"] if part in known) or "the message"
    return f"{place} is not valid ({first['type'].replace('_', ' ')})"
