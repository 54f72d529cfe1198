"""Every command and view through each interface that has it, at three sizes."""

from functools import cache, partial

from tests.benchmarks import catalogue
from tests.benchmarks.interfaces import INTERFACES
from tests.benchmarks.measuring import (
    FailedError,
    floor,
    mb,
    ms,
    peak_mb,
    table,
    take_turns,
    typical,
)

NEAREST_FLOORS = 3  # The load drifts, so a row is set against the floors around it.
TITLES = {"cli": "command line", "python": "Python", "mcp": "MCP", "web": "web"}


def reads(bench):
    operations_of = partial(catalogue.reads, mined=bool(bench.options.checkout))
    prepared(bench).report("Reads", operations_of, warm=True)


def writes(bench):
    prepared(bench).report("Writes", catalogue.writes)


def jobs(bench):
    operations_of = partial(catalogue.other_jobs, folder=bench.folder)
    prepared(bench).report("Other jobs", operations_of, most_runs=1)


@cache
def prepared(bench):
    run = Run(bench)
    operations_of = partial(catalogue.deriving_jobs, mined=bool(bench.options.checkout))
    run.report("Jobs that derive", operations_of, most_runs=1)
    return run


class Run:
    def __init__(self, bench):
        self.bench, self.subjects = bench, bench.sizes
        self.send, self.pids = {}, {}
        for interface, connect in INTERFACES.items():
            for subject in self.subjects:
                key = interface, subject.name
                self.send[key], self.pids[key] = bench.stack.enter_context(connect(subject))

    def report(self, title, operations_of, most_runs=catalogue.MOST_RUNS, warm=False):
        floors, rows = [floor()], {interface: {} for interface in TITLES}
        for operations in zip(*map(operations_of, self.subjects), strict=True):
            name = operations[0].name
            contestants = {
                (interface, subject.name): partial(self._once, interface, subject, request)
                for interface in INTERFACES
                for subject, operation in zip(self.subjects, operations, strict=True)
                if (request := getattr(operation, interface))
            }
            floors.append(floor())
            try:
                if warm:
                    for subject in self.subjects:
                        contestants["python", subject.name]()
                found = take_turns(contestants, self.bench.options.seconds, most_runs)
            except FailedError as error:
                self.bench.fail(f"{name}: {error}")
                continue
            floors.append(floor())
            base = typical(floors[-NEAREST_FLOORS:])
            for (interface, _), costs in found.items():
                rows[interface].setdefault((name, base), []).append(costs)
        for interface, measured in rows.items():
            if measured:
                self._print(f"{title}: {TITLES[interface]}", interface, measured, typical(floors))

    def _once(self, interface, subject, request):
        return self.send[interface, subject.name](_resolved(request))

    def _print(self, title, interface, measured, usual_floor):
        rows, whole = [], interface == "cli"
        for (name, base), runs in measured.items():
            _, history, larger = costs = list(map(typical, runs))
            command, comma, detail = name.partition(",")
            row = [f"`{command}`{comma}{detail}"]
            row += [f"{cost.wall / base.wall:.2f}" for cost in costs]
            row += [f"{larger.wall / history.wall:.1f}", ms(history), len(runs[1])]
            rows.append(row + [" / ".join(map(mb, costs))] * whole)
        sizes = [subject.name for subject in self.subjects]
        header = ["Operation", *sizes, "Growth", "ms, history", "Runs"] + ["MB"] * whole
        table(title, header, rows, self._note(interface, usual_floor))

    def _note(self, interface, base):
        if interface == "cli":
            return f"The floor took {ms(base)} ms and {mb(base)} MB."
        peaks = (peak_mb(self.pids[interface, subject.name]) for subject in self.subjects)
        return f"The process's peak so far: {' / '.join(f'{p:.0f}' for p in peaks)} MB."


def _resolved(request):
    if isinstance(request, dict):
        return {key: _resolved(value) for key, value in request.items()}
    if isinstance(request, list | tuple):
        return [_resolved(value) for value in request]
    return request() if callable(request) else request
