name: ledger
version: "1"
description: Context compaction that loses nothing. `ledger hooks install hermes` writes this folder.
kind: standalone
