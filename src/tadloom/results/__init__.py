"""Result tables and their folder on disk."""
