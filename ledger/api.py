"""The Python API. The command line, the MCP server and the web page call nothing else.

Each method is a function that takes a `Store` first, and has its signature and docstring there.
The imports below are for editors and type checkers: at run time a module loads when first called.
"""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from ledger.callers import Actor, detect_caller
from ledger.lazy import Operation
from ledger.store import Store

if TYPE_CHECKING:
    import ledger.agents.compaction.compactor
    import ledger.agents.discovery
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
    import ledger.memory.blame.blame
    import ledger.memory.blame.files
    import ledger.memory.blame.trace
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
    import ledger.memory.intake.explanations
    import ledger.memory.intake.ingest
    import ledger.memory.intake.json_events
    import ledger.memory.recall.notes
    import ledger.memory.recall.served
    import ledger.memory.repo_decisions
    import ledger.memory.repos.catalog
    import ledger.memory.repos.exclusions
    import ledger.memory.resume.branch
    import ledger.memory.search.embeddings
    import ledger.memory.search.search
    import ledger.memory.staleness.check
    import ledger.models.selection
    import ledger.pipeline.background.offer
    import ledger.pipeline.comparison
    import ledger.pipeline.derive
    import ledger.pipeline.replay
    import ledger.pipeline.requests
    import ledger.pipeline.study.definition
    import ledger.pipeline.study.export
    import ledger.pipeline.study.model_reader
    import ledger.pipeline.study.protocol
    import ledger.pipeline.study.scores
    import ledger.pipeline.study.synthesis
    import ledger.sharing.parquet
    import ledger.sharing.sync.machines
    import ledger.sharing.sync.run
    import ledger.sharing.training.pairs
    import ledger.status
    import ledger.store.reach
    from ledger.projectors.engine.reader import Reading
else:
    ledger = Operation("ledger")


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
        return reading.confined(reach.readable(self, repo_names(reading)), self.home)

    # Record
    append = ledger.memory.intake.append.append
    append_lines = ledger.memory.intake.json_events.append_lines
    remember = ledger.memory.facts.remember.remember
    ingest = ledger.memory.intake.ingest.ingest
    read_checkouts = ledger.memory.intake.explanations.read_checkouts
    find_histories = ledger.agents.discovery.find_histories
    find_agents = ledger.agents.discovery.find_agents
    record_brief = ledger.memory.recall.served.record_brief
    watch = ledger.agents.watcher.watch
    answer_hook = ledger.agents.hooks.handler.answer_hook
    catch_up = ledger.agents.hooks.catch_up.catch_up
    install_hooks = ledger.agents.hosts.installer.install_hooks
    uninstall_hooks = ledger.agents.hosts.installer.uninstall_hooks
    hook_status = ledger.agents.hosts.installer.hook_status

    # Read
    brief = ledger.memory.brief.brief
    resume = ledger.memory.resume.branch.resume
    project = ledger.memory.inspection.project.project
    search = ledger.memory.search.search.search
    recall = ledger.memory.recall.notes.recall
    show = ledger.memory.inspection.show.show
    why = ledger.memory.inspection.why.why
    blame = ledger.memory.blame.blame.blame
    tracked_files = ledger.memory.blame.files.tracked_files
    events = ledger.memory.inspection.events.events
    diff = ledger.memory.audit.diff.diff
    related = ledger.analysis.skills.related.related
    sql = ledger.memory.inspection.sql.sql
    status = ledger.status.status
    access_hint = ledger.store.reach.hint
    marks = ledger.memory.audit.marks.marks

    # Decide
    review = ledger.memory.facts.review.review
    case = ledger.memory.facts.review.case
    decide = ledger.memory.facts.review.decide
    approve = ledger.memory.facts.decisions.approve
    reject = ledger.memory.facts.decisions.reject
    deprecate = ledger.memory.facts.decisions.deprecate
    edit = ledger.memory.facts.decisions.edit
    mark = ledger.memory.audit.marks.mark
    revert = ledger.memory.audit.revert.revert
    rollback = ledger.memory.audit.revert.rollback
    erase = ledger.memory.audit.erase.erase
    erase_secrets = ledger.memory.audit.secrets.erase_secrets

    # Repos
    repos = ledger.memory.repos.catalog.repos
    join_repos = ledger.memory.repo_decisions.join_repos
    split_repo = ledger.memory.repo_decisions.split_repo
    name_repo = ledger.memory.repo_decisions.name_repo
    ignore = ledger.memory.repos.exclusions.ignore
    unignore = ledger.memory.repos.exclusions.unignore
    ignored = ledger.memory.repos.exclusions.ignored

    # Derive
    derive = ledger.pipeline.derive.derive
    derive_next = ledger.pipeline.requests.derive_next
    derive_submit = ledger.pipeline.requests.derive_submit
    replay = ledger.pipeline.replay.replay
    compare_runs = ledger.pipeline.comparison.compare_runs
    compact = ledger.agents.compaction.compactor.compact
    mine = ledger.analysis.skills.miner.mine
    check = ledger.memory.staleness.check.check
    trace_work = ledger.memory.blame.trace.trace_work
    analyze = ledger.analysis.analyze.analyze
    import_graph = ledger.analysis.graph.import_graph
    pull_issues = ledger.analysis.forges.pull.pull_issues
    push_issues = ledger.analysis.forges.push.push_issues

    # Study
    define_study = ledger.pipeline.study.definition.define_study
    study = ledger.pipeline.study.model_reader.study
    study_next = ledger.pipeline.study.protocol.study_next
    study_submit = ledger.pipeline.study.protocol.study_submit
    synthesize = ledger.pipeline.study.synthesis.synthesize
    synthesis_request = ledger.pipeline.study.synthesis.synthesis_request
    replay_study = ledger.pipeline.replay.replay_study
    compare_studies = ledger.pipeline.comparison.compare_studies
    sample_notes = ledger.pipeline.study.scores.sample_notes
    score_notes = ledger.pipeline.study.scores.score_notes

    # Share
    apply = ledger.memory.apply.apply
    sync = ledger.sharing.sync.run.sync
    machines = ledger.sharing.sync.machines.machines
    export_knowledge = ledger.memory.folders.export.export_knowledge
    export_study = ledger.pipeline.study.export.export_study
    export_pairs = ledger.sharing.training.pairs.export_pairs
    export_parquet = ledger.sharing.parquet.export_parquet

    # Maintain
    verify = ledger.memory.audit.verify.verify
    repair = ledger.memory.audit.repair.repair
    doctor = ledger.agents.doctor.doctor
    model = ledger.models.selection.model
    model_status = ledger.models.selection.model_status
    choose_model = ledger.models.selection.choose_model
    clear_model = ledger.models.selection.clear_model
    download_model = ledger.models.selection.download_model
    model_offer = ledger.pipeline.background.offer.model_offer
    answer_model_offer = ledger.pipeline.background.offer.answer_model_offer
    switch_embeddings = ledger.memory.search.embeddings.switch_embeddings
