"""A failure and its fix in each of many toolchains, told in the shapes of several agents."""

import pytest

from tests.memory.harvest.talk import facts, failed, lessons, ran, texts, warns

# What was run, what then worked, the complaint, and the lesson.
LESSONS = [
    ("./manage.py migrate --dry-run", "./manage.py migrate --plan",
     "usage: manage.py migrate [-h] [--plan] [--fake]\nmanage.py migrate: error: "
     "unrecognized arguments: --dry-run",
     "`./manage.py migrate` has no `--dry-run` flag; `./manage.py migrate --plan` "
     "worked instead."),
    ("python manage.py test --failfirst", "python manage.py test --failfast",
     "usage: manage.py test [-h] [--failfast]\nmanage.py test: error: unrecognized "
     "arguments: --failfirst",
     "`manage.py test` has no `--failfirst` flag; `manage.py test --failfast` worked instead."),
    ("./scripts/deploy.sh --dry", "./scripts/deploy.sh --dry-run",
     "Unknown option: --dry",
     "`./scripts/deploy.sh` has no `--dry` flag; `./scripts/deploy.sh --dry-run` worked "
     "instead."),
    ("python -m pytest --cov", "python -m pytest",
     "ERROR: usage: __main__.py [options] [file_or_dir] [...]\n__main__.py: error: "
     "unrecognized arguments: --cov",
     "`pytest` has no `--cov` flag; leave it out."),
    ("pip install httpx", "uv pip install httpx",
     "error: externally-managed-environment\n\nx This environment is externally managed",
     "`pip install` does not work here; use `uv pip`."),
    ("pytest", "python -m pytest",
     "ModuleNotFoundError: No module named 'shop'",
     "`pytest` misses the project's dependencies; use `python -m pytest`."),
    ("pytest", "source .venv/bin/activate && pytest",
     "ModuleNotFoundError: No module named 'shop'",
     "`pytest` needs this first: `source .venv/bin/activate`."),
    ("cargo nextest run", "cargo test",
     "error: no such command: `nextest`",
     "There is no `cargo nextest` here; `cargo test` worked instead."),
    ("cargo build", "SQLX_OFFLINE=true cargo build",
     "error: set `DATABASE_URL` to use query macros online, or run `cargo sqlx prepare` "
     "to update the query cache",
     "`cargo build` needs `SQLX_OFFLINE=true`."),
    ("./gradlew integrationTest", "./gradlew intTest",
     "FAILURE: Build failed with an exception.\n\n* What went wrong:\nTask "
     "'integrationTest' not found in root project 'shop'.",
     "There is no `./gradlew integrationTest` here; `./gradlew intTest` worked instead."),
    ("./gradlew spotless", "./gradlew spotlessApply",
     "FAILURE: Build failed with an exception.\n* What went wrong:\nTask 'spotless' is "
     "ambiguous in root project 'shop'. Candidates are: 'spotlessApply', "
     "'spotlessCheck'.",
     "There is no `./gradlew spotless` here; `./gradlew spotlessApply` worked instead."),
    ("./gradlew test --test CartTest", "./gradlew test --tests CartTest",
     "Problem configuring task :test from command line.\n> Unknown command-line option "
     "'--test'.",
     "`./gradlew test` has no `--test` flag; `./gradlew test --tests` worked instead."),
    ("./gradlew build", "JAVA_HOME=/usr/lib/jvm/java-17 ./gradlew build",
     "Unsupported class file major version 65",
     "`./gradlew build` needs `JAVA_HOME` to be set."),
    ("mvn test", "export JAVA_HOME=$(/usr/libexec/java_home -v 21) && mvn test",
     "[ERROR] Fatal error compiling: error: release version 21 not supported",
     "`mvn test` needs `JAVA_HOME` to be set."),
    ("mvn -pl api test", "mvn -pl api -am test",
     "[ERROR] Failed to execute goal on project api: Could not resolve dependencies for "
     "project com.shop:api:jar:1.0-SNAPSHOT",
     "`mvn test` needs `-am`."),
    ("./gradlew test", "sh gradlew test",
     "bash: ./gradlew: Permission denied",
     "`./gradlew test` does not work here; use `sh gradlew`."),
    ("dotnet test", "dotnet test Shop.sln",
     "MSBUILD : error MSB1011: Specify which project or solution file to use because "
     "this folder contains more than one project or solution file.",
     "`dotnet test` fails at the top of the repo; `dotnet test Shop.sln` worked."),
    ("dotnet build", "dotnet build src/Shop.sln",
     "MSBUILD : error MSB1003: Specify a project or solution file. The current working "
     "directory does not contain a project or solution file.",
     "`dotnet build` fails at the top of the repo; `dotnet build src/Shop.sln` worked."),
    ("dotnet test --coverage", 'dotnet test --collect:"XPlat Code Coverage"',
     "MSBUILD : error MSB1001: Unknown switch.\nSwitch: --coverage",
     "`dotnet test` has no `--coverage` flag; leave it out."),
    ("dotnet ef migrations add X", "dotnet tool restore && dotnet ef migrations add X",
     "Could not execute because the specified command or file was not found.\nPossible "
     "reasons for this include:\n  * You intended to execute a .NET program, but "
     "dotnet-ef does not exist.",
     "`dotnet ef` needs this first: `dotnet tool restore`."),
    ("rspec", "bundle exec rspec",
     "You have already activated rspec-core 3.13.0, but your Gemfile requires "
     "rspec-core 3.12.2.",
     "`rspec` misses the project's dependencies; use `bundle exec rspec`."),
    ("rake test", "rake spec",
     "rake aborted!\nDon't know how to build task 'test' (See the list of available "
     "tasks with `rake --tasks`)",
     "There is no `rake test` here; `rake spec` worked instead."),
    ("bin/rails db:migrate:all", "bin/rails db:migrate",
     'Unrecognized command "db:migrate:all" (Rails::Command::UnrecognizedCommandError)',
     "There is no `bin/rails db:migrate:all` here; `bin/rails db:migrate` worked instead."),
    ("bundle exec rubocop --fix", "bundle exec rubocop -a",
     "invalid option: --fix\nFor usage information, use --help",
     "`rubocop` has no `--fix` flag; `rubocop -a` worked instead."),
    ("bundle exec rspec", "bin/rails db:migrate RAILS_ENV=test && bundle exec rspec",
     "Migrations are pending. To resolve this issue, run:\n\n        bin/rails db:migrate "
     "RAILS_ENV=test",
     "`bundle exec rspec` needs an up-to-date database: first run `bin/rails db:migrate "
     "RAILS_ENV=test`."),
    ("phpunit", "vendor/bin/phpunit",
     "bash: phpunit: command not found",
     "`phpunit` is not on the PATH here; use `vendor/bin/phpunit`."),
    ("composer lint", "composer phpcs",
     'Command "lint" is not defined.',
     "There is no `composer lint` here."),
    ("php artisan test --verbose", "php artisan test",
     'Unknown option "--verbose"',
     "`artisan test` has no `--verbose` flag; leave it out."),
    ("php artisan migrate --dry-run", "php artisan migrate --pretend",
     'The "--dry-run" option does not exist.',
     "`artisan migrate` has no `--dry-run` flag; `artisan migrate --pretend` worked instead."),
    ("vendor/bin/phpstan analyse", "vendor/bin/phpstan analyse --memory-limit=1G",
     "PHPStan process crashed because it reached configured PHP memory limit: 128M\n"
     "Increase your memory limit in php.ini or run PHPStan with --memory-limit CLI "
     "option.",
     "`vendor/bin/phpstan` needs `--memory-limit=1G`."),
    ("make", "cmake --build build",
     "make: *** No targets specified and no makefile found.  Stop.",
     "`make` fails at the top of the repo; `cmake --build build` worked."),
    ("make", "make -C build",
     "make: *** No targets specified and no makefile found.  Stop.",
     "`make` fails at the top of the repo; `make -C build` worked."),
    ("ctest", "ctest --test-dir build",
     "*********************************\nNo test configuration file found!\n"
     "*********************************",
     "`ctest` fails at the top of the repo; `ctest --test-dir build` worked."),
    ("ctest", "cd build && ctest",
     "No test configuration file found!",
     "`ctest` fails at the top of the repo; run it in `build/`."),
    ("cmake --build build --jobs 8", "cmake --build build --parallel 8",
     "Unknown argument --jobs\nUsage: cmake --build <dir>             [options] [-- "
     "[native-options]]",
     "`cmake` has no `--jobs` flag; `cmake --parallel` worked instead."),
    ("mix lint", "mix credo",
     '** (Mix) The task "lint" could not be found',
     "There is no `mix lint` here; `mix credo` worked instead."),
    ("mix test --verbose", "mix test --trace",
     '** (Mix) Could not invoke task "test": 1 error found!\n--verbose : Unknown option',
     "`mix test` has no `--verbose` flag; `mix test --trace` worked instead."),
    ("mix test", "cd server && mix test",
     "** (Mix) Could not find a Mix.Project, please ensure you are running Mix in a "
     "directory with a mix.exs file",
     "`mix test` fails at the top of the repo; run it in `server/`."),
    ("mix coveralls", "MIX_ENV=test mix coveralls",
     '** (Mix) "mix test" is running in the "dev" environment. If you are running tests '
     "from within another command, you can either:\n 1. set MIX_ENV explicitly:",
     "`mix coveralls` needs `MIX_ENV=test`."),
    ("swift test", "cd Kit && swift test",
     "error: Could not find Package.swift in this directory or any of its parent directories.",
     "`swift test` fails at the top of the repo; run it in `Kit/`."),
    ("swift test --only CartTests", "swift test --filter CartTests",
     "error: Unknown option '--only'\nUsage: swift test <options> <subcommand>",
     "`swift test` has no `--only` flag; `swift test --filter` worked instead."),
    ("xcodebuild test -workspace Shop.xcworkspace",
     "xcodebuild test -workspace Shop.xcworkspace -scheme Shop",
     "xcodebuild: error: If you specify a workspace then you must also specify a scheme.",
     "`xcodebuild` needs `-scheme Shop`."),
    ("npm install", "pnpm install",
     'npm error code EUNSUPPORTEDPROTOCOL\nnpm error Unsupported URL Type "workspace:": '
     "workspace:*",
     "`npm install` does not work here; use `pnpm`."),
    ("yarn test", "pnpm test",
     "This project is configured to use pnpm because /x/package.json has a "
     '"packageManager" field',
     "`yarn test` does not work here; use `pnpm`."),
    ("pnpm typecheck", "pnpm tsc",
     ' ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL  Command "typecheck" not found',
     "There is no `pnpm typecheck` here; `pnpm tsc` worked instead."),
    ("npx vitest --runInBand", "npx vitest run",
     "CACError: Unknown option `--runInBand`",
     "`vitest` has no `--runInBand` flag."),
    ("npm run build", "NODE_OPTIONS=--max-old-space-size=4096 npm run build",
     "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory",
     "`npm run build` needs `NODE_OPTIONS=--max-old-space-size=4096`."),
    ("npm test", "nvm use && npm test",
     'error: The engine "node" is incompatible with this module. Expected version ">=20"',
     "`npm test` needs another runtime version: first run `nvm use`."),
    ("gh pr view 3 --json title,merged", "gh pr view 3 --json title,state",
     'Unknown JSON field: "merged"\nAvailable fields:',
     "`gh pr view` has no JSON field `merged` here."),
    ("git rebase --continue", "GIT_EDITOR=true git rebase --continue",
     "Standard input is not a terminal\nerror: There was a problem with the editor 'editor'.",
     "`git rebase` needs `GIT_EDITOR=true`."),
    ("grep -P 'a' x", "grep -E 'a' x",
     "grep: invalid option -- P\nusage: grep [-abc]",
     "`grep` has no `-P` flag; `grep -E` worked instead."),
    ("timeout 60 make test", "make test",
     "zsh: command not found: timeout",
     "`timeout` is not on the PATH here; run the command without it."),
    ("docker-compose up -d", "docker compose up -d",
     "bash: docker-compose: command not found",
     "`docker-compose` is not on the PATH here; use `docker compose`."),
    ("sbt fmt", "sbt scalafmtAll",
     "[error] Not a valid command: fmt",
     "There is no `sbt fmt` here; `sbt scalafmtAll` worked instead."),
    ("just fmt", "just format",
     "error: Justfile does not contain recipe `fmt`.",
     "There is no `just fmt` here; `just format` worked instead."),
]  # fmt: skip

COMMANDS = {
    "./gradlew clean build -x test": "Build with `./gradlew clean build -x test`.",
    "./vendor/bin/sail artisan test": "Run the tests with `./vendor/bin/sail artisan test`.",
    "make -j$(nproc)": "Build with `make`.",
    "ninja -C build": "Build with `ninja -C build`.",
    "ninja -C build test": "Run the tests with `ninja -C build test`.",
    "cmake --build build -t test": "Run the tests with `cmake --build build -t test`.",
    "xcodebuild -scheme Shop test": "Run the tests with `xcodebuild -scheme Shop test`.",
    "swift format lint -r Sources": "Check formatting with `swift format lint -r Sources`.",
    "cargo xtask lint": "Lint with `cargo xtask lint`.",
    "tox -e lint": "Lint with `tox -e lint`.",
    "nox -s tests": "Run the tests with `nox -s tests`.",
    "nix develop -c cargo test": "Run the tests with `nix develop -c cargo test`.",
    "bazel test //...": "Run the tests with `bazel test //...`.",
    "tox -e docs": None,
    "ninja -C build install": None,
}


@pytest.mark.parametrize(("wrong", "right", "output", "text"), LESSONS, ids=[c[0] for c in LESSONS])
def test_a_complaint_and_its_fix_make_a_lesson_that_warns_next_time(wrong, right, output, text):
    (lesson,) = lessons(failed(wrong, output), ran(right))
    assert lesson.text == text
    assert warns(lesson, wrong)


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_is_named_for_the_job_that_it_does(line):
    assert texts(facts(ran(line))) == ([COMMANDS[line]] if COMMANDS[line] else [])
