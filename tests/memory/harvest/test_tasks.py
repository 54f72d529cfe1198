import pytest

from tests.memory.harvest.talk import ROOT, facts, failed, ran, texts


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("timeout 99 uv run pytest -q --tb short 2>&1 | tail",
         "Run the tests with `uv run pytest`."),
        ("python3 -m pytest a/test_a.py::test_b",
         "Run chosen tests with `python3 -m pytest <path>`."),
        ("pytest -m 'not integration'", "Run the tests with `pytest -m 'not integration'`."),
        (".venv/bin/ruff check .", "Lint with `.venv/bin/ruff check .`."),
        ("ruff format --check", "Check formatting with `ruff format --check`."),
        ("python manage.py test", "Run the tests with `python manage.py test`."),
        ("cd web && CI=1 npm test", "Run the tests with `CI=1 npm test` in `web/`."),
        (f"cd {ROOT} && yarn check-types", "Check types with `yarn check-types`."),
        ("npm run test:e2e", "Run the e2e tests with `npm run test:e2e`."),
        ("pnpm --filter api build", "Build with `pnpm --filter api build`, for one package."),
        ("pnpm --filter 'ui-*' build", "Build with `pnpm --filter 'ui-*' build`."),
        ("cargo test -p cart", "Run the tests with `cargo test -p cart`, for one package."),
        ("pnpm -w lint", "Lint with `pnpm -w lint`."),
        ("cargo +nightly fmt", "Format the code with `cargo +nightly fmt`."),
        ("cargo clippy -- -D warnings", "Lint with `cargo clippy -- -D warnings`."),
        ("cargo nextest run --workspace", "Run the tests with `cargo nextest run --workspace`."),
        ("cargo test parses_dates", "Run chosen tests with `cargo test <name>`."),
        ("./gradlew spotlessApply", "Format the code with `./gradlew spotlessApply`."),
        ("./gradlew :app:test", "Run the tests with `./gradlew :app:test`, for one package."),
        ("mvn -q test -Dtest=CartTest", "Run chosen tests with `mvn test -Dtest=<name>`."),
        ("./mvnw clean verify", "Run the project's checks with `./mvnw clean verify`."),
        ("dotnet build Shop.sln -v q", "Build with `dotnet build Shop.sln`."),
        ("bundle exec rspec", "Run the tests with `bundle exec rspec`."),
        ("bin/rails test", "Run the tests with `bin/rails test`."),
        ("docker compose exec web pytest", "Run the tests with `docker compose exec web pytest`."),
        ("./scripts/run_tests.sh", "Run the tests with `./scripts/run_tests.sh`."),
        ("bash scripts/lint.sh", "Lint with `bash scripts/lint.sh`."),
        ("./dev test", "Run the tests with `./dev test`."),
        ("make -j8", "Build with `make`."),
        ("cmake --build build", "Build with `cmake --build build`."),
        ("DB_URL=postgres://h/db go test ./...",
         "Run the tests with `DB_URL=<value> go test ./...`."),
    ],
)  # fmt: skip
def test_a_repos_commands_are_found_in_any_toolchain(line, text):
    assert texts(facts(ran(line))) == [text]


@pytest.mark.parametrize(
    "turn",
    [
        ran("echo 'npm test'"),
        ran("git commit -m \"$(cat <<'EOF'\nmake test\nEOF\n)\""),
        ran("pip install pytest"),
        ran("npm install jest"),
        ran("npm ci"),
        ran("npm run test:watch"),
        ran("pytest --version"),
        ran("npx eslint src/cart.ts"),
        ran("cd /tmp/other && make test"),
        ran("go build -o /tmp/shop ."),
        ran("/home/ada/bin/pytest"),
        ran("npx nx affected:test --base=3fa9c01d"),
        ran("npm run lint | tail", 'npm error Missing script: "lint"'),
        ran("make test", outcome="declined"),
        ran("make test", run_in_background=True),
        failed("pytest", "1 failed"),
    ],
    ids=lambda turn: turn.target,
)
def test_other_calls_teach_no_command(turn):
    assert not [fact for fact in facts(turn) if fact.subject.startswith("command:")]


def test_a_command_that_names_the_branch_is_left_out():
    assert not facts(ran("make lint BASE=fix-cart"), branch="fix-cart")


def test_spellings_of_one_command_are_one_fact():
    assert len(facts(ran("npm test"), ran("npm run test --silent | tail"))) == 1


def test_the_projects_entry_point_outweighs_a_tool_and_a_narrow_run():
    entry, tool, narrow = facts(ran("just test"), ran("pytest"), ran("pytest -k cart"))
    assert entry.weight > tool.weight > narrow.weight


def test_a_folder_is_named_only_where_it_matters():
    found = facts(ran("just lint", cwd=f"{ROOT}/web"), ran("npm test", cwd=f"{ROOT}/web"))
    assert texts(found) == ["Lint with `just lint`.", "Run the tests with `npm test` in `web/`."]
