"""The search page in a browser. As a package, these tests share one Playwright, which ends with them."""
