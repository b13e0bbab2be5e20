"""Shows what the passes do, and leaves a replay when one fails."""
