// A plugin, since OpenCode rewrites its own settings and spreads them over several files.
export const LedgerMcp = async () => ({
  config: async (config) => {
    config.mcp ??= {};
    config.mcp.ledger ??= { type: "local", command: COMMAND };
  },
});
