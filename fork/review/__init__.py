"""Views of the divergence for people: status, a pull request's review, and the report."""
