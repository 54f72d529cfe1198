"""Cline's command line, set up on a `Machine` and talking to a scripted model."""

from tests.agents.real.agents import KEY
from tests.agents.real.completions import MODEL, CompletionsAgent
from tests.agents.real.harness import PATIENCE_SECONDS, program


class Cline(CompletionsAgent):
    name = "cline"

    def __init__(self, machine, model):
        super().__init__(machine, model)
        self.command = [program("cline")]
        # Its hub is a daemon on a fixed port, which would outlive the test.
        machine.environment |= {"CLINE_NO_AUTO_UPDATE": "1", "CLINE_SESSION_BACKEND_MODE": "local"}
        machine.environment["IS_TEST"] = "true"  # It would fetch feature flags.
        machine.environment["CLINE_PLUGIN_IMPORT_TIMEOUT_MS"] = str(PATIENCE_SECONDS * 1000)
        machine.write(".cline/data/settings/global-settings.json", {"telemetryOptOut": True})
        provider = ["--provider", "openai-compatible", "--baseurl", f"{model.url}/v1"]
        machine.run(*self.command, "auth", *provider, "--apikey", KEY, "--modelid", MODEL)

    def headless(self, prompt, *options):
        return self.machine.run(*self.command, *options, prompt)
