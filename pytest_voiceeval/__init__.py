"""Gate pull requests on voice agents."""
