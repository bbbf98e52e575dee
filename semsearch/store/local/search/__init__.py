"""The derived structures that propose candidates for a query."""
