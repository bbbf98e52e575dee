"""Results as files that a spreadsheet or a data tool opens."""
