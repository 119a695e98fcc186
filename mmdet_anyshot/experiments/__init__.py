"""The papers' studies: sweeps, budgets, energy scores, naming, proposals and figures."""
