"""report.html: the choice, the model, its evidence, and what an auditor needs to redo it."""
