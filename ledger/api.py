"""The Python API. The command line, the MCP server and the web page call nothing else."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from ledger.callers import Caller, detect_caller
from ledger.lazy import Operation, Package
from ledger.store import Store

if TYPE_CHECKING:
    import ledger.analysis.analyzing
    import ledger.analysis.graph
    import ledger.audit.comparing
    import ledger.audit.erasing
    import ledger.audit.marking
    import ledger.audit.repairing
    import ledger.audit.reverting
    import ledger.audit.secrets
    import ledger.audit.verifying
    import ledger.capture.answering
    import ledger.capture.catching_up
    import ledger.capture.watching
    import ledger.compaction.compacting
    import ledger.comparison.runs
    import ledger.folders.exporting
    import ledger.forges.pulling
    import ledger.forges.pushing
    import ledger.hosts.diagnosing
    import ledger.hosts.installing
    import ledger.inspection.explaining
    import ledger.inspection.listing
    import ledger.inspection.projecting
    import ledger.inspection.querying
    import ledger.inspection.showing
    import ledger.inspection.status
    import ledger.intake.appending
    import ledger.intake.ingesting
    import ledger.intake.scripts
    import ledger.knowledge.briefs
    import ledger.knowledge.deciding
    import ledger.knowledge.publication
    import ledger.knowledge.remembering
    import ledger.knowledge.reviewing
    import ledger.models.choosing
    import ledger.pipeline.deriving
    import ledger.pipeline.replaying
    import ledger.recall.recalling
    import ledger.repos.catalog
    import ledger.repos.decisions
    import ledger.repos.exclusions
    import ledger.search.meaning
    import ledger.search.searching
    import ledger.skills.mining
    import ledger.skills.relating
    import ledger.staleness.checking
    import ledger.study.curves
    import ledger.study.defining
    import ledger.study.exporting
    import ledger.study.protocol
    import ledger.study.replaying
    import ledger.study.running
    import ledger.study.scoring
    import ledger.study.synthesizing
    import ledger.sync.parquet
    import ledger.sync.syncing
    import ledger.training.pairs
    from ledger.projectors.engine.reading import Reading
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
        self, home: str | os.PathLike[str] | None = None, *, caller: Caller | None = None
    ) -> None:
        super().__init__(home)
        self.caller = caller or detect_caller()

    def _bounds(self, reading: "Reading") -> AbstractContextManager[None]:
        from ledger import reach
        from ledger.projectors.briefing import repo_names

        if not reach.is_confined(self):
            return nullcontext()
        return reading.confined(reach.readable(self, repo_names(reading)))

    # Record
    append = Operation(lambda: ledger.intake.appending.append)
    append_lines = Operation(lambda: ledger.intake.scripts.append_lines)
    remember = Operation(lambda: ledger.knowledge.remembering.remember)
    ingest = Operation(lambda: ledger.intake.ingesting.ingest)
    watch = Operation(lambda: ledger.capture.watching.watch)
    answer_hook = Operation(lambda: ledger.capture.answering.answer_hook)
    catch_up = Operation(lambda: ledger.capture.catching_up.catch_up)
    install_hooks = Operation(lambda: ledger.hosts.installing.install_hooks)
    uninstall_hooks = Operation(lambda: ledger.hosts.installing.uninstall_hooks)
    hook_status = Operation(lambda: ledger.hosts.installing.hook_status)

    # Read
    brief = Operation(lambda: ledger.knowledge.briefs.brief)
    project = Operation(lambda: ledger.inspection.projecting.project)
    search = Operation(lambda: ledger.search.searching.search)
    recall = Operation(lambda: ledger.recall.recalling.recall)
    show = Operation(lambda: ledger.inspection.showing.show)
    why = Operation(lambda: ledger.inspection.explaining.why)
    events = Operation(lambda: ledger.inspection.listing.events)
    diff = Operation(lambda: ledger.audit.comparing.diff)
    related = Operation(lambda: ledger.skills.relating.related)
    sql = Operation(lambda: ledger.inspection.querying.sql)
    status = Operation(lambda: ledger.inspection.status.status)
    marks = Operation(lambda: ledger.audit.marking.marks)

    # Decide
    review = Operation(lambda: ledger.knowledge.reviewing.review)
    approve = Operation(lambda: ledger.knowledge.deciding.approve)
    reject = Operation(lambda: ledger.knowledge.deciding.reject)
    deprecate = Operation(lambda: ledger.knowledge.deciding.deprecate)
    edit = Operation(lambda: ledger.knowledge.deciding.edit)
    mark = Operation(lambda: ledger.audit.marking.mark)
    revert = Operation(lambda: ledger.audit.reverting.revert)
    rollback = Operation(lambda: ledger.audit.reverting.rollback)
    erase = Operation(lambda: ledger.audit.erasing.erase)
    erase_secrets = Operation(lambda: ledger.audit.secrets.erase_secrets)

    # Repos
    repos = Operation(lambda: ledger.repos.catalog.repos)
    join_repos = Operation(lambda: ledger.repos.decisions.join_repos)
    split_repo = Operation(lambda: ledger.repos.decisions.split_repo)
    name_repo = Operation(lambda: ledger.repos.decisions.name_repo)
    ignore = Operation(lambda: ledger.repos.exclusions.ignore)
    unignore = Operation(lambda: ledger.repos.exclusions.unignore)
    ignored = Operation(lambda: ledger.repos.exclusions.ignored)

    # Derive
    derive = Operation(lambda: ledger.pipeline.deriving.derive)
    replay = Operation(lambda: ledger.pipeline.replaying.replay)
    compare_runs = Operation(lambda: ledger.comparison.runs.compare_runs)
    compact = Operation(lambda: ledger.compaction.compacting.compact)
    mine = Operation(lambda: ledger.skills.mining.mine)
    check = Operation(lambda: ledger.staleness.checking.check)
    analyze = Operation(lambda: ledger.analysis.analyzing.analyze)
    import_graph = Operation(lambda: ledger.analysis.graph.import_graph)
    pull_issues = Operation(lambda: ledger.forges.pulling.pull_issues)
    push_issues = Operation(lambda: ledger.forges.pushing.push_issues)

    # Study
    define_study = Operation(lambda: ledger.study.defining.define_study)
    study = Operation(lambda: ledger.study.running.study)
    study_next = Operation(lambda: ledger.study.protocol.study_next)
    study_submit = Operation(lambda: ledger.study.protocol.study_submit)
    synthesize = Operation(lambda: ledger.study.synthesizing.synthesize)
    synthesis_request = Operation(lambda: ledger.study.synthesizing.synthesis_request)
    replay_study = Operation(lambda: ledger.study.replaying.replay_study)
    compare_studies = Operation(lambda: ledger.study.curves.compare_studies)
    sample_notes = Operation(lambda: ledger.study.scoring.sample_notes)
    score_notes = Operation(lambda: ledger.study.scoring.score_notes)

    # Share
    apply = Operation(lambda: ledger.knowledge.publication.apply)
    sync = Operation(lambda: ledger.sync.syncing.sync)
    export_knowledge = Operation(lambda: ledger.folders.exporting.export_knowledge)
    export_study = Operation(lambda: ledger.study.exporting.export_study)
    export_pairs = Operation(lambda: ledger.training.pairs.export_pairs)
    export_parquet = Operation(lambda: ledger.sync.parquet.export_parquet)

    # Maintain
    verify = Operation(lambda: ledger.audit.verifying.verify)
    repair = Operation(lambda: ledger.audit.repairing.repair)
    doctor = Operation(lambda: ledger.hosts.diagnosing.doctor)
    model = Operation(lambda: ledger.models.choosing.model)
    model_status = Operation(lambda: ledger.models.choosing.model_status)
    choose_model = Operation(lambda: ledger.models.choosing.choose_model)
    clear_model = Operation(lambda: ledger.models.choosing.clear_model)
    download_model = Operation(lambda: ledger.models.choosing.download_model)
    switch_embeddings = Operation(lambda: ledger.search.meaning.switch_embeddings)
