from ledger.analysis.skills.commit_events import CommitReader


def read_commits(git, repo, shas):
    with CommitReader(git) as reader:
        return reader.commits(repo, shas)
