"""git, worktrees, checks and the merge train."""
