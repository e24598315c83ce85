"""The trial's side of the experiments on order."""

from collections.abc import Sequence

from sbfl_fed.experiments.order.shared_state import take_snapshot
from sbfl_fed.rerun.observer import Observer, clock

CHECK_COST_SHARE = 0.5  # checks may add this much to the time of the tests between them


class OrderObserver(Observer):
    def sweep(self, tests: Sequence[str], victim: str, limit: float) -> None:
        """Run tests in order, and try the victim in a fork every few of them, so that one pass shows where it turns."""
        due = 0.0
        for done, test in enumerate(tests):
            start = clock()
            if start >= due and (observation := self._in_fork(lambda: self.runner.run(victim, limit))):
                self.tell({"after": done, "observation": observation})
                due = clock() + (clock() - start) / CHECK_COST_SHARE
            self.runner.run(test, limit)
        self.tell({"after": len(tests), "observation": self.runner.run(victim, limit)})

    def state_changed_by(self, tests: Sequence[str], limit: float) -> list[str]:
        """Name what these tests leave changed."""
        root = str(self.runner.session.config.rootpath)
        before = take_snapshot(root)
        for test in tests:
            self.runner.run(test, limit)
        self.runner.tear_down()
        after = take_snapshot(root)
        modules = {name.partition(":")[0] for name in before}  # one that a test imported is no change
        changed = [name for name in {**before, **after} if before.get(name) != after.get(name)]
        return [name.replace(":", ".").strip(".") for name in changed if name.partition(":")[0] in modules]
