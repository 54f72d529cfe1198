"""Words that people who work on software use for one another. Hooks use this, so it stays light."""

from functools import cache

from ledger.text.english import stem

_GROUPS = """
    abort cancel interrupt halt, admin administrator superuser, alert alarm notification notify,
    allow permit whitelist allowlist, analytics telemetry metrics tracking, api endpoint route,
    app application, archive zip tarball, argument arg parameter param,
    async asynchronous background, attribute field property column,
    auth authentication login signin, authorization permission access, automatic automatically auto,
    backend server, backup snapshot, batch bulk, big large huge giant, binary executable,
    blank empty, block prevent forbid refuse deny guard restrict, broken break fail failure,
    browser chrome firefox safari, bump upgrade, bundle package, cache memoize, call invoke,
    ci pipeline workflow, clean cleanup prune purge, click tap press, clone copy duplicate,
    color colour, combine merge fold consolidate, compile build transpile, compress gzip,
    compute calculate derive, concurrent parallel simultaneous,
    config configuration settings preferences, confirm confirmation ask, connection socket,
    container docker, convert transform translate, corrupt damaged malformed invalid,
    cost price billing, crash panic die segfault, credential secret password token,
    cron schedule periodic, customer client, database db sql, date timestamp, deadlock lock mutex,
    debug troubleshoot diagnose, default fallback, defer postpone skip,
    delete remove drop erase wipe clear, dependency dep library lib package,
    deploy deployment release ship publish rollout, deprecated obsolete legacy,
    dev development local, dialog modal popup, directory dir folder, dirty uncommitted modified,
    disable off, discard undo revert restore reset rollback, disk filesystem storage,
    display show render print, doc docs documentation readme, download fetch pull,
    duplicate repeat twice double dedupe, edit modify change, email mail, encrypt encryption cipher,
    env environment, error exception, expire expiry ttl timeout, fake mock stub,
    fast quick speed performance, flag option switch toggle, flaky flake intermittent sporadic,
    font typeface, format formatter, freeze hang stuck stall, frontend ui interface,
    function func method helper, hash digest checksum fingerprint sha, header heading title,
    hide hidden invisible, id identifier uuid, ignore exclude skip omit,
    image picture photo screenshot, init initialize setup bootstrap, install setup, job task worker,
    language locale translation i18n, launch start spawn, layout style css,
    limit cap maximum max quota, link url href, lint linter, list array, log logging logger,
    logout signout, lookup query search, loop cycle circular, machine host box device,
    memory ram oom, message text, migration schema, minimum min,
    missing absent lost disappear vanish, mobile phone, move relocate extract,
    navigate navigation redirect, nil null none undefined unset, number count total,
    offline network, order sort, outdated stale, output stdout, overwrite clobber replace,
    page screen view, paginate pagination paging, parse decode deserialize,
    percent percentage ratio, plugin extension addon, pr pull, prod production live,
    random nondeterministic, reload refresh restart, rename call name,
    reply respond response answer, repo repository, require mandatory, retry again attempt,
    review feedback comment, rule policy convention guideline, save store persist write record,
    script shell bash, secure security vulnerability, send post submit upload,
    serialize encode marshal, shorten truncate trim cut, slow latency lag performance,
    small tiny little, split chunk divide, startup boot, status state,
    stop exit quit kill terminate, sync synchronize, temp tmp temporary, terminal tty console,
    test spec, theme dark, throttle debounce, ticket issue, todo backlog, unicode utf encoding,
    validate validation verify check, variable var, version semver, wait delay sleep, warn warning,
    wrong incorrect mismatch
"""


@cache
def synonyms() -> dict[str, set[str]]:
    """For a word's stem, the stems of the others."""
    found: dict[str, set[str]] = {}
    for group in _GROUPS.split(","):
        stems = set(map(stem, group.split()))
        for each in sorted(stems):
            found.setdefault(each, set()).update(stems - {each})
    return found
