-- needs: facts

-- The global facts that any agent may read: those that are or were served, and agents' own drafts.
-- Any other draft came from one repo's conversations or from a personal chat, and stays there.
CREATE MACRO is_shared(repo, origin, subject, status, verdict) AS
    repo IS NULL AND coalesce(
        verdict = 'approved' OR origin IN ('person', 'agent') OR status <> 'rejected' AND (
            origin = 'instruction' OR status = 'active'
            OR origin = 'rule' AND NOT subject ^@ 'said:'
        ),
        false
    );

CREATE VIEW shared_facts AS FROM facts WHERE is_shared(repo, origin, subject, status, verdict);
