"""Contact maps with planted truth."""
