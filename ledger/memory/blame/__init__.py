"""From lines of code to the sessions that wrote them, and from sessions to their commits."""
