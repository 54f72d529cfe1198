"""The Python API. The command line, the MCP server and the web page call nothing else."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from ledger.callers import Actor, detect_caller
from ledger.lazy import Operation, Package
from ledger.store import Store

if TYPE_CHECKING:
    import ledger.agents.compaction.compactor
    import ledger.agents.doctor
    import ledger.agents.hooks.catch_up
    import ledger.agents.hooks.handler
    import ledger.agents.hosts.installer
    import ledger.agents.watcher
    import ledger.analysis.analyze
    import ledger.analysis.forges.pull
    import ledger.analysis.forges.push
    import ledger.analysis.graph
    import ledger.analysis.skills.miner
    import ledger.analysis.skills.related
    import ledger.memory.apply
    import ledger.memory.audit.diff
    import ledger.memory.audit.erase
    import ledger.memory.audit.marks
    import ledger.memory.audit.repair
    import ledger.memory.audit.revert
    import ledger.memory.audit.secrets
    import ledger.memory.audit.verify
    import ledger.memory.brief
    import ledger.memory.facts.decisions
    import ledger.memory.facts.remember
    import ledger.memory.facts.review
    import ledger.memory.folders.export
    import ledger.memory.inspection.events
    import ledger.memory.inspection.project
    import ledger.memory.inspection.show
    import ledger.memory.inspection.sql
    import ledger.memory.inspection.why
    import ledger.memory.intake.append
    import ledger.memory.intake.ingest
    import ledger.memory.intake.scripts
    import ledger.memory.recall.notes
    import ledger.memory.repo_decisions
    import ledger.memory.repos.catalog
    import ledger.memory.repos.exclusions
    import ledger.memory.search.embeddings
    import ledger.memory.search.search
    import ledger.memory.staleness.check
    import ledger.models.selection
    import ledger.pipeline.comparison.runs
    import ledger.pipeline.derive
    import ledger.pipeline.replay
    import ledger.pipeline.study.curves
    import ledger.pipeline.study.definition
    import ledger.pipeline.study.export
    import ledger.pipeline.study.model_reader
    import ledger.pipeline.study.protocol
    import ledger.pipeline.study.replay
    import ledger.pipeline.study.scores
    import ledger.pipeline.study.synthesis
    import ledger.sharing.parquet
    import ledger.sharing.sync.run
    import ledger.sharing.training.pairs
    import ledger.status
    from ledger.projectors.engine.reader import Reading
else:
    ledger = Package("ledger")


class Ledger(Store):
    """An agent memory in one folder. Any number of threads and processes may share it.

    >>> ledger = Ledger()
    >>> ledger.remember("Run the tests with `make check`.", repo=".")
    >>> print(ledger.brief(repo="."))

    In an agent's shell it does and shows only what an agent may. A program that keeps a home of
    its own passes `caller=ledger.callers.PERSON`.
    """

    def __init__(
        self, home: str | os.PathLike[str] | None = None, *, caller: Actor | None = None
    ) -> None:
        super().__init__(home)
        self.caller = caller or detect_caller()

    def _bounds(self, reading: "Reading") -> AbstractContextManager[None]:
        from ledger.projectors.briefing import repo_names
        from ledger.store import reach

        if not reach.is_confined(self):
            return nullcontext()
        return reading.confined(reach.readable(self, repo_names(reading)))

    # Record
    append = Operation(lambda: ledger.memory.intake.append.append)
    append_lines = Operation(lambda: ledger.memory.intake.scripts.append_lines)
    remember = Operation(lambda: ledger.memory.facts.remember.remember)
    ingest = Operation(lambda: ledger.memory.intake.ingest.ingest)
    watch = Operation(lambda: ledger.agents.watcher.watch)
    answer_hook = Operation(lambda: ledger.agents.hooks.handler.answer_hook)
    catch_up = Operation(lambda: ledger.agents.hooks.catch_up.catch_up)
    install_hooks = Operation(lambda: ledger.agents.hosts.installer.install_hooks)
    uninstall_hooks = Operation(lambda: ledger.agents.hosts.installer.uninstall_hooks)
    hook_status = Operation(lambda: ledger.agents.hosts.installer.hook_status)

    # Read
    brief = Operation(lambda: ledger.memory.brief.brief)
    project = Operation(lambda: ledger.memory.inspection.project.project)
    search = Operation(lambda: ledger.memory.search.search.search)
    recall = Operation(lambda: ledger.memory.recall.notes.recall)
    show = Operation(lambda: ledger.memory.inspection.show.show)
    why = Operation(lambda: ledger.memory.inspection.why.why)
    events = Operation(lambda: ledger.memory.inspection.events.events)
    diff = Operation(lambda: ledger.memory.audit.diff.diff)
    related = Operation(lambda: ledger.analysis.skills.related.related)
    sql = Operation(lambda: ledger.memory.inspection.sql.sql)
    status = Operation(lambda: ledger.status.status)
    marks = Operation(lambda: ledger.memory.audit.marks.marks)

    # Decide
    review = Operation(lambda: ledger.memory.facts.review.review)
    approve = Operation(lambda: ledger.memory.facts.decisions.approve)
    reject = Operation(lambda: ledger.memory.facts.decisions.reject)
    deprecate = Operation(lambda: ledger.memory.facts.decisions.deprecate)
    edit = Operation(lambda: ledger.memory.facts.decisions.edit)
    mark = Operation(lambda: ledger.memory.audit.marks.mark)
    revert = Operation(lambda: ledger.memory.audit.revert.revert)
    rollback = Operation(lambda: ledger.memory.audit.revert.rollback)
    erase = Operation(lambda: ledger.memory.audit.erase.erase)
    erase_secrets = Operation(lambda: ledger.memory.audit.secrets.erase_secrets)

    # Repos
    repos = Operation(lambda: ledger.memory.repos.catalog.repos)
    join_repos = Operation(lambda: ledger.memory.repo_decisions.join_repos)
    split_repo = Operation(lambda: ledger.memory.repo_decisions.split_repo)
    name_repo = Operation(lambda: ledger.memory.repo_decisions.name_repo)
    ignore = Operation(lambda: ledger.memory.repos.exclusions.ignore)
    unignore = Operation(lambda: ledger.memory.repos.exclusions.unignore)
    ignored = Operation(lambda: ledger.memory.repos.exclusions.ignored)

    # Derive
    derive = Operation(lambda: ledger.pipeline.derive.derive)
    replay = Operation(lambda: ledger.pipeline.replay.replay)
    compare_runs = Operation(lambda: ledger.pipeline.comparison.runs.compare_runs)
    compact = Operation(lambda: ledger.agents.compaction.compactor.compact)
    mine = Operation(lambda: ledger.analysis.skills.miner.mine)
    check = Operation(lambda: ledger.memory.staleness.check.check)
    analyze = Operation(lambda: ledger.analysis.analyze.analyze)
    import_graph = Operation(lambda: ledger.analysis.graph.import_graph)
    pull_issues = Operation(lambda: ledger.analysis.forges.pull.pull_issues)
    push_issues = Operation(lambda: ledger.analysis.forges.push.push_issues)

    # Study
    define_study = Operation(lambda: ledger.pipeline.study.definition.define_study)
    study = Operation(lambda: ledger.pipeline.study.model_reader.study)
    study_next = Operation(lambda: ledger.pipeline.study.protocol.study_next)
    study_submit = Operation(lambda: ledger.pipeline.study.protocol.study_submit)
    synthesize = Operation(lambda: ledger.pipeline.study.synthesis.synthesize)
    synthesis_request = Operation(lambda: ledger.pipeline.study.synthesis.synthesis_request)
    replay_study = Operation(lambda: ledger.pipeline.study.replay.replay_study)
    compare_studies = Operation(lambda: ledger.pipeline.study.curves.compare_studies)
    sample_notes = Operation(lambda: ledger.pipeline.study.scores.sample_notes)
    score_notes = Operation(lambda: ledger.pipeline.study.scores.score_notes)

    # Share
    apply = Operation(lambda: ledger.memory.apply.apply)
    sync = Operation(lambda: ledger.sharing.sync.run.sync)
    export_knowledge = Operation(lambda: ledger.memory.folders.export.export_knowledge)
    export_study = Operation(lambda: ledger.pipeline.study.export.export_study)
    export_pairs = Operation(lambda: ledger.sharing.training.pairs.export_pairs)
    export_parquet = Operation(lambda: ledger.sharing.parquet.export_parquet)

    # Maintain
    verify = Operation(lambda: ledger.memory.audit.verify.verify)
    repair = Operation(lambda: ledger.memory.audit.repair.repair)
    doctor = Operation(lambda: ledger.agents.doctor.doctor)
    model = Operation(lambda: ledger.models.selection.model)
    model_status = Operation(lambda: ledger.models.selection.model_status)
    choose_model = Operation(lambda: ledger.models.selection.choose_model)
    clear_model = Operation(lambda: ledger.models.selection.clear_model)
    download_model = Operation(lambda: ledger.models.selection.download_model)
    switch_embeddings = Operation(lambda: ledger.memory.search.embeddings.switch_embeddings)
