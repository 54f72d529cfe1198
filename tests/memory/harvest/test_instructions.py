"""Many ways of saying it. All were written and labelled by a model."""

import pytest

from tests.memory.harvest.talk import facts, said, texts

STANDING = """
Good. From now on, always store money as integer cents, never as floats.
Always return Result from library code, never panic.
Never unwrap in library code.
never use `!!` in Kotlin, use requireNotNull
Always inject dependencies through the constructor.
Always annotate nullable parameters with @Nullable.
From now on all timestamps are stored in UTC.
From now on every new endpoint needs an integration test.
Going forward, migrations go in db/migrate and nowhere else.
Going forward we target .NET 8 only.
Please always await async calls, never use .Result.
You should never catch the base Exception class.
Remember: the CI runs on Java 17.
Remember that we deploy from the release branch.
Keep in mind that we never deploy on Fridays.
For future reference, the staging database is read-only.
Note for the future: run `mix format` before every commit.
Every time you change a .proto file, run `make proto`.
Whenever you add a gem, run `bundle lock --add-platform x86_64-linux`.
Each time you touch the schema, regenerate the client.
Our convention is snake_case for all database columns.
The convention here is one class per file.
House rule: no force pushes.
In this codebase, controllers never talk to the database directly.
In this project all public functions must have a @spec.
We always squash-merge.
We never commit Package.resolved.
We don't use Lombok.
We do not allow raw SQL in controllers.
Tests should always go next to the source file.
Commit messages must always follow Conventional Commits.
I always want British spelling in docs.
I never want emojis in commit messages.
Under no circumstances push to the production branch.
Do not ever run `rails db:reset`.
Don't ever use force unwraps in Swift code.
NEVER edit files under vendor/.
IMPORTANT: always build out of source, in build/.
Thanks! Always declare strict_types in new PHP files.
That's wrong, always use `bundle exec` for rspec.
Nice work - from now on run clippy with -D warnings.
Make sure you always free what you allocate in the same module.
Can you please always run phpstan before you push?
Use guard clauses instead of nested ifs from now on.
Stop using print for logging from now on.
No more default exports from now on.
As a rule, we keep functions under 40 lines.
Always use pnpm in this repo, it's what CI uses.
I told you before: never amend published commits.
Never edit a migration that is already on main.
Never run `terraform apply` in this repo.
Never add a dependency without asking me first.
Always run the tests before telling me something is done.
Don't add Co-Authored-By lines to commits, ever.
Hey, one thing: always put the license header at the top of new files.
ugh no. never use sleep() in tests
Please don't ever log tokens or passwords.
From now on prefer records over classes for DTOs.
always run `cargo fmt` before you commit pls
In general, prefer pattern matching over if/else.
You must always pass a CancellationToken to async methods.
Note: we use Pest, not PHPUnit.
We use spaces, not tabs.
One rule: never modify the public API without a changelog entry.
Our team uses trunk-based development.
Don't forget to always bump the version in mix.exs when you release.
Please remember to always use the logger, never println.
All new code must have tests, always.
From now on, when you finish a task, run the full suite.
In future, don't reformat files you didn't change.
Always, always run the tests first.
Never, ever commit to master.
Use `uv run` for everything in this project.
Never skip the pre-commit hooks.
Also: commits should never be bigger than 400 lines.
Always prefer editing existing files over creating new ones.
From now on, please keep your answers short.
Going forward, PR titles start with the ticket number.
Don't use `any` in this codebase.
Never store secrets in appsettings.json.
Always validate input at the boundary.
Always handle errors explicitly in Go code.
Perfect, and from now on use vitest for new tests.
When writing SQL, always use bound parameters.
If you change the schema, always add a migration.
Always use UTC for timestamps.
Never call the Stripe API from tests. Use the fake in spec/support.
Never touch generated/. It is overwritten on every build.
Always use double quotes. Now fix the login page.
Always use `fetch_one` rather than indexing the result.
Never hardcode URLs, read them from config.
From now on, tests go under tests/unit.
Good catch. Going forward, always pin GitHub Actions by SHA.
please never add emojis to the README
We always rebase, never merge.
Always write the failing test first.
Don't ever disable a lint rule to get CI green.
Never use float for currency.
Always name booleans with an is_ prefix.
No. Always ask me before deleting files.
In this repo, use `just` rather than make.
Remember to never run migrations against prod.
I want you to always explain your plan before editing.
Always mark overrides with `override`.
From now on, don't add comments that restate the code.
We use Swift Testing now, not XCTest.
Never leave TODOs in committed code.
Always close resources with try-with-resources.
Make sure to always include a changelog entry.
Always use type hints.
Never expose internal ids in the API.
Always keep API responses backwards compatible.
Important: never delete rows, set deleted_at.
Always update the OpenAPI spec when you change a handler.
"""
DOUBTFUL = """
No, use Minitest, not RSpec.
Don't use var in C# code
We're using Ecto for the queries
Always return 404 for unknown ids
Always show the spinner while loading
Never display the price on the card
Please stop adding docstrings to private methods
Avoid wildcard imports
Next time, run the formatter first
I'd rather you used composition than inheritance
"""
PASSING = """
Don't push yet, I want to look first.
Never mind the warnings for now.
It always crashes on the second run.
The build never finishes on my machine.
Always the same error: undefined reference to main.
Always getting a NullPointerException in OrderService.
Never seen that error before.
Never got the email.
Never works on Windows though.
always fails at the linking step
Always happy to hear other ideas.
Never thought about that.
Why do we always rebuild the whole solution?
Do you always need to run cmake twice?
Can you check whether we always close the connection?
Make the button always visible.
Make sure the cache never returns stale rows.
The sidebar should always be visible on desktop.
The endpoint must never return a null body.
Rename the flag to always_sync.
For this PR, never touch the lockfile.
For this task always use the staging bucket.
In this session, always ask before editing.
Just this once, use npm instead of pnpm.
Going forward with option B.
I'm going forward with the Redis approach.
From now on it works, thanks.
Remember the bug we fixed last week?
Remember to push when you're done.
I don't remember where the config lives.
We never got a reply from the vendor.
We always had trouble with flaky tests.
We never call the old parser, so delete it.
Whenever I click save, the app freezes.
Every time I run mix test it hangs.
Every time you run it, the output changes.
When the user logs out, always clear the cart.
If the token expires, never retry the request.
In the future we might support MySQL.
In the future, we will add a plugin system.
Add a rule: orders over 100 ship free.
Use the future returned by submit.
Don't worry about the tests.
Don't bother with the docs.
Don't know, try it.
Do not implement anything, only plan.
"""
NEVER_ACTIVE = """
The cron job always runs twice on Mondays.
Always blank after login, can you look?
Never finishes compiling since the upgrade.
Always use the first result for now.
Ok, never run that again.
always open the modal when the user clicks
Never call the webhook twice for the same order.
Always keep the header pinned while scrolling.
Always check if the user is logged in before showing the dashboard.
Always send an email after signup.
We always get a 502 from the gateway.
We never run into it locally.
We always use the first element, is that a bug?
We use a mutex there but it still races.
We moved to the next screen and it crashed.
We switched to main and pulled.
We don't use that anymore.
We use userId as the key, so rename the column.
Going forward the plan is to split the service, but first fix the test.
From now on I'll handle the deploys myself.
Moving forward, let's tackle the search page.
Going forward, what should we do about caching?
Remember: you still owe me the summary.
As a rule of thumb it takes ten minutes.
Tests should never have passed, something is off.
The tests must always pass before merge, did they?
In this repo the tests always fail on Windows.
In this project I never figured out the build.
Whenever you are ready, commit and push.
Whenever you get a chance, update the readme.
Before you commit, remove the debug prints.
After that, always worked fine.
I always want to understand why first, explain the bug.
Our policy is being rewritten by legal.
Don't run the migration, I'll do it.
Never commit? That seems harsh.
Always add 1 to the index.
Never run out of retries, loop forever.
It should always round half up.
Always zero in the logs, why?
Never mind, I fixed it.
I never said to delete it.
You always forget the import.
Always the first test that fails.
Don't touch the CSS in this change.
We use about 2GB of memory at peak.
We never finished the migration.
Never reached that branch in my tests.
Always run into this after a rebase.
Can you make it never time out?
From now on the page loads fine.
Always use option B.
Before you start, read the ticket.
We use Redis, could that be the cause?
Never drop a message when the queue is full.
Always retry three times and then give up.
Our convention is unclear to me.
"""
QUESTIONS = """
Open question: do we keep supporting PHP 7.4?
We haven't decided whether to shard by tenant.
I'm still undecided on whether the SDK should be async.
It's still an open question how we version the API.
TBD: which region hosts the replicas.
We still need to figure out how refunds are taxed.
"""


def each(lines):
    return pytest.mark.parametrize("text", lines.strip().splitlines())


@each(STANDING)
def test_a_standing_instruction_is_active(text):
    assert [fact.origin for fact in facts(said(text))] == ["instruction"]


@each(DOUBTFUL)
def test_what_may_be_about_the_task_in_hand_is_a_draft(text):
    assert [fact.origin for fact in facts(said(text))] == ["rule"]


@each(PASSING)
def test_what_only_sounds_like_an_instruction_is_left_out(text):
    assert texts(facts(said(text))) == []


@each(NEVER_ACTIVE)
def test_a_report_a_plan_or_a_feature_never_becomes_an_instruction(text):
    assert "instruction" not in [fact.origin for fact in facts(said(text))]


@each(QUESTIONS)
def test_an_open_question_is_kept_as_one(text):
    assert [fact.category for fact in facts(said(text))] == ["question"]
