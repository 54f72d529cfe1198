"""Issues from Gitea and GitHub, and priorities back to them."""
